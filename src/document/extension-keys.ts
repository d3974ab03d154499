import { isJsonObject, type Json } from '../data/json.ts';

/** At the top of a document, such a key is its author's own: a home for YAML anchors, or notes for other tools. */
export const EXTENSION_KEY = /^x-/;

export function withoutExtensionKeys<T extends Json>(document: T): T {
  if (!isJsonObject(document)) return document;
  return Object.fromEntries(Object.entries(document).filter(([key]) => !EXTENSION_KEY.test(key))) as T;
}
