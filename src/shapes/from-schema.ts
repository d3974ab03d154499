import { getOwn, isJsonObject, type Json, type JsonObject, scalarText } from '../data/json.ts';
import { ANYTHING, intersect, looseObject } from './intersect.ts';
import {
  BOOLEAN,
  INTEGER,
  lazy,
  listOf,
  NULL,
  NUMBER,
  objectOf,
  optional,
  type Shape,
  shapeOfData,
  TEXT,
  UNKNOWN,
  union,
} from './shape.ts';

export interface SchemaReading {
  /** An object that lists properties has no others, unless it says so. Otherwise it has, unless it says not. */
  readonly listsAllFields: boolean;
  /** It describes what is sent, so a field that is `readOnly` or has a `default` need not be given. */
  readonly isSent?: boolean;
}

const SCALARS: Record<string, Shape> = { null: NULL, boolean: BOOLEAN, integer: INTEGER, number: NUMBER, string: TEXT };
const OBJECT_KEYWORDS = ['properties', 'additionalProperties', 'patternProperties', 'required'];
/** Each can bring fields that `properties` does not list. */
const OPENING_KEYWORDS = ['patternProperties', 'then', 'else', 'dependentSchemas', 'dependencies'];

/** The shape of a schema whose references stay within it. */
export function shapeOfSchema(schema: JsonObject, reading: SchemaReading): Shape {
  const resolve = (reference: string): Json | undefined =>
    reference.startsWith('#') ? atPointer(schema, reference.slice(1)) : undefined;
  return new SchemaShapes(resolve, reading).of(schema);
}

/** Follows a JSON Pointer as it is written after the `#` of a reference. */
export function atPointer(root: Json | undefined, pointer: string): Json | undefined {
  if (pointer !== '' && !pointer.startsWith('/')) return undefined;
  return pointer
    .split('/')
    .slice(1)
    .map((key) => unescapePercents(key).replaceAll('~1', '/').replaceAll('~0', '~'))
    .reduce<Json | undefined>(
      (part, key) => (Array.isArray(part) ? part[Number(key)] : isJsonObject(part) ? getOwn(part, key) : undefined),
      root,
    );
}

export function unescapePercents(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

/** Reads JSON Schema, and OpenAPI 3.0's dialect of it. A part that it does not understand is unknown. */
export class SchemaShapes {
  readonly #resolve: (reference: string) => Json | undefined;
  readonly #reading: SchemaReading;
  readonly #known = new WeakMap<JsonObject, Shape>();

  constructor(resolve: (reference: string) => Json | undefined, reading: SchemaReading) {
    this.#resolve = resolve;
    this.#reading = reading;
  }

  of(schema: Json | undefined): Shape {
    if (!isJsonObject(schema)) return schema === true ? ANYTHING : UNKNOWN;
    const shape = this.#known.get(schema) ?? lazy(() => this.#read(schema));
    this.#known.set(schema, shape);
    return shape;
  }

  #read(schema: JsonObject): Shape {
    const { $ref, allOf = [], anyOf, oneOf } = schema;
    if ('$dynamicRef' in schema || '$recursiveRef' in schema || !Array.isArray(allOf)) return UNKNOWN;
    const parts = [this.#own(schema), ...allOf.map((part) => this.of(part))];
    if ($ref !== undefined) parts.push(typeof $ref === 'string' ? this.of(this.#resolve($ref)) : UNKNOWN);
    for (const choices of [anyOf, oneOf]) {
      if (choices === undefined) continue;
      parts.push(Array.isArray(choices) ? union(choices.map((choice) => this.of(choice))) : UNKNOWN);
    }
    const shape = parts.reduce(intersect);
    const isNullable = [schema, ...allOf].some((part) => isJsonObject(part) && part.nullable === true);
    return isNullable && !shape.isUnknown ? union([shape, NULL]) : shape;
  }

  /** What it says itself, apart from the schemas that it refers to. */
  #own(schema: JsonObject): Shape {
    if (schema.type !== undefined) return union([schema.type].flat().map((type) => this.#ofType(type, schema)));
    const values = schema.const === undefined ? schema.enum : [schema.const];
    if (Array.isArray(values)) {
      return union(values.map((value) => (typeof value === 'object' && value ? UNKNOWN : shapeOfData(value))));
    }
    if ('items' in schema) return this.#ofType('array', schema);
    const isObject = [...OBJECT_KEYWORDS, ...OPENING_KEYWORDS].some((key) => typeof schema[key] === 'object');
    return isObject || schema.additionalProperties === true ? this.#object(schema) : ANYTHING;
  }

  #ofType(type: Json, schema: JsonObject): Shape {
    if (type === 'object') return this.#object(schema);
    if (type === 'array') return listOf('prefixItems' in schema ? UNKNOWN : this.of(schema.items ?? true));
    // In YAML, `type: null` without quotes is no text.
    if (type === null) return NULL;
    return schema.format === 'binary' ? UNKNOWN : (getOwn(SCALARS, scalarText(type) ?? '') ?? UNKNOWN);
  }

  #object(schema: JsonObject): Shape {
    const properties = Object.entries(isJsonObject(schema.properties) ? schema.properties : {});
    const required = new Set(
      Array.isArray(schema.required) ? schema.required.flatMap((name) => scalarText(name) ?? []) : [],
    );
    const fields = new Map([...required].map((name) => [name, ANYTHING]));
    for (const [name, property] of properties) {
      const isThere = required.has(name) && !this.#isExcused(property);
      fields.set(name, isThere ? this.of(property) : optional(this.of(property)));
    }
    // With a discriminator and no alternatives, it is the base of other schemas that add their own fields.
    const isBase = 'discriminator' in schema && !('oneOf' in schema || 'anyOf' in schema);
    if (isBase || OPENING_KEYWORDS.some((keyword) => keyword in schema)) return objectOf(fields, UNKNOWN);
    const others = schema.additionalProperties ?? schema.unevaluatedProperties;
    if (others !== undefined) return objectOf(fields, others === false ? undefined : this.of(others));
    return this.#reading.listsAllFields && properties.length > 0 ? objectOf(fields) : looseObject(fields);
  }

  /** Whether a required property may still be left out, in the direction that is being read. */
  #isExcused(property: Json | undefined, depth = 0): boolean {
    if (!isJsonObject(property) || depth > 4) return false;
    const { readOnly, writeOnly, $ref, allOf } = property;
    if (this.#reading.isSent ? readOnly === true || 'default' in property : writeOnly === true) return true;
    const parts = [typeof $ref === 'string' ? this.#resolve($ref) : undefined, ...(Array.isArray(allOf) ? allOf : [])];
    return parts.some((part) => this.#isExcused(part, depth + 1));
  }
}
