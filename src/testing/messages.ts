import { isUtf8 } from 'node:buffer';
import { unescape as percentDecode } from 'node:querystring';
import { Router, routeFor } from '../base/router.ts';
import { DataError } from '../data/data-error.ts';
import { type Body, bufferOf } from '../data/files/bytes.ts';
import { isMultipart } from '../data/files/multipart-write.ts';
import { parseForm, parseQuery } from '../data/form.ts';
import { isJsonObject, type Json, type JsonObject, scalarText } from '../data/json.ts';
import { parseJson, stringifyJson } from '../data/json-text.ts';
import { charsetOf, formatOf } from '../data/media-type.ts';
import { decodeText } from '../data/text.ts';
import type { RunRequest } from '../engine/message/messages.ts';
import type { Route, Workflow } from '../engine/plan.ts';
import type { HeaderFields } from '../engine/ports/upstream.ts';
import { HeadersView } from '../engine/scope/headers-view.ts';
import { Failure } from '../failure/failure.ts';
import { readTestMultipart, writeTestMultipart } from './file-bodies.ts';
import type { TestRequest } from './test-format.ts';

export interface Message {
  headers: HeaderFields;
  body?: Body;
}

const MAX_NESTING = 256;
const BY_NAME = /^\/execute\/[^/]+$/;

/** A message as a test writes it: text goes as it is, and any other body as JSON, or as the multipart form that its type names. */
export function toMessage({ headers, body, base64 }: Pick<TestRequest, 'headers' | 'body' | 'base64'>): {
  headers: HeaderFields;
  body: Buffer;
} {
  if (base64 !== undefined) return { headers: { ...headers }, body: Buffer.from(base64, 'base64') };
  if (body === undefined || typeof body === 'string') return { headers: { ...headers }, body: Buffer.from(body ?? '') };
  const declared = headers['content-type']?.toString();
  if (isMultipart(declared) && isJsonObject(body)) {
    const written = writeTestMultipart(body, declared);
    return { headers: { ...headers, 'content-type': written.contentType }, body: written.body };
  }
  return { headers: { 'content-type': 'application/json', ...headers }, body: Buffer.from(stringifyJson(body)) };
}

/** The data in a JSON, form or multipart body, the text of any other, and null if there is none. */
export function bodyValue({ headers, body }: Message): Json {
  const text = messageText({ headers, body });
  if (text === '') return null;
  const contentType = String(headers['content-type']);
  const format = formatOf(contentType);
  return unlessMalformed(text, () => {
    if (isMultipart(contentType)) return readTestMultipart(body ?? '', contentType, MAX_NESTING);
    if (format === 'json') return parseJson(text, { keepSpelling: true });
    return format === 'form' ? parseForm(text, MAX_NESTING) : text;
  });
}

/** A body in the form of the one expected: expected text is held against the body's own text, unless that is a JSON string. */
export function bodyLike(expected: Json, message: Message): Json {
  const value = bodyValue(message);
  return typeof expected === 'string' && typeof value !== 'string' ? messageText(message) : value;
}

/** A form holds only text, so a number or a boolean that is expected in one stands for its text, as in a query. */
export function asSentIn({ headers }: Message, expected: Json): Json {
  return formatOf(String(headers['content-type'])) === 'form' ? withText(expected) : expected;
}

function withText(value: Json): Json {
  if (Array.isArray(value)) return value.map(withText);
  if (!isJsonObject(value)) return scalarText(value) ?? value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, withText(item)]));
}

export function bodyInBase64({ body = '' }: Message): string {
  return bufferOf(body).toString('base64');
}

/** A body as a test would expect it: under `base64` if it is not text, and otherwise under `body`. */
export function expectedBody(message: Message): { body: Json } | { base64: string } {
  const body = bodyValue(message);
  return typeof body === 'string' && !isUtf8(bufferOf(message.body ?? ''))
    ? { base64: bodyInBase64(message) }
    : { body };
}

/** In the charset that its Content-Type names, as XML may have one other than UTF-8. */
function messageText({ headers, body }: Message): string {
  const contentType = headers['content-type']?.toString();
  if (!(body instanceof Uint8Array) || charsetOf(contentType) === undefined) return bodyText(body);
  return String(unlessMalformed(bodyText(body), () => decodeText(body, contentType)));
}

export function bodyText(body: Message['body']): string {
  return typeof body === 'string' ? body : new TextDecoder().decode(body && bufferOf(body));
}

export function headerValues(headers: HeaderFields): JsonObject {
  return new HeadersView(headers).toJson();
}

export function splitQuery(url: string): [beforeQuery: string, query: string | undefined] {
  const mark = url.indexOf('?');
  return mark === -1 ? [url, undefined] : [url.slice(0, mark), url.slice(mark + 1)];
}

export function queryValue(query: string): Json {
  return unlessMalformed(query, () => parseQuery(query));
}

/** Why a server would not hand this request to the workflow, if it would not. */
export function addressProblem({ method, path }: TestRequest, { name, plan: { route } }: Workflow): string | undefined {
  if (path === undefined) return undefined;
  const [given] = splitQuery(path);
  if (BY_NAME.test(given) || (route && takes(route, method ?? route.method, given))) return undefined;
  const addresses = `${route ? `${route.method} ${route.path} and ` : ''}/execute/${name}`;
  return `This request would not reach the workflow, which is at ${addresses}.`;
}

function takes(route: Route, method: string, path: string): boolean {
  const router = new Router<Route>({ decodesLiterals: true });
  router.add(route);
  return routeFor(router.find(path) ?? [], method) !== undefined;
}

/** The request that a caller would send, at the workflow's route if it has one. Throws a 400 for an `addressProblem`. */
export function toRunRequest(request: TestRequest, workflow: Workflow): RunRequest {
  const problem = addressProblem(request, workflow);
  if (problem) throw new Failure('bad_request', problem);
  const {
    name,
    plan: { route },
  } = workflow;
  const [givenPath, givenQuery] = request.path === undefined ? [] : splitQuery(request.path);
  const routePath = givenPath === undefined || BY_NAME.test(givenPath) ? undefined : givenPath;
  const params = { ...request.params };
  const segments = route?.segments.map((segment, position) => {
    if ('literal' in segment) return segment.literal;
    const inPath = routePath?.split('/')[position + 1];
    if (inPath) params[segment.parameter] ??= percentDecode(inPath);
    return encodeURIComponent(params[segment.parameter] ?? '');
  });
  const pairs = Object.entries(request.query).flatMap(([key, value]) => [value].flat().map((item) => [key, item]));
  return {
    method: request.method ?? route?.method ?? 'POST',
    path: givenPath ?? (segments ? `/${segments.join('/')}` : `/execute/${name}`),
    params,
    query: [givenQuery, new URLSearchParams(pairs as [string, string][]).toString()].filter(Boolean).join('&'),
    ...toMessage(request),
  };
}

function unlessMalformed(text: string, parse: () => Json): Json {
  try {
    return parse();
  } catch (error) {
    if (error instanceof DataError) return text;
    throw error;
  }
}
