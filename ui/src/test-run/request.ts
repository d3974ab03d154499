import { getOwn, isJsonObject, type Json, type JsonObject, scalarText } from '../../../src/data/json.ts';
import { parseJson, stringifyJson } from '../../../src/data/json-text.ts';
import { shellWord } from '../../../src/data/shell-word.ts';
import type { PlanInput } from '../../../src/engine/plan.ts';
import { isJsonText } from '../definition/indent-json.ts';
import { textAt, valueAt } from '../definition/paths.ts';
import { routeOf } from '../workflows/route-of.ts';

type Part = 'params' | 'query' | 'headers' | 'body';

/** One input of the request form. */
export interface RequestField {
  key: string;
  name: string;
  part: Part;
  required: boolean;
  /** What `inputSchema` says about it. */
  schema: Json | undefined;
}

/** A file, as a test writes one. */
export type Attachment = { name: string; contentType: string; base64: string };

/** Among a form's files, the key of one that is the whole body. */
export const WHOLE_BODY = 'whole body';

/** What has been typed into the request form. */
export interface RequestForm {
  values: Record<string, string>;
  /** `Name: value` lines. */
  headers: string;
  /** Sent as it is, in place of a body made from the fields. */
  body: string;
  /** By a field's key. One of these takes the place of what was typed there. */
  files?: Record<string, Attachment | undefined>;
  tenant?: string;
  /** A JSON object. */
  claims?: string;
}

export interface TestRequest extends JsonObject {
  method: string;
  params: JsonObject;
  query: JsonObject;
  headers: JsonObject;
}

function methodOf(definition: JsonObject): string {
  const { method } = routeOf('', textAt(definition, 'route'));
  return method === 'ANY' ? 'POST' : method;
}

/** A field for each route parameter, each input that the steps read, and each property of `inputSchema`. */
export function requestFields(definition: JsonObject, inputs: readonly PlanInput[], form: RequestForm): RequestField[] {
  const parameters = [...(textAt(definition, 'route') ?? '').matchAll(/\{([^}]+)\}/g)].map(([, name = '']) => name);
  const properties = valueAt(definition, ['inputSchema', 'properties']);
  const requiredNames = valueAt(definition, ['inputSchema', 'required']);
  const declared = Object.keys(isJsonObject(properties) ? properties : {}).map((name) => ({
    source: 'context' as const,
    name,
    required: Array.isArray(requiredNames) && requiredNames.includes(name),
  }));
  const hasRawBody = form.body !== '' || form.files?.[WHOLE_BODY] !== undefined;
  const usualPart = !hasRawBody && ['POST', 'PUT', 'PATCH'].includes(methodOf(definition)) ? 'body' : 'query';

  const fields = new Map<string, RequestField>();
  const all = [
    ...parameters.map((name) => ({ source: 'context' as const, name, required: true })),
    ...declared,
    ...inputs,
  ];
  for (const { source, name, required } of all) {
    if (name === '' || (source === 'body' && hasRawBody)) continue;
    const part = source !== 'context' ? source : parameters.includes(name) ? 'params' : usualPart;
    const schema = valueAt(properties, [name]);
    const known = fields.get(`${part} ${name}`);
    const isNeeded = (required || known?.required === true) && valueAt(schema, ['default']) === undefined;
    fields.set(`${part} ${name}`, { key: known?.key ?? `${source} ${name}`, name, part, schema, required: isNeeded });
  }
  return [...fields.values()];
}

/** What was typed, or else the schema's first example. */
export function textIn(form: RequestForm, { key, schema }: RequestField): string {
  return form.values[key] ?? scalarText(valueAt(schema, ['examples', 0])) ?? '';
}

/** In a JSON body, text that reads as JSON is sent as that, unless the schema asks for a string. */
export function sentValue({ part, schema }: RequestField, text: string): Json {
  const isTyped = part === 'body' && textAt(schema, 'type') !== 'string' && isJsonText(text);
  return isTyped ? parseJson(text, { keepSpelling: true }) : text;
}

export function buildRequest(definition: JsonObject, fields: RequestField[], form: RequestForm): TestRequest {
  const valuesIn = (part: Part): JsonObject =>
    Object.fromEntries(
      fields.flatMap((field) => {
        const text = textIn(form, field);
        return field.part === part && text ? [[field.name, sentValue(field, text)]] : [];
      }),
    );
  const headers = { ...valuesIn('headers'), ...headerLines(form.headers) };
  const { type, ...content } = contentOf(fields, form, valuesIn('body'));
  const hasType = Object.keys(headers).some((name) => name.toLowerCase() === 'content-type');
  if (type && !hasType) headers['content-type'] = type;
  return { method: methodOf(definition), params: valuesIn('params'), query: valuesIn('query'), headers, ...content };
}

/** The body as a test writes it, and its media type. */
function contentOf(fields: RequestField[], form: RequestForm, typed: JsonObject): JsonObject {
  const whole = form.files?.[WHOLE_BODY];
  if (whole) return { type: whole.contentType, base64: whole.base64 };
  if (form.body) return { type: /^\s*</.test(form.body) ? 'application/xml' : 'application/json', body: form.body };
  const inBody = fields.filter(({ part }) => part === 'body');
  const files = inBody.flatMap(({ key, name }) => (form.files?.[key] ? [[name, form.files[key]]] : []));
  if (files.length > 0) return { type: 'multipart/form-data', body: { ...typed, ...Object.fromEntries(files) } };
  return inBody.length > 0 ? { type: 'application/json', body: stringifyJson(typed) } : {};
}

function headerLines(text: string): JsonObject {
  const lines = text.split('\n').filter((line) => line.trim() !== '');
  return Object.fromEntries(
    lines.map((line, index) => {
      const [, name, value] = /^\s*([^\s:]+)\s*:\s*(.*?)\s*$/.exec(line) ?? [];
      if (name === undefined) throw new Error(`Header ${index + 1} must be written as "Name: value".`);
      return [name, value ?? ''];
    }),
  );
}

/** The command that sends this request to the saved workflow. */
export function curlCommand(origin: string, name: string, definition: JsonObject, request: TestRequest): string {
  const path = routeOf(name, textAt(definition, 'route')).path.replace(/\{([^}]+)\}/g, (_, key: string) =>
    encodeURIComponent(scalarText(getOwn(request.params, key)) ?? key.toUpperCase()),
  );
  const query = new URLSearchParams(request.query as Record<string, string>).toString();
  return [
    `curl -X ${shellWord(request.method)} ${shellWord(origin + path + (query && `?${query}`))}`,
    ...(definition.access === 'anonymous' ? [] : ['-H "Bridge-Key: $BRIDGE_KEY"']),
    ...Object.entries(request.headers).map(([header, value]) => `-H ${shellWord(`${header}: ${value}`)}`),
    ...bodyOptions(request),
  ].join(' \\\n  ');
}

/** curl reads the files from the folder that it is run in. */
function bodyOptions({ body, base64 }: TestRequest): string[] {
  if (base64 !== undefined) return ['--data-binary @FILE'];
  if (!isJsonObject(body)) return typeof body === 'string' ? [`--data-raw ${shellWord(body)}`] : [];
  const quoted = (text = ''): string => `"${text.replace(/["\\]/g, '\\$&')}"`;
  const part = (name: string, value: Json): string => {
    const text = scalarText(value);
    if (text !== undefined) return `--form-string ${shellWord(`${name}=${text}`)}`;
    const content =
      textAt(value, 'base64') === undefined
        ? `${quoted(stringifyJson(value))};type=application/json`
        : `@${quoted(textAt(value, 'name'))};type=${textAt(value, 'contentType')}`;
    return `-F ${shellWord(`${name}=${content}`)}`;
  };
  return Object.entries(body).flatMap(([name, value]) => [value].flat().map((item) => part(name, item)));
}
