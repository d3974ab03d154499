import type { JsonObject } from '../data/json.ts';
import { isFile, type Shape, type Variant } from './shape.ts';

/** One object of a real API can lead to all of its others, so a schema ends at the depth that has this many parts. */
const MOST_PARTS = 2000;
const DEEPEST = 16;

interface Walk {
  /** The variants on the way here. One that holds itself is not spelt out again. */
  readonly within: Set<Variant>;
  parts: number;
  isCut: boolean;
}

/** A JSON Schema that gives types and nothing else, with no `$ref`. Every value of the shape fits it. */
export function schemaOfShape(shape: Shape): JsonObject {
  let schema: JsonObject = {};
  for (let depth = 1; depth <= DEEPEST; depth++) {
    const walk: Walk = { within: new Set(), parts: 0, isCut: false };
    const deeper = write(shape, depth, walk);
    if (walk.parts > MOST_PARTS && depth > 1) break;
    schema = deeper;
    if (!walk.isCut) break;
  }
  return schema;
}

function write(shape: Shape, depth: number, walk: Walk): JsonObject {
  if (++walk.parts > MOST_PARTS || shape.isUnknown) return {};
  const written = shape.without('absent').variants.map((variant) => writeVariant(variant, depth, walk));
  if (written.length <= 1) return written[0] ?? {};
  const choices = [...new Map(written.map((choice) => [JSON.stringify(choice), choice])).values()];
  const detailed = choices.filter((choice) => Object.keys(choice).length > 1);
  if (detailed.length > 1) return { anyOf: choices };
  const types = choices.map(({ type }) => type as string);
  return { ...detailed[0], type: types.length === 1 ? (types[0] as string) : types };
}

function writeVariant(variant: Variant, depth: number, walk: Walk): JsonObject {
  if (variant.kind !== 'list' && variant.kind !== 'object') return { type: variant.kind };
  if (isFile(variant)) return { type: 'string', format: 'binary' };
  if (depth === 0 || walk.within.has(variant)) {
    walk.isCut ||= depth === 0;
    return variant.kind === 'list' ? { type: 'array', items: {} } : { type: 'object', additionalProperties: true };
  }
  walk.within.add(variant);
  const inner = (shape: Shape): JsonObject => write(shape, depth - 1, walk);
  const schema: JsonObject = {};
  if (variant.kind === 'list') Object.assign(schema, { type: 'array', items: inner(variant.items) });
  else {
    const fields = [...variant.fields];
    const required = fields.filter(([, field]) => !field.can('absent')).map(([name]) => name);
    schema.type = 'object';
    schema.properties = Object.fromEntries(fields.map(([name, field]) => [name, inner(field)]));
    if (required.length > 0) schema.required = required;
    // Never `false`: an upstream may add a field at any time.
    if (variant.others) schema.additionalProperties = variant.others.isUnknown ? true : inner(variant.others);
  }
  walk.within.delete(variant);
  return schema;
}
