import { FileValue } from '../../data/files/file-value.ts';
import { type JsonObject, scalarText } from '../../data/json.ts';
import { isKeyed, isNumber, type Operand, toJson } from '../cel/operand.ts';
import { Duration } from '../cel/time.ts';
import { ExpressionError } from '../errors.ts';
import { Fraction } from '../numbers/fraction.ts';
import { isWhole, type Numeric, parseNumeric } from '../numbers/numeric.ts';
import { type BuiltInFunction, wrongType } from './built-in.ts';
import { asBytes, bytesToText } from './coding.ts';
import { countCharacters } from './text.ts';

const BOOLEANS = new Map<Operand, boolean>([
  ...[true, 'true', 'True', 'TRUE', 't', '1'].map((spelling) => [spelling, true] as const),
  ...[false, 'false', 'False', 'FALSE', 'f', '0'].map((spelling) => [spelling, false] as const),
]);

export function typeName(value: Operand): string {
  if (value === null) return 'null_type';
  if (typeof value === 'boolean') return 'bool';
  if (typeof value === 'string') return 'string';
  if (isNumber(value)) return 'number';
  if (Array.isArray(value)) return 'list';
  if (value instanceof Date) return 'timestamp';
  if (value instanceof Duration) return 'duration';
  if (value instanceof FileValue) return 'file';
  return value instanceof Uint8Array ? 'bytes' : 'map';
}

function size(value: Operand): number {
  if (typeof value === 'string') return countCharacters(value);
  if (Array.isArray(value) || value instanceof Uint8Array) return value.length;
  if (isKeyed(value)) return Object.keys(toJson(value) as JsonObject).length;
  throw wrongType('a list, an object or text', value);
}

function toNumber(value: Operand): Numeric | Fraction {
  if (isNumber(value)) return value;
  if (typeof value !== 'string') throw wrongType('a number or text', value);
  const number = parseNumeric(value);
  if (number === undefined) throw new ExpressionError('the text is not a number');
  return number;
}

function toInteger(value: Operand): Fraction {
  if (value instanceof Date) return Fraction.of(Math.floor(value.getTime() / 1000));
  const number = toNumber(value);
  if (typeof value === 'string' && !isWhole(number as Numeric))
    throw new ExpressionError('the text is not a whole number');
  return Fraction.of(number).rounded(0, 'toZero');
}

function toUnsigned(value: Operand): Fraction {
  const integer = toInteger(value);
  if (integer.sign < 0) throw new ExpressionError('the number is negative');
  return integer;
}

function toText(value: Operand): string {
  const text = value instanceof Uint8Array ? bytesToText(asBytes(value)) : scalarText(toJson(value));
  if (text === undefined) throw wrongType('a single value (toJson() writes any)', value);
  return text;
}

function toBoolean(value: Operand): boolean {
  const boolean = BOOLEANS.get(value);
  if (boolean === undefined) throw new ExpressionError('the value is not true or false, nor text that says so');
  return boolean;
}

function conversion(name: string, summary: string, call: (value: Operand) => Operand): BuiltInFunction {
  return { name, summary, parameters: ['value'], takesOperands: true, call };
}

export const conversionFunctions: readonly BuiltInFunction[] = [
  conversion('size', 'The number of items in a list, fields in an object, or characters in text.', size),
  conversion('number', 'The number that text stands for, with every digit kept.', toNumber),
  conversion('double', "CEL's name for `number`.", toNumber),
  conversion(
    'int',
    'A number without its decimals, the whole number in text, or the epoch seconds of a timestamp.',
    toInteger,
  ),
  conversion('uint', 'As `int`; a negative result is an error.', toUnsigned),
  conversion('string', 'A number, boolean, timestamp, duration or UTF-8 bytes as text.', toText),
  conversion('bool', 'The boolean that text such as "true" or "0" stands for.', toBoolean),
  conversion('bytes', 'The UTF-8 bytes of text, or the bytes of a file.', asBytes),
  conversion(
    'type',
    'One of `null_type`, `bool`, `number`, `string`, `list`, `map`, `bytes`, `file`, `timestamp` and `duration`, as text.',
    typeName,
  ),
  conversion('dyn', 'The value itself.', (value) => value),
];
