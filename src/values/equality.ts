import { digestOfFile } from '../data/files/file-digest.ts';
import { FileValue } from '../data/files/file-value.ts';
import { isJsonObject, type Json } from '../data/json.ts';
import { spendWork } from './budget.ts';
import { compareNumbers, isNumeric, numberKey } from './numbers/numeric.ts';

/** Deep and exact. Nothing is converted, but a number's spelling and the order of fields do not count. */
export function jsonEquals(a: Json, b: Json | undefined): boolean {
  spendWork(typeof a === 'string' && typeof b === 'string' && a.length === b.length ? 1 + (a.length >> 6) : 1);
  if (a === b) return true;
  if (isNumeric(a)) return isNumeric(b) && compareNumbers(a, b) === 0;
  if (Array.isArray(a)) {
    return Array.isArray(b) && a.length === b.length && a.every((item, index) => jsonEquals(item, b[index]));
  }
  if (a instanceof FileValue) return b instanceof FileValue && equalityKey(a) === equalityKey(b);
  if (!isJsonObject(a) || !isJsonObject(b)) return false;
  const keys = Object.keys(a);
  const size = Object.keys(b).length;
  spendWork(keys.length + size);
  return keys.length === size && keys.every((key) => Object.hasOwn(b, key) && jsonEquals(a[key] as Json, b[key]));
}

/** Text that two values share exactly when they are equal, for finding repeats in linear time. */
export function equalityKey(value: Json): string {
  if (isNumeric(value)) return numberKey(value);
  if (Array.isArray(value)) return `[${value.map(equalityKey).join()}]`;
  if (value instanceof FileValue) return `file${JSON.stringify([value.name, value.contentType, digestOfFile(value)])}`;
  if (!isJsonObject(value)) return JSON.stringify(value);
  const keys = Object.keys(value).sort();
  return `{${keys.map((key) => JSON.stringify(key) + equalityKey(value[key] as Json)).join()}}`;
}

/** The order of two numbers or of two texts, as a sign; undefined for any other pair. */
export function compareScalars(a: unknown, b: unknown): number | undefined {
  if (isNumeric(a)) return isNumeric(b) ? compareNumbers(a, b) : undefined;
  return typeof a === 'string' && typeof b === 'string' ? compareText(a, b) : undefined;
}

/** By code point, as CEL and JSONPath require; JavaScript's `<` puts emoji before U+E000 to U+FFFF. */
function compareText(a: string, b: string): number {
  const shared = Math.min(a.length, b.length);
  let at = 0;
  while (at < shared && a.charCodeAt(at) === b.charCodeAt(at)) at++;
  spendWork(1 + (at >> 4));
  return (a.codePointAt(at) ?? -1) - (b.codePointAt(at) ?? -1);
}
