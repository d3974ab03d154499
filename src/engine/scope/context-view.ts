import { canonicalText, getOwn, isJsonObject, type Json, type JsonObject, scalarText } from '../../data/json.ts';
import { stringifyJson } from '../../data/json-text.ts';
import { formatPath, type Path } from '../../document/finding.ts';
import { Failure } from '../../failure/failure.ts';
import type { InputSchema } from '../../values/input-schema.ts';
import { child } from '../../values/paths.ts';
import type { Scope } from '../../values/value.ts';
import type { RequestView } from './request-view.ts';
import { ListedView } from './views.ts';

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

/** What a workflow reads as `context`: the request's values by key, wherever they were sent. */
export class ContextView extends ListedView {
  readonly #request: RequestView;
  readonly #withHeaders: boolean;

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
    const { params, bodyIsText } = this.#request;
    const typed = bodyIsText ? {} : this.#bodyFields();
    const textKeys = Object.keys(values).filter((key) => Object.hasOwn(params, key) || !Object.hasOwn(typed, key));
    return schema.apply(values, new Set(textKeys));
  }

  protected keys(): Set<string> {
    const { params, query, headers } = this.#request;
    const keys = new Set([...Object.keys(params), ...Object.keys(this.#bodyFields()), ...Object.keys(query)]);
    if (!this.#withHeaders) return keys;
    // Passing `${context}` on must not pass on the caller's credential; it can still be read by name.
    const taken = new Set(['authorization', ...[...keys].map((key) => key.toLowerCase())]);
    for (const name of Object.keys(headers.toJson())) if (!taken.has(name)) keys.add(name);
    return keys;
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
    const [first, second] = [a, b].map((value) => stringifyJson([value].flat().map((item) => text(item) ?? item)));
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
  if (missing) throw new Failure('missing_input', `The request lacks ${missing.join(', ')}.`);
}
