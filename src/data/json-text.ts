import { DataError } from './data-error.ts';
import { NEEDS_EXACT_WRITER } from './exact-number.ts';
import { endOfString, restoreNumbers } from './exact-parse.ts';
import { writeExactly } from './exact-write.ts';
import type { Json, JsonObject } from './json.ts';
import { jsonFault, type TextPosition } from './json-fault.ts';

export interface JsonOptions {
  /** The deepest nesting allowed. */
  nesting?: number;
  /** Keeps `10.50` as written, which costs a pass over the text. */
  keepSpelling?: boolean;
  /** Where the text begins in a longer file, for the message of a syntax error. */
  start?: TextPosition;
}

// Sixteen digits or a three-digit exponent. Written out, because V8 runs `{16}` five times slower.
const MAY_LOSE_DIGITS =
  /\d[\d.][\d.][\d.][\d.][\d.][\d.][\d.][\d.][\d.][\d.][\d.][\d.][\d.][\d.][\d.]|\d[eE][+-]?\d\d\d+(?![\w"-])/;
/** The search for a syntax error recurses. */
const DEEPEST_SEARCH = 1000;
const LONG_TEXT = 100_000;
const QUOTE_OR_BRACKET = /["[\]{}]/g;

/** Parses JSON, keeping every digit of every number. Throws a DataError. */
export function parseJson(text: string, { nesting = 256, keepSpelling = false, start }: JsonOptions = {}): Json {
  const parsed = parseWithDoubles(text, nesting, start);
  if (!keepSpelling && !MAY_LOSE_DIGITS.test(text)) {
    if (text.length > nesting * 2 && nestsDeeper(parsed, nesting)) throw tooDeep(nesting);
    return parsed;
  }
  const { value, depth } = restoreNumbers(text, parsed, keepSpelling);
  if (depth > nesting) throw tooDeep(nesting);
  return value;
}

/** For text that the bridge wrote itself: it has passed the limits already, and every number keeps its spelling. */
export function parseOwnJson(text: string): Json {
  return parseJson(text, { nesting: Infinity, keepSpelling: true });
}

/** Writes JSON, with every digit of an ExactNumber or a BigInt. */
export function stringifyJson(value: unknown): string {
  try {
    return JSON.stringify(value);
  } catch (error) {
    if (error !== NEEDS_EXACT_WRITER && !String(error).includes('BigInt')) throw error;
    return writeExactly(value);
  }
}

function parseWithDoubles(text: string, nesting: number, start: TextPosition | undefined): Json {
  // Scanning all of a text would cost more than parsing it, but the start shows most that are too deep.
  if (text.length > LONG_TEXT && opensDeeper(text.slice(0, nesting * 8), nesting)) throw tooDeep(nesting);
  try {
    return JSON.parse(text);
  } catch {
    throw jsonFault(text, Math.min(nesting, DEEPEST_SEARCH), start);
  }
}

function opensDeeper(text: string, limit: number): boolean {
  let depth = 0;
  QUOTE_OR_BRACKET.lastIndex = 0;
  for (let token = QUOTE_OR_BRACKET.exec(text); token && depth <= limit; token = QUOTE_OR_BRACKET.exec(text)) {
    if (token[0] === '"') QUOTE_OR_BRACKET.lastIndex = endOfString(text, token.index);
    else depth += token[0] === '[' || token[0] === '{' ? 1 : -1;
  }
  return depth > limit;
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
