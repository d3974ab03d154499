import { ExactNumber, readNumber } from '../../data/exact-number.ts';
import { spendWork } from '../budget.ts';
import { ExpressionError } from '../errors.ts';
import { digitsOf, type Numeric } from './numeric.ts';

/** Bounds the cost of one operation: `1e999999999 + 1` has a billion digits. */
export const MAX_DIGITS = 1000;
const TOO_LARGE = 10n ** BigInt(2 * MAX_DIGITS);
/** A double holds any decimal of fifteen digits. */
const SHORT = 10n ** 15n;
const MONEY_SCALE = 10_000;
const MONEY_DENOMINATOR = BigInt(MONEY_SCALE);

export type Rounding = 'nearest' | 'floor' | 'ceiling' | 'toZero';

/** A long result of ordinary numbers, such as the sum of 0.1 and 1e-20. Dividing it is as free as dividing them. */
class LongResult extends ExactNumber {}

/** An exact intermediate result, so that `1 / 3 * 3` is 1. */
export class Fraction {
  readonly #numerator: bigint;
  /** Above zero. */
  readonly #denominator: bigint;
  /** It was computed from a number that came with more digits than a double holds. */
  readonly #mustStayExact: boolean;

  private constructor(numerator: bigint, denominator: bigint, mustStayExact: boolean) {
    if (absolute(numerator) > TOO_LARGE || denominator > TOO_LARGE) throw tooManyDigits();
    spendWork(denominator > SHORT ? 256 : 4);
    this.#numerator = numerator;
    this.#denominator = denominator;
    this.#mustStayExact = mustStayExact;
  }

  static of(number: Numeric | Fraction): Fraction {
    if (number instanceof Fraction) return number;
    const double = typeof number === 'number' ? number : number.toDouble();
    if (double !== undefined) {
      if (Number.isSafeInteger(double)) return new Fraction(BigInt(double), 1n, false);
      const scaled = Math.round(double * MONEY_SCALE);
      if (Math.abs(scaled) < 1e15 && scaled / MONEY_SCALE === double) {
        return new Fraction(BigInt(scaled), MONEY_DENOMINATOR, false);
      }
    }
    const { sign, digits, exponent } = digitsOf(number);
    if (!(digits.length + Math.abs(exponent) <= MAX_DIGITS)) throw tooManyDigits();
    const isLong = double === undefined && !(number instanceof LongResult);
    return Fraction.#scaled(BigInt(sign) * BigInt(digits), -exponent, isLong);
  }

  static #scaled(units: bigint, places: number, mustStayExact: boolean): Fraction {
    const power = 10n ** BigInt(Math.abs(places));
    return places > 0 ? new Fraction(units, power, mustStayExact) : new Fraction(units * power, 1n, mustStayExact);
  }

  get sign(): number {
    return this.#numerator > 0n ? 1 : this.#numerator < 0n ? -1 : 0;
  }

  negated(): Fraction {
    return new Fraction(-this.#numerator, this.#denominator, this.#mustStayExact);
  }

  plus(other: Fraction): Fraction {
    const [a, b] = [this.#denominator, other.#denominator];
    if (a === b) return this.#with(other, this.#numerator + other.#numerator, a);
    const common = (a / greatestCommonDivisor(a, b)) * b;
    return this.#with(other, this.#numerator * (common / a) + other.#numerator * (common / b), common);
  }

  times(other: Fraction): Fraction {
    return this.#with(other, this.#numerator * other.#numerator, this.#denominator * other.#denominator);
  }

  dividedBy(other: Fraction): Fraction {
    if (other.sign === 0) throw new ExpressionError('division by zero');
    const sign = BigInt(other.sign);
    return this.#with(other, sign * this.#numerator * other.#denominator, sign * this.#denominator * other.#numerator);
  }

  /** Has the sign of this number, as in CEL. */
  remainder(other: Fraction): Fraction {
    return this.plus(this.dividedBy(other).rounded(0, 'toZero').times(other).negated());
  }

  /** `nearest` takes a half away from zero. */
  rounded(places: number, rounding: Rounding): Fraction {
    return Fraction.#scaled(this.#units(places, rounding), places, this.#mustStayExact);
  }

  /** Decimal text with exactly this many places. */
  toFixed(places: number): string {
    const units = this.#units(places, 'nearest');
    const digits = String(absolute(units)).padStart(places + 1, '0');
    const text = places === 0 ? digits : `${digits.slice(0, -places)}.${digits.slice(-places)}`;
    return units < 0n ? `-${text}` : text;
  }

  /** Exact if its decimals end. Otherwise the nearest double, unless a long number went into it. */
  toNumeric(): Numeric {
    if (absolute(this.#numerator) < SHORT && (this.#denominator === 1n || this.#denominator === MONEY_DENOMINATOR)) {
      return Number(this.#numerator) / Number(this.#denominator);
    }
    const places = this.#decimalPlaces();
    if (places === undefined) return this.#nearestDouble();
    const number = readNumber(this.toFixed(places));
    return typeof number === 'number' || this.#mustStayExact ? number : new LongResult(number.text);
  }

  #with(other: Fraction, numerator: bigint, denominator: bigint): Fraction {
    return new Fraction(numerator, denominator, this.#mustStayExact || other.#mustStayExact);
  }

  /** This number × 10^places, as a whole number. */
  #units(places: number, rounding: Rounding): bigint {
    const power = 10n ** BigInt(Math.abs(places));
    const numerator = places > 0 ? this.#numerator * power : this.#numerator;
    const denominator = places > 0 ? this.#denominator : this.#denominator * power;
    const [whole, rest] = [numerator / denominator, numerator % denominator];
    const awayFromZero =
      rounding === 'nearest'
        ? 2n * absolute(rest) >= denominator
        : (rounding === 'floor' && rest < 0n) || (rounding === 'ceiling' && rest > 0n);
    return awayFromZero ? whole + (rest < 0n ? -1n : 1n) : whole;
  }

  /** Undefined if the decimals never end. */
  #decimalPlaces(): number | undefined {
    let rest = this.#denominator / greatestCommonDivisor(absolute(this.#numerator), this.#denominator);
    let [twos, fives] = [0, 0];
    for (; rest % 2n === 0n; twos++) rest /= 2n;
    for (; rest % 5n === 0n; fives++) rest /= 5n;
    return rest === 1n ? Math.max(twos, fives) : undefined;
  }

  #nearestDouble(): number {
    const places = 30 + String(this.#denominator).length;
    const double = Number(`${this.#units(places, 'nearest')}e-${places}`);
    if (!this.#mustStayExact && Number.isFinite(double) && double !== 0) return double;
    throw new ExpressionError(
      'the quotient has no exact decimal form; use round(a / b, places) to say how to round it',
    );
  }
}

function absolute(number: bigint): bigint {
  return number < 0n ? -number : number;
}

function greatestCommonDivisor(first: bigint, second: bigint): bigint {
  let [a, b] = [first, second];
  while (b !== 0n) [a, b] = [b, a % b];
  return a;
}

function tooManyDigits(): ExpressionError {
  return new ExpressionError(`a number has more digits than can be computed with exactly (${MAX_DIGITS})`);
}
