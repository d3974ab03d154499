import { isJsonObject, type Json, type JsonObject } from '../../data/json.ts';
import { describeOperand, isNumber, type Operand, toJson } from '../cel/operand.ts';
import { ExpressionError } from '../errors.ts';
import { Fraction } from '../numbers/fraction.ts';
import { toSafeInteger } from '../numbers/numeric.ts';
import type { ExpressionFunction } from '../value.ts';

/** Declared as a plugin's is. A parameter that starts with `...` takes the remaining arguments. */
interface JsonFunction extends ExpressionFunction {
  readonly takesOperands?: false;
  /** It can also be written `list.name(item, key)`, which gives it the list and a list of the keys. */
  readonly takesKeyLoop?: boolean;
  /** In a loop, its result is kept while its arguments cannot change. */
  readonly buildsIndex?: boolean;
  /** A plugin may replace it. It was added after release 0.1.0, when plugins could already use its name. */
  readonly yields?: boolean;
  /** It takes text for its bytes, so `request.raw` reaches it as the bytes that came. */
  readonly readsBytes?: boolean;
}

/** Takes and gives timestamps, durations, bytes and unfinished quotients as they are, not as JSON. */
interface OperandFunction extends Omit<JsonFunction, 'call' | 'takesOperands'> {
  readonly takesOperands: true;
  /** After its arguments it is given the time that its run has set, or null. */
  readonly takesTime?: boolean;
  call(...values: Operand[]): Operand;
}

export type BuiltInFunction = JsonFunction | OperandFunction;
export type FunctionTable = ReadonlyMap<string, BuiltInFunction>;

export function wrongType(expected: string, found: Operand | undefined): ExpressionError {
  return new ExpressionError(`${expected} is needed, not ${describeOperand(found)}`);
}

export function asText(value: Operand): string {
  if (typeof value === 'string') return value;
  throw wrongType('text', value);
}

export function asList(value: Operand): Json[] {
  if (Array.isArray(value)) return value;
  throw wrongType('a list', value);
}

export function asObject(value: Json): JsonObject {
  if (isJsonObject(value)) return value;
  throw wrongType('an object', value);
}

export function asFraction(value: Operand): Fraction {
  if (isNumber(value)) return Fraction.of(value);
  throw wrongType('a number', value);
}

export function asInteger(value: Operand, least = Number.MIN_SAFE_INTEGER, most = Number.MAX_SAFE_INTEGER): number {
  if (!isNumber(value)) throw wrongType('a whole number', value);
  const integer = toSafeInteger(toJson(value));
  if (integer === undefined) throw new ExpressionError('a count or position must be a whole number');
  if (integer < least || integer > most) throw new ExpressionError('a count or position is out of range');
  return integer;
}
