import { z } from 'zod';
import type { Caller } from '../../access/caller.ts';
import { DataError } from '../../data/data-error.ts';
import type { Json } from '../../data/json.ts';
import { parseJson } from '../../data/json-text.ts';
import { decodeText } from '../../data/text.ts';
import { validate } from '../../document/validate.ts';
import { headerText } from '../../engine/message/header-text.ts';
import type { Reply } from '../../engine/message/messages.ts';
import { Failure } from '../../failure/failure.ts';
import type { HttpCall } from './http-call.ts';

export interface RouteCall extends HttpCall {
  caller: Caller;
  query: URLSearchParams;
}

/** One built-in call. It may throw a Failure, and leaves the check of roles to the service. */
export interface BuiltInRoute {
  /** A `GET` route also serves `HEAD`. */
  method: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  /** Such as `/api/runs/{id}`. Where two routes fit, a literal segment beats a parameter. */
  path: string;
  /** Credentials are not looked at, and the caller is anonymous. Any other route needs a known caller. */
  open?: boolean;
  /** For a page: where a browser that is not signed in is sent. */
  signInAt?: string;
  /** The UI's cookie does not count. */
  noSession?: boolean;
  /** Pages on the origins in `cors` may call it. */
  cors?: boolean;
  /** It takes the memory for parsing its body by itself. Any other route's body is counted as JSON. */
  countsBody?: boolean;
  /** Its path is not kept from workflows, and one that has it for a route is served instead. */
  yields?: boolean;
  /** `params` are the path's `{placeholders}`, in order and decoded. */
  handle(call: RouteCall, ...params: string[]): Reply | Promise<Reply>;
}

export const tenantQuery = z.strictObject({ tenant: z.string().optional() });

export function emptyReply(status = 204): Reply {
  return { status, headers: {}, body: '' };
}

export function redirectReply(location: string): Reply {
  return { status: 302, headers: { location }, body: '' };
}

export function textBody({ body, headers }: HttpCall): string {
  return asMalformedBody(() => decodeText(body, headerText(headers, 'content-type')));
}

/** The body as JSON with exact numbers, whatever its Content-Type. */
export function jsonBody(call: HttpCall, nesting?: number): Json {
  return asMalformedBody(() => parseJson(textBody(call), { nesting }));
}

/** `value` as `schema` gives it, or a 400 that names the field. */
export function checked<T>(schema: z.ZodType<T>, value: unknown): T {
  const result = validate(schema, value);
  if (result.mistakes.length === 0) return result.value as T;
  throw new Failure('bad_request', result.mistakes.map(({ message }) => message).join(' '));
}

export const noFields = z.strictObject({});

/** The query as `schema` gives it. An empty parameter counts as absent, but for `tenant`, where that would reach others' data. */
export function checkedQuery<T>(schema: z.ZodType<T>, { query }: RouteCall): T {
  return checked(schema, Object.fromEntries([...query].filter(([name, value]) => value !== '' || name === 'tenant')));
}

function asMalformedBody<T>(read: () => T): T {
  try {
    return read();
  } catch (error) {
    if (!(error instanceof DataError)) throw error;
    throw new Failure('malformed_body', `The request body cannot be read: ${error.message}.`);
  }
}
