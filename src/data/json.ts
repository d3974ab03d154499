import { ExactNumber } from './exact-number.ts';
import { A_FILE, FileValue } from './files/file-value.ts';

/** What a workflow computes with. A file is among it, though it cannot be written as JSON. */
export type Json = null | boolean | number | string | ExactNumber | FileValue | Json[] | JsonObject;
export interface JsonObject {
  [key: string]: Json;
}

export function isJsonObject(value: unknown): value is JsonObject {
  return (
    typeof value === 'object' &&
    value !== null &&
    !Array.isArray(value) &&
    !(value instanceof ExactNumber) &&
    !(value instanceof FileValue)
  );
}

/** Reads a key that came from data: inherited names such as `constructor` are absent. */
export function getOwn<T>(object: Readonly<Record<string, T>>, key: string): T | undefined {
  return Object.hasOwn(object, key) ? object[key] : undefined;
}

/** The object under a key; empty if there is anything else. */
export function objectAt(parent: JsonObject | undefined, key: string): JsonObject {
  const value = parent && getOwn(parent, key);
  return isJsonObject(value) ? value : {};
}

/** Sets a key that came from data: `__proto__` is a key like any other. */
export function setOwn<T>(object: Record<string, T>, key: string, value: T): void {
  if (key !== '__proto__') object[key] = value;
  else Object.defineProperty(object, key, { value, enumerable: true, writable: true, configurable: true });
}

/** The text of a string, number or boolean; undefined for anything else. */
export function scalarText(value: Json | undefined): string | undefined {
  if (typeof value === 'string') return value;
  return typeof value === 'number' || typeof value === 'boolean' || value instanceof ExactNumber
    ? String(value)
    : undefined;
}

/** As `scalarText`, with one spelling for each number: `1.0` gives `1`. For keys and counts. */
export function canonicalText(value: Json | undefined): string | undefined {
  return scalarText(value instanceof ExactNumber ? (value.toDouble() ?? value) : value);
}

/** What a value is, for messages that must not show the value itself. */
export function describeType(value: unknown): string {
  if (value === undefined) return 'missing';
  if (value === null) return 'null';
  if (Array.isArray(value)) return 'a list';
  if (isJsonObject(value)) return 'an object';
  if (value instanceof FileValue) return A_FILE;
  if (typeof value === 'string') return 'text';
  return typeof value === 'boolean' ? 'a boolean' : 'a number';
}
