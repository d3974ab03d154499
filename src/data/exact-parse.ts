import { ALWAYS_FITS, ExactNumber, readNumber } from './exact-number.ts';
import { getOwn, isJsonObject, type Json, type JsonObject } from './json.ts';

const QUOTE = 0x22;
const PLUS = 0x2b;
const COMMA = 0x2c;
const MINUS = 0x2d;
const POINT = 0x2e;
const ZERO = 0x30;
const NINE = 0x39;
const COLON = 0x3a;
const CAPITAL_E = 0x45;
const OPEN_LIST = 0x5b;
const BACKSLASH = 0x5c;
const CLOSE_LIST = 0x5d;
const OPEN_OBJECT = 0x7b;
const CLOSE_OBJECT = 0x7d;
const SMALL_E = 0x65;

/** V8 copies a slice shorter than this. A longer one points into the whole text, and would keep all of it in memory. */
const SHORTEST_SHARED_SLICE = 13;
const WINDOW_LENGTH = 500;
/** A double prints as 17 digits at most. With a sign, a whole number of this length is past 2^53. */
const NEVER_SAFE = 18;
/** Short numbers repeat, so their ExactNumbers are shared. Seven characters make a key that is a small integer. */
const LONGEST_REUSED = 7;
const MOST_REUSED = 2 ** 17;

/** A list or object that the scan is inside. */
interface Level {
  isList: boolean;
  /** The current item's position in a list. In an object, where the current key starts in the text. */
  member: number;
  /** Its counterpart in the parsed value, once it has been looked up; null if a repeated key has displaced it. */
  container: Json[] | JsonObject | null | undefined;
}

/**
 * Takes valid JSON and what `JSON.parse` made of it, and puts an ExactNumber wherever that lost digits (or spelling,
 * if asked). It changes `parsed` in place, in one pass over the text, which also measures how deep the JSON nests.
 */
export function restoreNumbers(text: string, parsed: Json, keepSpelling: boolean): { value: Json; depth: number } {
  const root = [parsed];
  const depth = new NumberRestorer(text, root, keepSpelling).scan();
  return { value: root[0] as Json, depth };
}

/** The position after the quote that closes the string, or the end of the text. */
export function endOfString(text: string, opening: number): number {
  for (let quote = text.indexOf('"', opening + 1); quote !== -1; quote = text.indexOf('"', quote + 1)) {
    let backslashes = 0;
    while (text.charCodeAt(quote - 1 - backslashes) === BACKSLASH) backslashes++;
    if (backslashes % 2 === 0) return quote + 1;
  }
  return text.length;
}

class NumberRestorer {
  readonly #text: string;
  readonly #keepSpelling: boolean;
  /** Entries past `#depth` are left over, and used again. */
  readonly #levels: Level[];
  #depth = 0;
  #hasRestored = false;
  #hasUndone = false;
  #reused: Map<number, ExactNumber> | undefined;
  #window = '';
  #windowStart = 0;

  constructor(text: string, root: Json[], keepSpelling: boolean) {
    this.#text = text;
    this.#keepSpelling = keepSpelling;
    this.#levels = [{ isList: true, member: 0, container: root }];
  }

  scan(): number {
    const text = this.#text;
    let level = this.#levels[0] as Level;
    let lastString = 0;
    for (let at = 0; at < text.length; ) {
      const code = text.charCodeAt(at);
      if (code === QUOTE) {
        lastString = at;
        at = endOfString(text, at);
      } else if ((code >= ZERO && code <= NINE) || code === MINUS) {
        at = this.#visitNumber(at, level);
      } else {
        if (code === COMMA) level.member++;
        else if (code === COLON) level.member = lastString;
        else if (code === OPEN_LIST || code === OPEN_OBJECT) level = this.#enter(code === OPEN_LIST);
        else if (code === CLOSE_LIST || code === CLOSE_OBJECT) level = this.#levels[--this.#depth] as Level;
        at++;
      }
    }
    return this.#levels.length - 1;
  }

  #enter(isList: boolean): Level {
    const level = this.#levels[++this.#depth] ?? { isList, member: 0, container: undefined };
    level.isList = isList;
    level.member = 0;
    level.container = undefined;
    this.#levels[this.#depth] = level;
    return level;
  }

  /** Gives the position after the number. */
  #visitNumber(start: number, level: Level): number {
    const text = this.#text;
    let end = start + 1;
    let hasPoint = false;
    let hasExponent = false;
    for (; end < text.length; end++) {
      const code = text.charCodeAt(end);
      if (code >= ZERO && code <= NINE) continue;
      if (code === POINT) hasPoint = true;
      else if (code === SMALL_E || code === CAPITAL_E) hasExponent = true;
      else if (code !== MINUS && code !== PLUS) break;
    }
    const isRespelt = this.#keepSpelling && !hasExponent && this.#isRespelt(start, end, hasPoint);
    let number: number | ExactNumber | undefined;
    if (isRespelt) number = this.#asWritten(start, end);
    else if (end - start >= NEVER_SAFE && !hasPoint && !hasExponent) number = this.#asWritten(start, end);
    else if (hasExponent || end - start > ALWAYS_FITS) number = readNumber(this.#copy(start, end), this.#keepSpelling);
    if (number instanceof ExactNumber) this.#put(level, number);
    else if (this.#hasRestored) this.#undoEarlier(level, start, end);
    return end;
  }

  /** Of short decimals, JavaScript writes only these differently: `1.50`, `-0`, and those below a millionth. */
  #isRespelt(start: number, end: number, hasPoint: boolean): boolean {
    const text = this.#text;
    const firstDigit = text.charCodeAt(start) === MINUS ? start + 1 : start;
    const isBelowOne = text.charCodeAt(firstDigit) === ZERO;
    if (!hasPoint) return isBelowOne && firstDigit > start;
    return text.charCodeAt(end - 1) === ZERO || (isBelowOne && text.startsWith('0.000000', firstDigit));
  }

  /** For a number with no exponent. */
  #asWritten(start: number, end: number): ExactNumber {
    if (end - start > LONGEST_REUSED) return new ExactNumber(this.#copy(start, end));
    let key = 0;
    for (let at = start; at < end; at++) key = (key << 4) | (this.#text.charCodeAt(at) - COMMA);
    this.#reused ??= new Map();
    let exact = this.#reused.get(key);
    if (!exact) {
      exact = new ExactNumber(this.#copy(start, end));
      if (this.#reused.size < MOST_REUSED) this.#reused.set(key, exact);
    }
    return exact;
  }

  /** Long numbers are cut from a small copy of the text around them, which is then all that each keeps in memory. */
  #copy(start: number, end: number): string {
    if (end - start < SHORTEST_SHARED_SLICE) return this.#text.slice(start, end);
    if (end > this.#windowStart + this.#window.length) {
      // Joining two texts makes a new one.
      this.#window = ` ${this.#text.slice(start, Math.max(end, start + WINDOW_LENGTH))}`;
      this.#windowStart = start - 1;
    }
    return this.#window.slice(start - this.#windowStart, end - this.#windowStart);
  }

  /**
   * Where an object repeats a key, the last value counts. So a number only ever replaces a number, and of several at
   * one place, the last one in the text is left there.
   */
  #put(level: Level, exact: ExactNumber): void {
    const container = (level.container ?? this.#lookUp()) as JsonObject | null;
    if (container === null) return;
    const key = this.#keyOf(level);
    const current = container[key];
    if (typeof current === 'number' || current instanceof ExactNumber) container[key] = exact;
    this.#hasRestored = true;
  }

  /** A plain number displaces an exact one that came earlier under the same key. */
  #undoEarlier(level: Level, start: number, end: number): void {
    const container = (level.container ?? this.#lookUp()) as JsonObject | null;
    if (container === null) return;
    const key = this.#keyOf(level);
    const current = container[key];
    // Once a place has been undone, it no longer shows whether it holds the last value or an earlier one.
    if (!(current instanceof ExactNumber || (this.#hasUndone && typeof current === 'number'))) return;
    container[key] = Number(this.#text.slice(start, end));
    this.#hasUndone = true;
  }

  /** The container at the current depth. Most hold no number that matters, so none is looked up before it is needed. */
  #lookUp(): Json[] | JsonObject | null {
    const levels = this.#levels;
    let known = this.#depth;
    while ((levels[known] as Level).container === undefined) known--;
    for (; known < this.#depth; known++) {
      const [outer, inner] = [levels[known] as Level, levels[known + 1] as Level];
      const found = outer.container && getOwn(outer.container as JsonObject, this.#keyOf(outer) as string);
      const isSameKind = inner.isList ? Array.isArray(found) : isJsonObject(found);
      inner.container = isSameKind ? (found as Json[] | JsonObject) : null;
    }
    return (levels[known] as Level).container ?? null;
  }

  #keyOf({ isList, member }: Level): string | number {
    if (isList) return member;
    const end = endOfString(this.#text, member);
    const key = this.#text.slice(member + 1, end - 1);
    return key.includes('\\') ? JSON.parse(this.#text.slice(member, end)) : key;
  }
}
