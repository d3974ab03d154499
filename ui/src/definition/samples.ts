import { isJsonObject, type Json, type JsonObject } from '../../../src/data/json.ts';
import { valueAt } from './paths.ts';

/** A value that has every field of a shape, with the name of its type in place of each scalar. Null if nothing is known. */
export function sampleOf(shape: Json | undefined): Json {
  if (!isJsonObject(shape)) return null;
  const { anyOf, properties, items, type = [] } = shape;
  if (Array.isArray(anyOf)) return anyOf.map(sampleOf).reduce(withFieldsOf, null);
  if (isJsonObject(properties)) {
    return Object.fromEntries(Object.entries(properties).map(([key, field]) => [key, sampleOf(field)]));
  }
  return items === undefined ? [type].flat().join(' or ') || null : [sampleOf(items)];
}

/** `value`, and whatever `other` has where it has nothing. */
export function withFieldsOf(value: Json | undefined, other: Json | undefined): Json {
  if (Array.isArray(value) && Array.isArray(other)) return [withFieldsOf(value[0], other[0]), ...value.slice(1)];
  if (!isJsonObject(other)) return value === undefined || value === null || value === 'null' ? (other ?? null) : value;
  if (!isJsonObject(value)) return other;
  const keys = new Set([...Object.keys(value), ...Object.keys(other)]);
  return Object.fromEntries(
    [...keys].map((key) => [key, withFieldsOf(valueAt(value, [key]), valueAt(other, [key]))]),
  ) as JsonObject;
}
