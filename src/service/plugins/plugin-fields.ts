import { ExactNumber } from '../../data/exact-number.ts';
import type { Json, JsonObject } from '../../data/json.ts';
import { CompiledValue } from '../../values/compiled-value.ts';
import { withPlainNumbers } from '../../values/functions/plugin.ts';
import type { Scope, Value } from '../../values/value.ts';

/** A step's fields, in which every value gives a plain number wherever a double holds it. */
export function withPlainValues<T>(field: T): T {
  if (field instanceof CompiledValue) return plainValue(field) as T;
  if (Array.isArray(field)) return field.map(withPlainValues) as T;
  if (!isPlainObject(field)) return field;
  return Object.fromEntries(Object.entries(field).map(([key, part]) => [key, withPlainValues(part)])) as T;
}

function plainValue(value: Value): Value {
  const { fields, items, parts } = value;
  return {
    ...value,
    fields: fields && new Map(Array.from(fields, ([key, field]) => [key, plainValue(field)])),
    items: items?.map(plainValue),
    parts: parts?.map((part) => (typeof part === 'string' ? part : plainValue(part))),
    evaluate(scope) {
      const result = value.evaluate(scope);
      return result === undefined ? undefined : withPlainNumbers(result);
    },
    text: (scope, place) => value.text(scope, place),
    refuse: (complaint) => value.refuse(complaint),
  };
}

/** Fields as a test compares them. Conditions and lists of steps are left out. */
export function evaluateFields(fields: object, scope: Scope): JsonObject {
  const entries = Object.entries(fields).map(([key, field]) => [key, evaluateField(field, scope)]);
  return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
}

function evaluateField(field: unknown, scope: Scope): Json | undefined {
  if (field instanceof CompiledValue) return field.evaluate(scope);
  if (Array.isArray(field)) return field.map((item) => evaluateField(item, scope) ?? null);
  if (isPlainObject(field)) return 'holds' in field ? undefined : evaluateFields(field, scope);
  const isScalar = field === null || field instanceof ExactNumber || !['object', 'function'].includes(typeof field);
  return isScalar ? (field as Json) : undefined;
}

function isPlainObject(field: unknown): field is object {
  return typeof field === 'object' && field !== null && Object.getPrototypeOf(field) === Object.prototype;
}
