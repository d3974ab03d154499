import { structuredPatch } from 'diff';
import { getOwn, isJsonObject, type Json, type JsonObject, setOwn } from '../data/json.ts';
import { isNumeric, numberKey } from '../values/numbers/numeric.ts';
import { toYaml } from './yaml-text.ts';

/** In an expected value: alone it matches any value, and inside text any text. */
export const ANY = '<any>';

const MAX_DIFF_LINES = 60;
const MAX_LINE_LENGTH = 500;

export function matches(expected: Json, actual: Json | undefined): boolean {
  if (actual === undefined) return false;
  if (expected === ANY) return true;
  if (typeof expected === 'string') return typeof actual === 'string' && matchesText(expected, actual);
  if (Array.isArray(expected)) {
    if (!Array.isArray(actual) || actual.length !== expected.length) return false;
    return expected.every((item, index) => matches(item, actual[index]));
  }
  if (isJsonObject(expected)) {
    const fields = Object.entries(expected);
    if (!isJsonObject(actual) || Object.keys(actual).length !== fields.length) return false;
    return fields.every(([key, item]) => matches(item, getOwn(actual, key)));
  }
  if (isNumeric(expected) && isNumeric(actual)) {
    return numberKey(expected) === numberKey(actual);
  }
  return expected === actual;
}

/** What differs, as YAML: `-` marks the expected lines and `+` the actual ones. */
export function diff(expected: Json, actual: Json): string {
  const [before, after] = [toYaml(alignedWith(actual, expected)), toYaml(actual)];
  const patch = structuredPatch('', '', before, after, '', '', { context: 3, maxEditLength: 2000 });
  const lines = patch?.hunks.flatMap((hunk, index) => (index === 0 ? hunk.lines : [' …', ...hunk.lines]));
  if (!lines) return 'They differ in too many lines to show.';
  const shown = lines.slice(0, MAX_DIFF_LINES).map((line) => `${line[0]} ${line.slice(1, MAX_LINE_LENGTH)}`);
  if (lines.length > shown.length) shown.push(`  … and ${lines.length - shown.length} more lines`);
  return shown.join('\n');
}

/** The fields of `actual` that `expected` names, with null for those that it lacks. */
export function onlyNamed(expected: object, actual: JsonObject): JsonObject {
  return Object.fromEntries(Object.keys(expected).map((key) => [key, getOwn(actual, key) ?? null]));
}

function matchesText(pattern: string, text: string): boolean {
  const [first = '', ...rest] = pattern.split(ANY);
  const last = rest.pop();
  if (last === undefined) return pattern === text;
  if (!text.startsWith(first)) return false;
  let position = first.length;
  for (const part of rest) {
    const found = text.indexOf(part, position);
    if (found === -1) return false;
    position = found + part.length;
  }
  return text.length - position >= last.length && text.endsWith(last);
}

/** `expected`, spelled and ordered as `actual` wherever they match, so that only real differences show. */
function alignedWith(actual: Json | undefined, expected: Json): Json {
  if (actual !== undefined && matches(expected, actual)) return actual;
  if (Array.isArray(expected) && Array.isArray(actual)) {
    return expected.map((item, index) => alignedWith(actual[index], item));
  }
  if (!isJsonObject(expected) || !isJsonObject(actual)) return expected;
  const aligned: JsonObject = {};
  for (const key of new Set([...Object.keys(actual), ...Object.keys(expected)])) {
    const item = getOwn(expected, key);
    if (item !== undefined) setOwn(aligned, key, alignedWith(getOwn(actual, key), item));
  }
  return aligned;
}
