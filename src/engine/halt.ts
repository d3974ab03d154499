import { Failure } from '../failure/failure.ts';
import type { Answer } from './message/reply-template.ts';

/** Thrown by a step to end the run on purpose. Neither `catch` nor `optional` stops it. */
export class EarlyEnd {
  /** Undefined if the run is to complete. */
  readonly failure: Failure | undefined;
  /** Evaluated once the run has completed, so that an error in it undoes nothing. */
  readonly answer: (() => Answer) | undefined;

  constructor(failure: Failure | undefined, answer: (() => Answer) | undefined) {
    this.failure = failure;
    this.answer = answer;
  }
}

/** Whatever keeps the steps after it from running. */
export type Halt = Failure | EarlyEnd;

export function toHalt(thrown: unknown): Halt {
  return thrown instanceof EarlyEnd ? thrown : Failure.from(thrown);
}

export function failureOf(halt: Halt): Failure | undefined {
  return halt instanceof EarlyEnd ? halt.failure : halt;
}

const NEVER_HIDDEN = new Set([
  'expression_error',
  'condition_not_boolean',
  'script_error',
  'script_limit',
  'call_too_deep',
  'call_refused',
  'bad_child_input',
  'idempotency_key_reused',
  'internal_error',
  'run_continues',
]);

/** A mistake of the workflow's author or of its caller must show, not turn into a fallback. */
export function isRecoverable(halt: Halt): halt is Failure {
  return halt instanceof Failure && halt.status !== 400 && !NEVER_HIDDEN.has(halt.code);
}
