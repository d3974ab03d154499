import { isUtf8 } from 'node:buffer';
import type { Enum, Reader, Writer } from 'protobufjs';
import { canonicalDigits, ExactNumber } from '../data/exact-number.ts';
import { describeType, type Json } from '../data/json.ts';
import { nearestName } from '../document/nearest.ts';
import { Misfit } from './misfit.ts';

/** A type that is not a message, in protobuf's JSON mapping. */
export interface Scalar {
  readonly kind: 'integer' | 'long' | 'real' | 'boolean' | 'text' | 'bytes' | 'enum' | 'null';
  readonly wire: number;
  /** Its default value, as JSON text. */
  readonly zero: string;
  /** Throws a Misfit. */
  write(writer: Writer, value: Json): void;
  /** Gives JSON text. The reader is one of a Buffer. */
  read(reader: Reader): string;
}

type IntegerType = `${'int' | 'uint' | 'sint' | 'fixed' | 'sfixed'}${32 | 64}`;

const NUMBER = /^-?\d+(?:\.\d+)?(?:[eE][+-]?\d+)?$/;
const NOT_FINITE: readonly Json[] = ['NaN', 'Infinity', '-Infinity'];
const LONGEST_INTEGER = 20;
const FLOAT_DIGITS = 9;

function integer(type: IntegerType, wire: number): Scalar {
  const bits = BigInt(type.slice(-2));
  const [least, most] = /^[uf]/.test(type) ? [0n, 2n ** bits - 1n] : [-(2n ** (bits - 1n)), 2n ** (bits - 1n) - 1n];
  const isLong = bits === 64n;
  return {
    kind: isLong ? 'long' : 'integer',
    wire,
    zero: isLong ? '"0"' : '0',
    write(writer, value) {
      const whole = wholeNumber(value);
      if (whole === undefined || whole < least || whole > most)
        throw new Misfit(`must be a whole number from ${least} to ${most}`);
      (writer[type] as (value: number | string) => void)(isLong ? String(whole) : Number(whole));
    },
    read: (reader) => (isLong ? `"${reader[type]()}"` : String(reader[type]())),
  };
}

function wholeNumber(value: Json): bigint | undefined {
  if (Number.isSafeInteger(value)) return BigInt(value as number);
  const text = numberText(value);
  if (text === undefined) return undefined;
  const [digits = '', exponent = '0'] = canonicalDigits(text).split('e');
  if (Number(exponent) < 0 || digits.length + Number(exponent) > LONGEST_INTEGER + 1) return undefined;
  return BigInt(digits) * 10n ** BigInt(exponent);
}

function numberText(value: Json): string | undefined {
  const isNumeric = typeof value === 'number' || typeof value === 'string' || value instanceof ExactNumber;
  return isNumeric && NUMBER.test(String(value)) ? String(value) : undefined;
}

function real(type: 'float' | 'double', wire: number): Scalar {
  return {
    kind: 'real',
    wire,
    zero: '0',
    write(writer, value) {
      const number = Number(NOT_FINITE.includes(value) ? value : numberText(value));
      if (!NOT_FINITE.includes(value) && !Number.isFinite(type === 'float' ? Math.fround(number) : number))
        throw new Misfit(`must be a number that a ${type} can hold`);
      writer[type](number);
    },
    read(reader) {
      const number = reader[type]();
      if (!Number.isFinite(number)) return `"${number}"`;
      return String(type === 'float' ? shortestFloat(number) : number);
    },
  };
}

/** The float nearest to 0.1 is 0.10000000149…, and its sender meant 0.1. */
function shortestFloat(float: number): number {
  for (let digits = 1; digits < FLOAT_DIGITS; digits++) {
    const short = Number(float.toPrecision(digits));
    if (Math.fround(short) === float) return short;
  }
  return Number(float.toPrecision(FLOAT_DIGITS));
}

const bool: Scalar = {
  kind: 'boolean',
  wire: 0,
  zero: 'false',
  write(writer, value) {
    if (typeof value !== 'boolean') throw new Misfit(`must be true or false, not ${describeType(value)}`);
    writer.bool(value);
  },
  read: (reader) => String(reader.bool()),
};

const string: Scalar = {
  kind: 'text',
  wire: 2,
  zero: '""',
  write(writer, value) {
    if (typeof value !== 'string') throw new Misfit(`must be text, not ${describeType(value)}`);
    if (!value.isWellFormed()) throw new Misfit('holds half of a surrogate pair');
    writer.string(value);
  },
  read(reader) {
    const size = reader.uint32();
    const end = reader.skip(size).pos;
    const text = (reader.buf as Buffer).toString('utf8', end - size, end);
    if (text.includes('\uFFFD') && !isUtf8(reader.buf.subarray(end - size, end))) throw new RangeError('Not UTF-8.');
    return JSON.stringify(text);
  },
};

const bytes: Scalar = {
  kind: 'bytes',
  wire: 2,
  zero: '""',
  write(writer, value) {
    // Node would skip whatever is not base64.
    if (typeof value !== 'string' || !/^[\w+/-]*={0,2}$/.test(value) || value.replace(/==?$/, '').length % 4 === 1)
      throw new Misfit('must be base64 text');
    writer.bytes(Buffer.from(value, 'base64'));
  },
  read: (reader) => `"${Buffer.from(reader.bytes()).toString('base64')}"`,
};

export const scalars: Readonly<Record<string, Scalar>> = {
  int32: integer('int32', 0),
  uint32: integer('uint32', 0),
  sint32: integer('sint32', 0),
  fixed32: integer('fixed32', 5),
  sfixed32: integer('sfixed32', 5),
  int64: integer('int64', 0),
  uint64: integer('uint64', 0),
  sint64: integer('sint64', 0),
  fixed64: integer('fixed64', 1),
  sfixed64: integer('sfixed64', 1),
  float: real('float', 5),
  double: real('double', 1),
  bool,
  string,
  bytes,
};

/** A number that the enum lacks is read as that number, but is never sent: a server may drop it without a word. */
export function enumScalar({ values, fullName }: Enum): Scalar {
  const numbers = new Map<Json, number>(Object.entries(values));
  const isNull = fullName === '.google.protobuf.NullValue';
  // Reversed, so that the first of two names for one number wins.
  const names = new Map([...numbers].toReversed().map(([name, number]) => [number, isNull ? 'null' : `"${name}"`]));
  return {
    kind: isNull ? 'null' : 'enum',
    wire: 0,
    zero: names.get(Object.values(values)[0] ?? 0) ?? '0',
    write(writer, value) {
      const number = isNull && value === null ? 0 : (numbers.get(value) ?? Number(wholeNumber(value)));
      if (names.has(number)) return void writer.int32(number);
      const suggestion = typeof value === 'string' ? nearestName(value, Object.keys(values)) : undefined;
      throw new Misfit(`must be a value of ${fullName.slice(1)}`, { suggestion });
    },
    read(reader) {
      const number = reader.int32();
      return names.get(number) ?? String(number);
    },
  };
}
