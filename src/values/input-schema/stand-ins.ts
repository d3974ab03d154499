import { ExactNumber } from '../../data/exact-number.ts';
import { FileValue } from '../../data/files/file-value.ts';
import { type Json, type JsonObject, setOwn } from '../../data/json.ts';
import { isWhole } from '../numbers/numeric.ts';

const originals = new WeakMap<object, Json>();

/**
 * The value with a double in place of each exact number, since the validator knows no other kind. A stand-in is whole
 * exactly when its number is; rules about a number's size read the original. Only what holds such a number is copied.
 */
export function withStandIns(value: Json): Json {
  if (typeof value !== 'object' || value === null) return value;
  // To a schema, a file is an object of its three fields.
  if (value instanceof FileValue) {
    const fields = { name: value.name, contentType: value.contentType, size: value.size };
    originals.set(fields, value);
    return fields;
  }
  if (value instanceof ExactNumber) {
    const double = value.toDouble();
    if (double !== undefined) return double;
    return isWhole(value) ? Math.max(-Number.MAX_VALUE, Math.min(Number(value.text), Number.MAX_VALUE)) : 0.5;
  }
  const copy = mapMembers(value, withStandIns);
  if (copy !== value) originals.set(copy, value);
  return copy;
}

/** The list, object or file that `withStandIns` made this one from. */
export function originalOf<T extends object>(container: T): T {
  return (originals.get(container) as T | undefined) ?? container;
}

/** A list or object with each member changed; the same one, if none of them changes. */
export function mapMembers<T extends Json[] | JsonObject>(
  container: T,
  change: (member: Json, key: string | number) => Json,
): T {
  const members = container as JsonObject;
  let copy: T | undefined;
  for (const key of Array.isArray(container) ? container.keys() : Object.keys(container)) {
    const member = members[key] as Json;
    const changed = change(member, key);
    if (changed === member) continue;
    copy ??= (Array.isArray(container) ? [...container] : { ...container }) as T;
    setOwn(copy as JsonObject, key as string, changed);
  }
  return copy ?? container;
}
