import { type Json, type JsonObject, scalarText } from '../data/json.ts';
import { stringifyJson } from '../data/json-text.ts';
import { shellWord } from '../data/shell-word.ts';
import { type Endpoint, type InputLocation, isUpload } from './endpoint.ts';
import { sampleInput } from './sample-input.ts';

const SPECIAL_IN_QUOTES = /["$`\\]/g;

/** A command that calls the endpoint with its required fields. */
export function curlExample(endpoint: Endpoint, origin: string): string {
  const { method, path, body, workflow } = endpoint;
  const input = sampleInput(endpoint);
  const inPlace = (place: InputLocation): [string, Json][] => Object.entries(input[place]);
  const inPath = new Map(inPlace('path').map(([name, value]) => [`{${name}}`, inUrl(textOf(value))]));
  const query = inPlace('query').flatMap(([name, value]) =>
    [value].flat().map((item) => `${inUrl(name)}=${inUrl(textOf(item))}`),
  );
  const target = path.replace(/\{[^}]*\}/g, (name) => inPath.get(name) ?? name) + (query.length > 0 ? '?' : '');
  const verb = method === 'GET' ? '' : method === 'HEAD' ? '--head ' : `-X ${method} `;
  const signatures = signatureHeaders(endpoint);
  return [
    `curl ${verb}"${inQuotes(origin + target + query.join('&'))}"`,
    ...(workflow.plan.access === 'anonymous' ? [] : ['-H "Bridge-Key: $BRIDGE_KEY"']),
    ...inPlace('header')
      .filter(([name]) => !signatures.some((header) => header.name === name))
      .map(([name, value]) => `-H ${shellWord(`${name}: ${textOf(value)}`)}`),
    ...signatures.map(({ name, variable }) => `-H "${inQuotes(name)}: $${variable}"`),
    ...(body === 'none' ? [] : bodyOptions(endpoint, input.body)),
  ].join(' \\\n  ');
}

function bodyOptions({ fields }: Endpoint, sample: JsonObject): string[] {
  const uploads = fields.filter(isUpload).map(({ name }) => name);
  if (uploads.length === 0) return ["-H 'Content-Type: application/json'", `-d ${shellWord(stringifyJson(sample))}`];
  const others = Object.entries(sample).filter(([name]) => !uploads.includes(name));
  return [
    ...others.flatMap(([name, value]) => [value].flat().map((item) => partOption(name, item))),
    ...uploads.map((name) => `-F ${shellWord(`${name}=@FILE`)}`),
  ];
}

function partOption(name: string, value: Json): string {
  const text = scalarText(value);
  if (text !== undefined) return `--form-string ${shellWord(`${name}=${text}`)}`;
  return `-F ${shellWord(`${name}=${JSON.stringify(stringifyJson(value))};type=application/json`)}`;
}

/** A workflow that reads the body's very bytes checks a signature, which no example can hold. */
export function signatureHeaders({ workflow, fields }: Endpoint): { name: string; variable: string }[] {
  return fields
    .filter(({ place }) => place === 'header' && workflow.plan.program.reads.raw)
    .map(({ name }) => ({ name, variable: name.toUpperCase().replace(/^(?=\d)|\W/g, '_') }));
}

function textOf(value: Json): string {
  return scalarText(value) ?? stringifyJson(value);
}

function inQuotes(text: string): string {
  return text.replace(SPECIAL_IN_QUOTES, '\\$&');
}

/** In double quotes, an interactive shell would expand a `!`. */
function inUrl(text: string): string {
  return encodeURIComponent(text.toWellFormed()).replaceAll('!', '%21');
}
