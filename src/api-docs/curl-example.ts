import { type Json, type JsonObject, scalarText } from '../data/json.ts';
import { stringifyJson } from '../data/json-text.ts';
import { shellWord } from '../data/shell-word.ts';
import type { Endpoint, Field, InputLocation } from './endpoint.ts';

const BLANKS: JsonObject = { integer: 1, number: 1, boolean: true, array: [], object: {} };
const SPECIAL_IN_QUOTES = /["$`\\]/g;

/** A command that calls the endpoint with its required fields. */
export function curlExample({ method, path, fields, body, workflow }: Endpoint): string {
  const needed = (place: InputLocation): Field[] => fields.filter((field) => field.place === place && field.required);
  const inPath = new Map(needed('path').map((field) => [`{${field.name}}`, inUrl(sampleText(field))]));
  const query = needed('query').map((field) => `${inUrl(field.name)}=${inUrl(sampleText(field))}`);
  const target = path.replace(/\{[^}]*\}/g, (name) => inPath.get(name) ?? name) + (query.length > 0 ? '?' : '');
  const json = stringifyJson(Object.fromEntries(needed('body').map((field) => [field.name, sample(field)])));
  const verb = method === 'GET' ? '' : method === 'HEAD' ? '--head ' : `-X ${method} `;
  return [
    `curl ${verb}"$BRIDGE_URL${(target + query.join('&')).replace(SPECIAL_IN_QUOTES, '\\$&')}"`,
    ...(workflow.plan.access === 'anonymous' ? [] : ['-H "Bridge-Key: $BRIDGE_KEY"']),
    ...needed('header').map((field) => `-H ${shellWord(`${field.name}: ${sampleText(field)}`)}`),
    ...(body === 'none' ? [] : ["-H 'Content-Type: application/json'", `-d ${shellWord(json)}`]),
  ].join(' \\\n  ');
}

function sample({ name, schema }: Field): Json {
  const [offered] = [schema.examples, schema.enum].flatMap((list) => (Array.isArray(list) ? list : []));
  const [type] = [schema.type].flat();
  return offered ?? schema.const ?? schema.minimum ?? BLANKS[`${type}`] ?? name.toUpperCase();
}

function sampleText(field: Field): string {
  return scalarText([sample(field)].flat()[0]) ?? field.name.toUpperCase();
}

/** In double quotes, an interactive shell would expand a `!`. */
function inUrl(text: string): string {
  return encodeURIComponent(text.toWellFormed()).replaceAll('!', '%21');
}
