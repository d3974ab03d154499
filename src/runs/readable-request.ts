import { createHash, hash } from 'node:crypto';
import { DataError } from '../data/data-error.ts';
import { MultipartForm } from '../data/files/multipart-read.ts';
import { getOwn, setOwn } from '../data/json.ts';
import { stringifyJson } from '../data/json-text.ts';
import { mediaTypeOf } from '../data/media-type.ts';
import type { RunRequest } from '../engine/message/messages.ts';
import type { Plan } from '../engine/plan.ts';
import type { HeaderFields } from '../engine/ports/upstream.ts';
import { isInContext } from '../engine/scope/context-view.ts';
import type { RunFootprint } from './footprint.ts';
import type { Owner } from './run-input.ts';

/** What the engine itself reads of any request. */
const ENGINE_HEADERS = ['content-type', 'traceparent', 'tracestate'];
const FORM_DATA = 'multipart/form-data';
/** These change when the same caller renews its token. */
const TOKEN_CLAIMS = [
  'exp',
  'iat',
  'nbf',
  'jti',
  'auth_time',
  'nonce',
  'sid',
  'session_state',
  'at_hash',
  'uti',
  'aio',
  'rh',
];

/** The request without the headers that the workflow cannot read, which may be credentials that it has no use for. */
export function readableRequest(request: RunRequest, plan: Plan, footprint: RunFootprint): RunRequest {
  const headers: HeaderFields = {};
  for (const name in request.headers) {
    if (ENGINE_HEADERS.includes(name) || readsHeader(plan, footprint, name))
      setOwn(headers, name, request.headers[name]);
  }
  return { ...request, headers };
}

/**
 * Two digests with a dot between: one of what a request asks and who asks, and one of the headers that the workflow
 * reads. Requests are the same if both agree.
 */
export function requestDigest(request: RunRequest, caller: Owner, plan: Plan, footprint: RunFootprint): string {
  const claimsRead = footprint.claims;
  const { method, path, query, headers, body } = withoutBoundary(request);
  const isCounted = (name: string): boolean =>
    (claimsRead.all || claimsRead.named.includes(name)) && !TOKEN_CLAIMS.includes(name);
  const claims = Object.keys(caller.claims)
    .filter(isCounted)
    .sort()
    .map((name) => [name, caller.claims[name]]);
  const asked = createHash('sha256')
    .update(stringifyJson([method, path, query, claims]))
    .update(body)
    .digest('base64url');
  // A caller with claims came with a token, which stays among the headers, and which it may have renewed since.
  const isOwnToken = (name: string): boolean => name === 'authorization' && Object.keys(caller.claims).length > 0;
  const isIncidental = (name: string): boolean => isOwnToken(name) || name === 'traceparent' || name === 'tracestate';
  const read = Object.keys(headers)
    .filter((name) => readsHeader(plan, footprint, name) && !isIncidental(name))
    .sort();
  return `${asked}.${hash('sha256', JSON.stringify(read.map((name) => [name, getOwn(headers, name)])), 'base64url')}`;
}

/** A client picks a new boundary each time that it sends the same form. */
function withoutBoundary(request: RunRequest): RunRequest {
  const contentType = request.headers['content-type']?.toString();
  if (!contentType?.includes('=') || mediaTypeOf(contentType) !== FORM_DATA) return request;
  try {
    const body = Buffer.from(new MultipartForm(request.body, contentType).digest);
    return { ...request, headers: { ...request.headers, 'content-type': FORM_DATA, 'content-length': '' }, body };
  } catch (error) {
    if (error instanceof DataError) return request;
    throw error;
  }
}

export function differOnlyInHeaders(a: string, b: string | undefined): boolean {
  return a.split('.')[0] === b?.split('.')[0];
}

/** `name` is in lower case. */
export function readsHeader(
  { footprint: { headers, contextKeys }, inputSchema }: Plan,
  { forwarded }: RunFootprint,
  name: string,
): boolean {
  const isName = (written: string): boolean => written.toLowerCase() === name;
  if (headers.all || headers.named.some(isName) || forwarded.includes(name)) return true;
  if (inputSchema || !isInContext(name)) return false;
  return contextKeys.named.some(isName) || (contextKeys.all && name !== 'authorization');
}
