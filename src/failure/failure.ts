import type { Body } from '../data/files/bytes.ts';
import { FileInJson } from '../data/files/file-value.ts';
import type { Json } from '../data/json.ts';
import { type FailureCode, failureCodes } from './codes.ts';

export interface FailureFacts {
  /** The step that failed. */
  step?: string;
  upstreamStatus?: number;
  /** For a 400: the request's values at fault, as paths such as `context.user.id`. */
  inputs?: readonly string[];
  /** Seconds after which trying again makes sense. */
  retryAfter?: number;
  /** The write that met this failure certainly had no effect. Without it, a failed write counts as uncertain. */
  harmless?: boolean;
  /** A socket that was kept alive closed before any answer, as when the upstream let it go at that very moment. */
  staleSocket?: boolean;
  /** It may well be over soon, so a step's `retry` covers it whatever its code. */
  passing?: boolean;
  /** A timeout that the caller chose, which says nothing about the upstream's health. */
  callersDeadline?: boolean;
  /** May hold values, so it is shown only to a workflow's author: in test runs and by the `run` command. */
  privateDetail?: string;
  /** Further members of the problem reply, such as `findings`. */
  members?: Record<string, unknown>;
  /** What a workflow reads as `error.body`. It is never sent to a caller. */
  body?: Json;
  /** Sent in place of the problem reply: a `status` step's response, or the last step's upstream error. */
  reply?: { status: number; headers: Record<string, string | string[] | undefined>; body: Body };
  /** The unexpected error behind an `internal_error`, for the log. */
  cause?: unknown;
}

/**
 * Any expected way for a request or a step to go wrong. The message reaches callers, logs and traces,
 * so it names paths, settings and limits, and never a value, an upstream's URL or a secret.
 */
export class Failure extends Error {
  readonly code: FailureCode;
  readonly facts: Readonly<FailureFacts>;

  constructor(code: FailureCode, detail: string, facts: FailureFacts = {}) {
    super(detail);
    this.name = 'Failure';
    this.code = code;
    this.facts = facts;
  }

  static from(error: unknown): Failure {
    if (error instanceof Failure) return error;
    // Whatever writes a value as JSON can meet a file in it, and does so before it sends anything.
    if (error instanceof FileInJson) return new Failure('unusable_value', `${error.message}.`, { harmless: true });
    return new Failure('internal_error', 'The bridge met an unexpected error; see its log.', { cause: error });
  }

  get status(): number {
    return failureCodes[this.code][0];
  }

  /** A copy with more facts: one failure, such as a timeout, can reach many steps. */
  with(facts: FailureFacts): Failure {
    return new Failure(this.code, this.message, { ...this.facts, ...facts });
  }
}
