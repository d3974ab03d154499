/** Thrown through `JSON.stringify`, which on Node 20 cannot write a number from its text. */
export const NEEDS_EXACT_WRITER: unique symbol = Symbol('needs the exact JSON writer');

/** A double holds any decimal of this many characters, unless its exponent is large. */
export const ALWAYS_FITS = 15;
const LARGE_EXPONENT = /[eE][+-]?\d\d\d/;

/**
 * A JSON number kept as written, because a double would lose some of its digits (`9007199254740993`),
 * or because its spelling matters (a caller's `10.50`, or any on its way into XML).
 */
export class ExactNumber {
  readonly text: string;

  constructor(text: string) {
    this.text = text;
  }

  /** The same value as a double, or undefined if that would round it. */
  toDouble(): number | undefined {
    const { text } = this;
    if (text.length <= ALWAYS_FITS && !LARGE_EXPONENT.test(text)) return Number(text);
    const double = Number(text);
    if (!Number.isFinite(double) || isUnsafeInteger(text, double)) return undefined;
    const printed = String(double);
    return printed === text || canonicalDigits(printed) === canonicalDigits(text) ? double : undefined;
  }

  toString(): string {
    return this.text;
  }

  toJSON(): never {
    throw NEEDS_EXACT_WRITER;
  }
}

/** One spelling for each value: significant digits and an exponent, so `10.50` and `1.05e1` both give `105e-1`. */
export function canonicalDigits(numberText: string): string {
  const [, sign = '', whole = '', fraction = '', exponent = '0'] =
    /^(-?)(\d+)(?:\.(\d+))?(?:[eE]([+-]?\d+))?$/.exec(numberText) ?? [];
  const digits = (whole + fraction).replace(/^0+/, '');
  let end = digits.length;
  while (digits[end - 1] === '0') end--;
  if (end === 0) return '0';
  return `${sign}${digits.slice(0, end)}e${Number(exponent) - fraction.length + digits.length - end}`;
}

/** Reads a JSON number: as a double where that loses nothing (not even the spelling, if asked), else exactly. */
export function readNumber(text: string, keepSpelling = false): number | ExactNumber {
  const exact = new ExactNumber(text);
  if (!keepSpelling) return exact.toDouble() ?? exact;
  // JavaScript prints no capital E.
  if (text.includes('E')) return exact;
  const double = Number(text);
  return String(double) === text && !isUnsafeInteger(text, double) ? double : exact;
}

/** Past 2^53 a double that prints the same digits still stands for its neighbours too. */
function isUnsafeInteger(text: string, double: number): boolean {
  return Math.abs(double) > Number.MAX_SAFE_INTEGER && /^-?\d+$/.test(text);
}
