import { sample } from 'openapi-sampler';
import RandExp from 'randexp';
import { getOwn, isJsonObject, type Json, type JsonObject, objectAt } from '../data/json.ts';
import { stringifyJson } from '../data/json-text.ts';
import type { Path } from '../document/finding.ts';
import type { Endpoint, Field, InputLocation } from './endpoint.ts';

const SAMPLING = { skipNonRequired: true, quiet: true };
/** A schema can ask for a list of a million items, or a workflow read the last of them. */
const LARGEST_SAMPLE = 1000;
const LONGEST_REPEAT = 64;

/** Values for all that a request must hold: what `inputSchema` requires, and each field that every run reads. */
export function sampleInput({ workflow: { plan }, fields }: Endpoint): Record<InputLocation, JsonObject> {
  const root = plainSchema(plan.inputSchema ?? {});
  const whole = sampleOf(root, root);
  const ofSchema = isJsonObject(whole) ? whole : {};
  const pathsRead = plan.program.requiredInputs.map((path) => path.slice(path[0] === 'request' ? 2 : 1));
  const sampleField = ({ name, place }: Field): Json => {
    if (place === 'header') return name.toUpperCase();
    const schema = objectAt(objectAt(root, 'properties'), name);
    const below = pathsRead.filter(([first]) => first === name).map((path) => path.slice(1));
    return filledIn(getOwn(ofSchema, name) ?? sampleOf(schema, root), below, { name, schema, root });
  };
  // A schema can also require fields through `allOf` or `$ref`, and those are not among `fields`.
  const unlisted = Object.entries(ofSchema).filter(([name]) => !fields.some((field) => field.name === name));
  const usual = /^P/.test(plan.route?.method ?? 'POST') ? 'body' : 'query';
  const inPlace = (place: InputLocation): JsonObject =>
    Object.fromEntries([
      ...fields
        .filter((field) => field.place === place && (field.required || Object.hasOwn(ofSchema, field.name)))
        .map((field) => [field.name, sampleField(field)]),
      ...(place === usual ? unlisted : []),
    ]);
  return { path: inPlace('path'), query: inPlace('query'), header: inPlace('header'), body: inPlace('body') };
}

interface Described {
  name: string;
  schema: JsonObject;
  root: JsonObject;
}

/** `value`, with something at each of `paths`. What the schema says nothing of gets its own name. */
function filledIn(value: Json, paths: Path[], { name, schema, root }: Described): Json {
  const deeper = paths.filter((path) => path.length > 0);
  const below = (key: Path[number], given: Json | undefined, inner: JsonObject): Json =>
    filledIn(
      given ?? sampleOf(inner, root),
      deeper.filter(([first]) => first === key).map((path) => path.slice(1)),
      { name: typeof key === 'string' ? key : name, schema: inner, root },
    );
  const keys = [...new Set(deeper.map(([key]) => key as Path[number]))];
  if (keys.length === 0) return value ?? name.toUpperCase();
  if (keys.every((key) => typeof key === 'number')) {
    const items = Array.isArray(value) ? value : [];
    const length = Math.min(Math.max(items.length, ...keys.map((key) => key + 1)), LARGEST_SAMPLE);
    return Array.from({ length }, (_, index) => below(index, items[index], objectAt(schema, 'items')));
  }
  const given = isJsonObject(value) ? value : {};
  const properties = objectAt(schema, 'properties');
  const read = keys.map(String).map((key) => [key, below(key, getOwn(given, key), objectAt(properties, key))]);
  return { ...given, ...Object.fromEntries(read) };
}

function sampleOf(schema: JsonObject, root: JsonObject): Json {
  try {
    return (sample(schema, SAMPLING, root) as Json | undefined) ?? null;
  } catch {
    // The sampler knows fewer kinds of `$ref` than the validator does. One schema must not fail the page.
    return null;
  }
}

/** With ordinary numbers, and with examples for what the sampler would get wrong. */
function plainSchema(schema: JsonObject): JsonObject {
  return JSON.parse(stringifyJson(schema), (key, value) => {
    if (/^min(?:Items|Length)$/.test(key) && typeof value === 'number') return Math.min(value, LARGEST_SAMPLE);
    if (!isJsonObject(value) || value.allOf || value.$ref) return value;
    if (typeof value.pattern === 'string' && !value.enum && !value.format)
      return { examples: matching(value.pattern, Number(value.minLength ?? 1)), ...value };
    if (value.type !== 'object' || !Array.isArray(value.required)) return value;
    const onlyNamed = value.required.map((name) => [name, { examples: [String(name).toUpperCase()] }]);
    return { ...value, properties: { ...Object.fromEntries(onlyNamed), ...objectAt(value, 'properties') } };
  });
}

/** A short text that matches, the same one each time; or none. */
function matching(pattern: string, minLength: number): string[] {
  try {
    const generator = new RandExp(pattern);
    for (let more = 0; more <= LONGEST_REPEAT; more++) {
      generator.randInt = (least, most) => Math.min(least + more, most, LARGEST_SAMPLE);
      const text = generator.gen();
      if (text.length >= minLength) return [text];
    }
  } catch {
    // It knows less of the syntax than the validator does.
  }
  return [];
}
