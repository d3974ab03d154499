import { getOwn, isJsonObject, type Json, type JsonObject, scalarText } from '../../data/json.ts';
import { headerPlace } from '../../engine/message/text-fields.ts';
import type { OpenApiDocument } from '../../openapi/document.ts';
import type { Operation, Parameter } from '../../openapi/operation.ts';
import { type Shape, TEXT, union } from '../../shapes/shape.ts';
import { outlineOf, sampleOf, typesOf } from './samples.ts';

/** One value that the workflow takes from its caller, and sends on. */
export interface Input {
  /** `part` is one field of a multipart body. */
  place: 'path' | 'query' | 'header' | 'body' | 'part';
  /** As the upstream knows it. */
  name: string;
  required: boolean;
  schema: JsonObject;
  sample: Json;
}

const FILE_SCHEMA = { type: 'string', format: 'binary' };
const SAMPLE_FILE = { name: 'sample.txt', base64: 'c2FtcGxl' };
const LIST_SEPARATORS: Record<string, string> = { spaceDelimited: 'spaces', pipeDelimited: '|' };
/** The step or its connection sets these. */
const OWN_HEADERS = /^(?:accept(?:-encoding)?|content-type|authorization|host|idempotency-key)$/i;

export const isJsonType = (type: string): boolean => /^(?:[\w.-]+\/(?:[\w.-]+\+)?json|\*\/\*)$/.test(type);
export const isFile = ({ schema }: Input): boolean => schema.format === 'binary';

/** The input for a parameter, or why there is none. Undefined for one that needs none. */
export function parameterInput(parameter: Parameter): Input | string | undefined {
  const { name, in: place, required, shape, written } = parameter;
  if (place === 'header' && (OWN_HEADERS.test(name) || headerPlace.keyFault?.(name))) return undefined;
  if (place !== 'path' && place !== 'query' && place !== 'header')
    return `The ${place} parameter "${name}" is left out.`;
  const input = { place, name, required } as const;
  const scalar = scalarsOf(shape);
  if (scalar) return { ...input, schema: typesOf(scalar), sample: sampleOf(scalar, name) };
  const items = scalarsOf(union(shape.variants.flatMap((variant) => (variant.kind === 'list' ? variant.items : []))));
  const { style = 'form', explode = style === 'form' } = written;
  if (items && place === 'query' && (explode === true || style === 'deepObject')) {
    // In that style, `tag=a&tag=b` would be read as one value.
    const sent = style === 'deepObject' && !name.endsWith('[]') ? `${name}[]` : name;
    return { ...input, name: sent, schema: { type: 'array', items: typesOf(items) }, sample: [sampleOf(items, name)] };
  }
  if (!items && place === 'query' && (!required || shape.can('object')))
    return `The query parameter "${name}" is left out, since it holds objects. Add its fields under input.query.`;
  const description = `Several values, separated by ${getOwn(LIST_SEPARATORS, scalarText(style) ?? '') ?? 'commas'}`;
  return { ...input, schema: { type: 'string', description }, sample: sampleOf(TEXT, name) };
}

/** What of a shape can stand in a URL or a header. */
function scalarsOf(shape: Shape): Shape | undefined {
  if (shape.isUnknown) return TEXT;
  const scalars = shape.without('absent', 'null', 'list', 'object');
  return scalars.variants.length > 0 ? scalars : undefined;
}

/** The type of body to send, and the inputs for it. */
export function bodyInputs(document: OpenApiDocument, operation: Operation): { type?: string; inputs: Input[] } {
  const { body, method } = operation;
  if (!body || (!body.required && (method === 'GET' || method === 'HEAD'))) return { inputs: [] };
  const { mediaTypes, shape, required } = body;
  const type = mediaTypes.find(isJsonType) ?? mediaTypes.find((each) => /form/.test(each)) ?? mediaTypes[0];
  const whole = { place: 'body', name: 'body', required } as const;
  if (type === 'multipart/form-data') return { type, inputs: partInputs(document, operation, shape) };
  // Field by field, `${x?}` would drop a null, which for many upstreams is how a field is cleared.
  if (type === undefined || isJsonType(type) || type === 'application/x-www-form-urlencoded')
    return {
      type,
      inputs: [{ ...whole, schema: outlineOf(shape), sample: shape.isUnknown ? {} : sampleOf(shape, 'body') }],
    };
  const isText = /^text\/|xml$/.test(type);
  return {
    type,
    inputs: [{ ...whole, schema: isText ? { type: 'string' } : FILE_SCHEMA, sample: isText ? 'text' : SAMPLE_FILE }],
  };
}

function partInputs(document: OpenApiDocument, { written }: Operation, shape: Shape): Input[] {
  const at = (node: Json | undefined, ...keys: string[]): JsonObject | undefined =>
    keys.reduce((parent, key) => document.resolve(parent?.[key]), document.resolve(node));
  const schema = at(written.requestBody, 'content', 'multipart/form-data', 'schema');
  const holders = [schema, schema?.allOf].flat().filter(isJsonObject);
  return Array.from(shape.objects[0]?.fields ?? [], ([name, field]) => {
    const isBinary = holders.some((holder) => {
      const property = at(holder, 'properties', name);
      return [property, at(property, 'items')].some((each) => each?.format === 'binary' || each?.contentMediaType);
    });
    const typed = field.without('null');
    const required = !field.can('absent');
    return isBinary
      ? { place: 'part', name, required, schema: FILE_SCHEMA, sample: SAMPLE_FILE }
      : { place: 'part', name, required, schema: typesOf(typed), sample: sampleOf(typed, name) };
  });
}
