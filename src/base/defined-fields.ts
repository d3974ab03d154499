import type { Json, JsonObject } from '../data/json.ts';

/** A copy without the fields that are undefined. */
export function definedFields(fields: Record<string, Json | undefined>): JsonObject {
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== undefined)) as JsonObject;
}
