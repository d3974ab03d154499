import { STATUS_CODES } from 'node:http';
import type { Body } from '../../data/files/bytes.ts';
import type { Json } from '../../data/json.ts';
import { stringifyJson } from '../../data/json-text.ts';
import type { Failure } from '../../failure/failure.ts';
import type { HeaderFields } from '../ports/upstream.ts';

/** What a run is given, whichever way it came. */
export interface RunRequest {
  method: string;
  /** Without the query. */
  path: string;
  /** The route's parameters, decoded. */
  params: Record<string, string>;
  /** As sent, without the `?`. */
  query: string;
  /** Without the bridge's own credentials. */
  headers: HeaderFields;
  body: Uint8Array;
}

export interface Reply {
  status: number;
  headers: HeaderFields;
  /** If it is streamed, read or `hold` it before the event loop next turns. */
  body: Body;
}

/** A request whose body is `input`, which makes its fields the run's `context`. */
export function jsonRequest(input: Json): RunRequest {
  const headers = { 'content-type': 'application/json' };
  return { method: 'POST', path: '/', params: {}, query: '', headers, body: Buffer.from(stringifyJson(input)) };
}

export function jsonReply(value: unknown, status = 200): Reply {
  return { status, headers: { 'content-type': 'application/json' }, body: stringifyJson(value) };
}

/** The RFC 9457 reply for a failure. */
export function problemReply(failure: Failure, members?: Record<string, unknown>): Reply {
  const { status, code, message: detail, facts } = failure;
  const { step, upstreamStatus, retryAfter } = facts;
  const headers: HeaderFields = { 'content-type': 'application/problem+json' };
  if (status === 503 || status === 429) headers['retry-after'] = String(Math.max(1, Math.ceil(retryAfter ?? 1)));
  const problem = {
    title: STATUS_CODES[status],
    status,
    code,
    detail,
    step,
    upstreamStatus,
    ...facts.members,
    ...members,
  };
  return { status, headers, body: stringifyJson(problem) };
}
