import { canonicalDigits, ExactNumber, readNumber } from '../../data/exact-number.ts';

/** Any JSON number. A double stands for the decimal that it prints as: 0.1 is one tenth. */
export type Numeric = number | ExactNumber;

/** A number as `digits` × 10^`exponent`, with no zero at either end of the digits. Zero has none. */
export interface Digits {
  sign: -1 | 0 | 1;
  digits: string;
  exponent: number;
}

const DECIMAL_TEXT = /^([+-]?)(\d+)((?:\.\d+)?(?:[eE][+-]?\d+)?)$/;

export function isNumeric(value: unknown): value is Numeric {
  return typeof value === 'number' || value instanceof ExactNumber;
}

/** Reads decimal text, which unlike JSON may start with `+` or zeros. Undefined for anything else. */
export function parseNumeric(text: string): Numeric | undefined {
  const [, sign, whole, rest] = DECIMAL_TEXT.exec(text) ?? [];
  if (whole === undefined) return undefined;
  const number = readNumber(`${sign === '-' ? '-' : ''}${whole.replace(/^0+(?=\d)/, '')}${rest}`);
  return number === 0 ? 0 : number;
}

/** One spelling for each value. */
export function numberKey(number: Numeric): string {
  return canonicalDigits(String(number));
}

export function digitsOf(number: Numeric): Digits {
  const [mantissa = '0', exponent] = numberKey(number).split('e');
  if (mantissa === '0') return { sign: 0, digits: '', exponent: 0 };
  const isNegative = mantissa.startsWith('-');
  return { sign: isNegative ? -1 : 1, digits: isNegative ? mantissa.slice(1) : mantissa, exponent: Number(exponent) };
}

export function isWhole(number: Numeric): boolean {
  if (typeof number === 'number') return Number.isInteger(number);
  return !/[.eE]/.test(number.text) || digitsOf(number).exponent >= 0;
}

/** The number as a count or a position; undefined unless it is whole and a double holds it. */
export function toSafeInteger(value: unknown): number | undefined {
  const double = value instanceof ExactNumber ? value.toDouble() : value;
  return Number.isSafeInteger(double) ? (double as number) : undefined;
}

/** The sign of `a - b`, exactly, at any length or exponent. */
export function compareNumbers(a: Numeric, b: Numeric): number {
  const first = typeof a === 'number' ? a : a.toDouble();
  const second = typeof b === 'number' ? b : b.toDouble();
  if (first !== undefined && second !== undefined) return first < second ? -1 : first > second ? 1 : 0;
  const [x, y] = [digitsOf(a), digitsOf(b)];
  if (x.sign !== y.sign) return x.sign < y.sign ? -1 : 1;
  const magnitude = x.digits.length + x.exponent - (y.digits.length + y.exponent);
  if (magnitude === 0 && x.digits === y.digits) return 0;
  return (magnitude === 0 ? x.digits > y.digits : magnitude > 0) ? x.sign : -x.sign;
}
