import { ExactNumber } from '../../data/exact-number.ts';
import { bufferOf } from '../../data/files/bytes.ts';
import type { Json, JsonObject } from '../../data/json.ts';
import { Failure, type FailureFacts } from '../../failure/failure.ts';
import type { Payload, Repeat, Result } from './entries.ts';

/** What an effect asks for, in any pieces. The journal keeps only a digest of them. */
export type RequestParts = readonly (string | Uint8Array)[];

/** How an effect's result goes into the journal, and comes out again. */
export interface Recordable<T> {
  request?(): RequestParts;
  /** Undefined if the result cannot be recorded. A run that then needs it again is interrupted. */
  save(result: T): Payload | undefined;
  restore(payload: Payload): T | Promise<T>;
  /** What else a step keeps of an effect that failed, such as the response's headers. */
  saveFailed?(): Json;
  restoreFailed?(saved: Json): void;
}

export interface WriteTerms<T> extends Recordable<T> {
  readonly repeat: Repeat;
  /** An idempotency key that the author wrote. */
  readonly key?: string;
  /** It has waits of its own before it leaves, and passes the gate after them. Otherwise that is done for it. */
  readonly passesGate?: boolean;
  /** It is in the store's hands while it lasts, so a run can be handed over in the middle of it. */
  readonly isWait?: boolean;
}

/** For a result that is JSON or undefined. */
export function asJson<T>(request?: () => RequestParts): Recordable<T> {
  return {
    request,
    save: (result) => (isJson(result) ? { value: result === undefined ? [] : [result as Json] } : undefined),
    restore: ({ value }) => (value as Json[])[0] as T,
  };
}

export function saveFailure<T>(thrown: unknown, how: Recordable<T>): Pick<Result, 'failure' | 'payload'> {
  const { code, message: detail, facts } = Failure.from(thrown);
  const { harmless, upstreamStatus, step, retryAfter, members, body, reply } = facts;
  const kept = { step, retryAfter, members, body, reply: reply && { status: reply.status, headers: reply.headers } };
  const value = { facts: isJson(kept) ? kept : {}, more: how.saveFailed?.() ?? null } as JsonObject;
  return {
    failure: { code, detail, harmless, upstreamStatus },
    payload: { value, bytes: reply && bufferOf(reply.body) },
  };
}

export function restoreFailure<T>(
  { code, detail, ...known }: NonNullable<Result['failure']>,
  payload: Payload | undefined,
  how: Recordable<T>,
): Failure {
  const { facts = {}, more = null } = (payload?.value ?? {}) as { facts?: FailureFacts; more?: Json };
  if (more !== null) how.restoreFailed?.(more);
  return new Failure(code, detail, {
    ...facts,
    ...known,
    reply: facts.reply && { ...facts.reply, body: payload?.bytes ?? '' },
  });
}

const DEEPEST = 1100;

/** A plugin can give anything, and a date or a class would come back as something else. */
function isJson(value: unknown, depth = 0): boolean {
  if (typeof value === 'number') return Number.isFinite(value);
  if (typeof value !== 'object') return value === undefined || typeof value === 'string' || typeof value === 'boolean';
  if (value === null || value instanceof ExactNumber) return true;
  const prototype = Object.getPrototypeOf(value);
  const isPlain = Array.isArray(value) || prototype === Object.prototype || prototype === null;
  return isPlain && depth < DEEPEST && Object.values(value).every((member) => isJson(member, depth + 1));
}
