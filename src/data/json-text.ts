import { DataError } from './data-error.ts';
import { ExactNumber, NEEDS_EXACT_WRITER, readNumber } from './exact-number.ts';
import { isJsonObject, type Json, type JsonObject, setOwn } from './json.ts';

export interface JsonOptions {
  /** The deepest nesting allowed. */
  nesting?: number;
  /** Keeps `10.50` as written, which costs a second pass. */
  keepSpelling?: boolean;
}

// Sixteen digits or a three-digit exponent. Written out, because V8 runs `{16}` five times slower.
const MAY_LOSE_DIGITS =
  /\d[\d.][\d.][\d.][\d.][\d.][\d.][\d.][\d.][\d.][\d.][\d.][\d.][\d.][\d.][\d.]|\d[eE][+-]?\d\d\d+(?![\w"-])/;
const LONG_TEXT = 100_000;
const QUOTE_OR_NUMBER = /"|-?\d[\d.eE+-]*/g;
const QUOTE_OR_BRACKET = /["[\]{}]/g;

/** Parses JSON, keeping every digit of every number. Throws a DataError. */
export function parseJson(text: string, { nesting = 256, keepSpelling = false }: JsonOptions = {}): Json {
  const value = parseWithDoubles(text, nesting);
  if (text.length > nesting * 2 && nestsDeeper(value, nesting)) throw tooDeep(nesting);
  return keepSpelling || MAY_LOSE_DIGITS.test(text) ? (parseExactly(text, keepSpelling) ?? value) : value;
}

/** Writes JSON, with every digit of an ExactNumber or a BigInt. */
export function stringifyJson(value: unknown): string {
  try {
    return JSON.stringify(value);
  } catch (error) {
    if (error !== NEEDS_EXACT_WRITER && !String(error).includes('BigInt')) throw error;
    return stringifyExactly(value);
  }
}

function parseWithDoubles(text: string, nesting: number): Json {
  // Scanning all of a text would cost more than parsing it, but the start shows most that are too deep.
  if (text.length > LONG_TEXT && opensDeeper(text.slice(0, nesting * 8), nesting)) throw tooDeep(nesting);
  try {
    return JSON.parse(text);
  } catch (error) {
    // V8's message quotes the text, so only its position is passed on.
    const { message } = error as SyntaxError;
    const position = /at position (\d+)/.exec(message)?.[1];
    if (message.includes('end of JSON input') || Number(position) >= text.length) {
      throw new DataError('the JSON ends before it is complete');
    }
    throw new DataError(
      position ? `the JSON has a syntax error at character ${Number(position) + 1}` : 'it is not valid JSON',
    );
  }
}

/** Calls `visit` for each match of `tokens` outside strings. `tokens` must also match a quote. */
function scanOutsideStrings(text: string, tokens: RegExp, visit: (token: string, index: number) => void): void {
  tokens.lastIndex = 0;
  for (let match = tokens.exec(text); match; match = tokens.exec(text)) {
    if (match[0] === '"') tokens.lastIndex = endOfString(text, match.index);
    else visit(match[0], match.index);
  }
}

function endOfString(text: string, opening: number): number {
  for (let quote = text.indexOf('"', opening + 1); quote !== -1; quote = text.indexOf('"', quote + 1)) {
    let backslashes = 0;
    while (text[quote - 1 - backslashes] === '\\') backslashes++;
    if (backslashes % 2 === 0) return quote + 1;
  }
  return text.length;
}

function opensDeeper(text: string, limit: number): boolean {
  let depth = 0;
  let deepest = 0;
  scanOutsideStrings(text, QUOTE_OR_BRACKET, (bracket) => {
    depth += bracket === '[' || bracket === '{' ? 1 : -1;
    deepest = Math.max(deepest, depth);
  });
  return deepest > limit;
}

function nestsDeeper(value: Json | undefined, room: number): boolean {
  if (typeof value !== 'object' || value === null) return false;
  if (room === 0) return true;
  if (Array.isArray(value)) {
    for (const item of value) if (typeof item === 'object' && nestsDeeper(item, room - 1)) return true;
    return false;
  }
  for (const key in value) {
    const item = (value as JsonObject)[key];
    if (typeof item === 'object' && nestsDeeper(item, room - 1)) return true;
  }
  return false;
}

function tooDeep(limit: number): DataError {
  return new DataError(`the JSON nests deeper than limits.nesting (${limit})`);
}

/**
 * Parses valid JSON again with each inexact number disguised as a marked string, which keeps the native parser's speed
 * and its treatment of `__proto__`. Undefined if every number fits a double after all.
 */
function parseExactly(text: string, keepSpelling: boolean): Json | undefined {
  // The UI runs this too, and pages on plain HTTP have no `randomUUID`.
  const mark = `${crypto.getRandomValues(new Uint32Array(4)).join('-')}:`;
  let disguised = '';
  let copied = 0;
  scanOutsideStrings(text, QUOTE_OR_NUMBER, (number, index) => {
    if (number.length < 16 && String(Number(number)) === number) return;
    if (typeof readNumber(number, keepSpelling) === 'number') return;
    disguised += `${text.slice(copied, index)}"${mark}${number}"`;
    copied = index + number.length;
  });
  return copied === 0 ? undefined : unmask(JSON.parse(disguised + text.slice(copied)), mark);
}

function unmask(value: Json, mark: string): Json {
  if (typeof value === 'string') return value.startsWith(mark) ? new ExactNumber(value.slice(mark.length)) : value;
  if (Array.isArray(value)) return value.map((item) => unmask(item, mark));
  if (isJsonObject(value)) for (const [key, item] of Object.entries(value)) setOwn(value, key, unmask(item, mark));
  return value;
}

function stringifyExactly(value: unknown): string {
  if (value instanceof ExactNumber || typeof value === 'bigint') return value.toString();
  if (Array.isArray(value)) return `[${value.map((item) => stringifyExactly(item ?? null)).join(',')}]`;
  if (!isJsonObject(value) || typeof value.toJSON === 'function') return JSON.stringify(value);
  const fields = Object.entries(value).filter(([, item]) => item !== undefined);
  return `{${fields.map(([key, item]) => `${JSON.stringify(key)}:${stringifyExactly(item)}`).join(',')}}`;
}
