import { DataError } from '../data/data-error.ts';
import type { Json } from '../data/json.ts';
import { parseJson, stringifyJson } from '../data/json-text.ts';
import { formatOf } from '../data/media-type.ts';
import { decodeText } from '../data/text.ts';
import type { Reply, RunRequest } from '../engine/message/messages.ts';
import type { RunCaller, RunOptions } from '../engine/run-options.ts';
import type { StepTrace } from '../engine/trace.ts';

/** A run's caller, as much of it as is stored. Runs that this one starts belong to the same `id`. */
export interface Owner extends RunCaller {
  readonly id: string;
}

/** All that a background run needs besides its workflow. */
export interface RunInput extends Pick<RunOptions, 'depth' | 'taskToDomain' | 'undone'> {
  request: RunRequest;
  caller: Owner;
}

export interface StoredReply {
  status: number;
  body: Json;
  /** Set where the body was not text. */
  encoding?: 'base64';
}

export interface StoredResult {
  steps: StepTrace[];
  reply: StoredReply;
}

/** The limits were applied when the data came in. */
const ANY_DEPTH = { nesting: Infinity };

export function encodeInput({ request, caller: { id, name, claims }, ...options }: RunInput): string {
  const { method, path, params, query, headers, body } = request;
  const stored = { method, path, params, query, headers, body: base64(body) };
  return stringifyJson({ request: stored, caller: { id, name, claims }, ...options });
}

export function decodeInput(text: string): RunInput {
  const job = parseJson(text, ANY_DEPTH) as unknown as RunInput & { request: { body: string } };
  return { ...job, request: { ...job.request, body: Buffer.from(job.request.body, 'base64') } };
}

export function encodeResult(steps: StepTrace[], reply: Reply): string {
  return stringifyJson({ steps, reply: storedReply(reply) } satisfies StoredResult);
}

export function decodeResult(text: string): StoredResult {
  return parseJson(text, { ...ANY_DEPTH, keepSpelling: true }) as unknown as StoredResult;
}

function storedReply({ status, headers, body }: Reply): StoredReply {
  if (body.length === 0) return { status, body: null };
  const contentType = headers['content-type']?.toString();
  const text = typeof body === 'string' ? body : ifReadable(() => decodeText(body, contentType));
  if (text === undefined) return { status, body: base64(body as Uint8Array), encoding: 'base64' };
  const isJson = formatOf(contentType) === 'json';
  const json = isJson ? ifReadable(() => parseJson(text, { nesting: 1000, keepSpelling: true })) : undefined;
  return { status, body: json === undefined ? text : json };
}

/** A reply may be an upstream's bytes, which no step has read. */
function ifReadable<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (error instanceof DataError) return undefined;
    throw error;
  }
}

function base64(bytes: Uint8Array): string {
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString('base64');
}
