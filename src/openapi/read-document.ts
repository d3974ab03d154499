import { createRequire } from 'node:module';
import { dirname, resolve } from 'node:path';
import type * as JsYaml from 'js-yaml';
import { getOwn, isJsonObject, type Json, scalarText } from '../data/json.ts';
import { readTextFile } from '../document/read-file.ts';
import { StartError } from '../failure/start-error.ts';
import { atPointer, unescapePercents } from '../shapes/from-schema.ts';
import { OpenApiDocument } from './document.ts';

/** With a scheme or a host, a reference would lead to the network. */
const LOCAL_FILE = /^(?![a-z][a-z\d+.-]+:|[/\\]{2}).*\.(?:json|ya?ml)$/i;

/** Reads an OpenAPI 3 document in JSON or YAML. Throws a StartError that names the file and the place. */
export function readOpenApi(path: string): OpenApiDocument {
  const root = parseFile(path);
  const refuse = (reason: string): StartError => new StartError(`${path}:1:1: ${reason}`);
  if (!isJsonObject(root)) throw refuse('An OpenAPI document must be an object.');
  if ('swagger' in root) throw refuse('This is a Swagger 2.0 document. Convert it to OpenAPI 3.0 or 3.1.');
  if (!/^3(?:\.|$)/.test(scalarText(root.openapi) ?? ''))
    throw refuse('This is not an OpenAPI 3.0 or 3.1 document: it has no "openapi" key with such a version.');
  if (!isJsonObject(root.paths ?? {})) throw refuse('"paths" must be an object.');
  const files = new Map<string, Json | undefined>([[resolve(path), root]]);
  return new OpenApiDocument(root, (reference) => {
    const [file = '', pointer = ''] = reference.split(/#(.*)/s);
    if (file === '') return atPointer(root, pointer);
    if (!LOCAL_FILE.test(file)) return undefined;
    const other = resolve(dirname(path), unescapePercents(file));
    if (!files.has(other)) files.set(other, readPart(other));
    return atPointer(files.get(other), pointer);
  });
}

/** Another file of the same document. What cannot be read of it is unknown. */
function readPart(path: string): Json | undefined {
  try {
    const part = parseFile(path);
    anchorReferences(part, path);
    return part;
  } catch (error) {
    if (error instanceof StartError) return undefined;
    throw error;
  }
}

/** Makes each reference in a file absolute, so that it means the same wherever it is followed from. */
function anchorReferences(root: Json, path: string): void {
  // A set, since YAML's aliases can make a circle.
  const parts = new Set([root]);
  for (const part of parts) {
    if (typeof part !== 'object' || part === null) continue;
    for (const child of Object.values(part)) if (typeof child === 'object') parts.add(child);
    const reference = isJsonObject(part) ? getOwn(part, '$ref') : undefined;
    if (typeof reference !== 'string') continue;
    const [file = '', pointer = ''] = reference.split(/#(.*)/s);
    if (file !== '' && !LOCAL_FILE.test(file)) continue;
    const target = file === '' ? path : resolve(dirname(path), unescapePercents(file));
    Object.assign(part, { $ref: `${target.replace(/[%#]/g, encodeURIComponent)}#${pointer}` });
  }
}

function parseFile(path: string): Json {
  const text = readTextFile(path);
  if (text.trim() === '') throw new StartError(`${path}:1:1: The file is empty.`);
  if (!/^\s*\{\s*"/.test(text)) return parseYaml(text, path);
  try {
    return JSON.parse(text);
  } catch (error) {
    const position = /at position (\d+)/.exec((error as SyntaxError).message)?.[1];
    // V8 does not give the place of every mistake. JSON is YAML too, and that parser does.
    if (position === undefined) return parseYaml(text, path);
    const lines = text.slice(0, Number(position)).split('\n');
    throw new StartError(`${path}:${lines.length}:${(lines.at(-1)?.length ?? 0) + 1}: The JSON has a syntax error.`);
  }
}

/** The `yaml` package, which keeps every position of a definition, is too slow for a document of megabytes. */
function parseYaml(text: string, path: string): Json {
  const { load, CORE_SCHEMA, mergeTag, YAMLException } = createRequire(import.meta.url)('js-yaml') as typeof JsYaml;
  try {
    const options = { schema: CORE_SCHEMA.withTags(mergeTag), json: true, maxDepth: 256, maxTotalMergeKeys: 1_000_000 };
    return load(text, options) as Json;
  } catch (error) {
    if (!(error instanceof YAMLException)) throw error;
    const { line = 0, column = 0 } = error.mark ?? {};
    throw new StartError(`${path}:${line + 1}:${column + 1}: The document cannot be parsed: ${error.reason}.`);
  }
}
