import { stringifyWithFiles } from '../../data/files/files-in.ts';
import {
  canonicalText,
  getOwn,
  isJsonObject,
  type Json,
  type JsonObject,
  scalarText,
  setOwn,
} from '../../data/json.ts';
import { formatPath, type Path } from '../../document/finding.ts';
import { Failure } from '../../failure/failure.ts';
import type { InputSchema } from '../../values/input-schema.ts';
import { child } from '../../values/paths.ts';
import { type Scope, View } from '../../values/value.ts';
import type { RequestView } from './request-view.ts';

/** Headers that clients and proxies add by themselves. In `context` they would pose as a caller's `priority` or `date`. */
const AUTOMATIC_HEADER = new RegExp(
  `^(?:${[
    'accept(?:-.*)?|baggage|cache-control|connection|content-(?:type|length|encoding|language)|cookie|date|dnt|expect',
    'forwarded|from|host|if-.*|keep-alive|origin|postman-token|pragma|prefer|priority|proxy-.*|purpose|range|referer',
    'sec-.*|te|traceparent|tracestate|trailer|transfer-encoding|upgrade(?:-insecure-requests)?|user-agent|via',
    'x-forwarded-.*|x-real-ip',
  ].join('|')})$`,
  'i',
);

/** Whether `context` would show a header of this name. */
export function isInContext(header: string): boolean {
  return !AUTOMATIC_HEADER.test(header);
}

/** What a workflow reads as `context`: the request's values by key, wherever they were sent. */
export class ContextView extends View {
  readonly #request: RequestView;
  readonly #withHeaders: boolean;
  #merged: { body: Json; values: JsonObject } | undefined;

  constructor(request: RequestView, withHeaders: boolean) {
    super();
    this.#request = request;
    this.#withHeaders = withHeaders;
  }

  get(key: string): Json | undefined {
    const request = this.#request;
    const parameter = getOwn(request.params, key);
    if (parameter !== undefined) return parameter;
    const inBody = getOwn(this.#bodyFields(), key);
    const inQuery = getOwn(request.query, key);
    const header = this.#withHeaders ? request.headers.get(key) : undefined;
    const inHeader = header === undefined || AUTOMATIC_HEADER.test(key) ? undefined : header;
    if (differ(inBody, inQuery)) throw conflict(key, 'the body and the query');
    if (differ(inBody, inHeader)) throw conflict(key, 'the body and a header');
    if (differ(inQuery, inHeader)) throw conflict(key, 'the query and a header');
    return inBody === undefined ? (inQuery ?? inHeader) : inBody;
  }

  /** The merged values, converted, completed and validated by `schema`. */
  validated(schema: InputSchema): JsonObject {
    const values = this.toJson();
    const { params, query, bodyIsText } = this.#request;
    const typed = this.#bodyFields();
    const textKeys = bodyIsText
      ? Object.keys(values)
      : [...Object.keys(params), ...Object.keys(query).filter((key) => !Object.hasOwn(typed, key))];
    return schema.apply(values, new Set(textKeys));
  }

  toJson(): JsonObject {
    const { body } = this.#request;
    if (this.#merged?.body !== body) this.#merged = { body, values: this.#merge() };
    return this.#merged.values;
  }

  /** A body can have a million fields, so it is listed and copied only if the rest of the request makes that necessary. */
  #merge(): JsonObject {
    const { params, query } = this.#request;
    const body = this.#bodyFields();
    const [paramKeys, queryKeys, headers] = [Object.keys(params), Object.keys(query), this.#ownHeaderNames()];
    if (paramKeys.length + queryKeys.length + headers.size === 0) return body;
    const bodyKeys = Object.keys(body);
    // Passing `${context}` on must not pass on the caller's credential; it can still be read by name.
    const headersToAdd = new Set([...headers].filter((name) => name !== 'authorization'));
    for (const key of headers.size === 0 ? [] : [...paramKeys, ...queryKeys].concat(bodyKeys)) {
      const name = key.toLowerCase();
      if (!headers.has(name)) continue;
      // Reading it throws if the header disagrees.
      this.get(key);
      headersToAdd.delete(name);
    }
    if (paramKeys.length + queryKeys.length + headersToAdd.size === 0) return body;
    const values: JsonObject = {};
    for (const key of paramKeys) setOwn(values, key, null);
    for (const key of bodyKeys) setOwn(values, key, body[key] as Json);
    for (const key of [...paramKeys, ...queryKeys, ...headersToAdd]) setOwn(values, key, this.get(key) as Json);
    return values;
  }

  /** The names, in lower case, of the headers that the caller set on purpose. */
  #ownHeaderNames(): Set<string> {
    const names = this.#withHeaders ? Object.keys(this.#request.headers.toJson()) : [];
    return new Set(names.filter((name) => !AUTOMATIC_HEADER.test(name)));
  }

  #bodyFields(): JsonObject {
    const { body } = this.#request;
    return isJsonObject(body) ? body : NO_FIELDS;
  }
}

const NO_FIELDS: JsonObject = {};

/** A query can hold only text, so `1` in the body agrees with `"1"` there. */
function differ(a: Json | undefined, b: Json | undefined): boolean {
  if (a === undefined || b === undefined) return false;
  const agreeAs = (text: typeof canonicalText): boolean => {
    const [first, second] = [a, b].map((value) => stringifyWithFiles([value].flat().map((item) => text(item) ?? item)));
    return first === second;
  };
  return !agreeAs(scalarText) && !agreeAs(canonicalText);
}

function conflict(key: string, places: string): Failure {
  return new Failure('conflicting_input', `${formatPath(['context', key])} has different values in ${places}.`);
}

/** Throws a 400 that names every one of `paths` that leads nowhere. */
export function requireInputs(paths: readonly Path[], scope: Scope): void {
  let missing: string[] | undefined;
  for (const path of paths) {
    let value = scope.read(path[0] as string);
    for (let depth = 1; depth < path.length && value !== undefined; depth++)
      value = child(value, path[depth] as string | number);
    if (value === undefined) missing = [...(missing ?? []), formatPath(path)];
  }
  if (missing) throw new Failure('missing_input', `The request lacks ${missing.join(', ')}.`, { inputs: missing });
}
