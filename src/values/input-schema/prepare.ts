import { FileValue } from '../../data/files/file-value.ts';
import { getOwn, isJsonObject, type Json, type JsonObject, setOwn } from '../../data/json.ts';
import { compilePattern } from '../functions/text.ts';
import { isNumeric, parseNumeric } from '../numbers/numeric.ts';
import { child, type Key } from '../paths.ts';
import { timedTest } from './pattern-time.ts';
import { mapMembers } from './stand-ins.ts';
import { expand } from './subschemas.ts';

type Schemas = readonly (Json | undefined)[];

/** Any alternative can say what text stands for, but a default counts only where it is sure to apply. */
const POSSIBLE = ['allOf', 'anyOf', 'oneOf', 'then', 'else'];
const CERTAIN = ['allOf'];

/** Gives a function that converts text to its declared types and adds defaults, copying only what it changes. */
export function inputPreparer(
  root: JsonObject,
  hasDefaults: boolean,
): (values: JsonObject, textKeys: ReadonlySet<string>) => JsonObject {
  const possible = expand([root], root, POSSIBLE);
  return (values, textKeys) => {
    const convertIfText = (value: Json, key: Key): Json =>
      textKeys.has(key as string) ? convert(value, memberSchemas(possible, key), root) : value;
    const converted = textKeys.size === 0 ? values : mapMembers(values, convertIfText);
    return hasDefaults ? (withDefaults(converted, [root], root) as JsonObject) : converted;
  };
}

function convert(value: Json, declared: Schemas, root: JsonObject): Json {
  const schemas = expand(declared, root, POSSIBLE);
  if (Array.isArray(value) || isJsonObject(value)) {
    return mapMembers(value, (member, key) => convert(member, memberSchemas(schemas, key), root));
  }
  const types = schemas.flatMap(typesOf);
  if (typeof value !== 'string') return value instanceof FileValue && types.includes('array') ? [value] : value;
  const scalar = convertText(value, types);
  if (scalar !== undefined) return scalar;
  // A query key that is given once is a list of one.
  if (!types.includes('array')) return value;
  return [convertText(value, expand(memberSchemas(schemas, 0), root, POSSIBLE).flatMap(typesOf)) ?? value];
}

/** Undefined if the text stands for none of the types; validation then says what was expected. */
function convertText(text: string, types: readonly Json[]): Json | undefined {
  if (types.includes('string')) return text;
  if (types.includes('boolean') && (text === 'true' || text === 'false')) return text === 'true';
  if (types.includes('null') && (text === '' || text === 'null')) return null;
  return types.includes('number') || types.includes('integer') ? parseNumeric(text) : undefined;
}

function typesOf(schema: JsonObject): Json[] {
  if (schema.type !== undefined) return [schema.type, schema.nullable === true ? 'null' : []].flat();
  const allowed = Array.isArray(schema.enum) ? schema.enum : schema.const === undefined ? [] : [schema.const];
  return allowed.map((value) => (value === null ? 'null' : isNumeric(value) ? 'number' : typeof value));
}

function withDefaults(value: Json, declared: Schemas, root: JsonObject): Json {
  if (!Array.isArray(value) && !isJsonObject(value)) return value;
  const schemas = expand(declared, root, CERTAIN);
  if (schemas.length === 0) return value;
  const filled = Array.isArray(value) ? value : withOwnDefaults(value, schemas, root);
  return mapMembers(filled, (member, key) =>
    typeof member === 'object' ? withDefaults(member, memberSchemas(schemas, key), root) : member,
  );
}

function withOwnDefaults(object: JsonObject, schemas: readonly JsonObject[], root: JsonObject): JsonObject {
  let filled = object;
  for (const { properties } of schemas) {
    for (const [key, property] of isJsonObject(properties) ? Object.entries(properties) : []) {
      if (Object.hasOwn(filled, key)) continue;
      const fallback = expand([property], root, CERTAIN).find((schema) => schema.default !== undefined)?.default;
      if (fallback === undefined) continue;
      if (filled === object) filled = { ...object };
      setOwn(filled, key, fallback);
    }
  }
  return filled;
}

function memberSchemas(schemas: readonly JsonObject[], key: Key): Schemas {
  return schemas.flatMap((schema) => (typeof key === 'number' ? itemSchema(schema, key) : fieldSchemas(schema, key)));
}

function itemSchema({ prefixItems, items, additionalItems }: JsonObject, index: number): Json | undefined {
  return Array.isArray(items)
    ? (items[index] ?? additionalItems)
    : ((child(prefixItems, index) as Json | undefined) ?? items);
}

function fieldSchemas({ properties, patternProperties, additionalProperties }: JsonObject, key: string): Schemas {
  const named = isJsonObject(properties) ? getOwn(properties, key) : undefined;
  const matched = Object.entries(isJsonObject(patternProperties) ? patternProperties : {})
    .filter(([pattern]) => timedTest(compilePattern(pattern), key))
    .map(([, schema]) => schema);
  return named === undefined && matched.length === 0 ? [additionalProperties] : [named, ...matched];
}
