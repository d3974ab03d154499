import type { RunResult } from '../../engine/run-options.ts';
import type { FailureCode } from '../../failure/codes.ts';
import type { Failure } from '../../failure/failure.ts';
import type { EndedRun } from '../../runs/ended-run.ts';

/** Why a message goes to the dead-letter queue. */
export interface MessageFailure {
  code: FailureCode;
  detail: string;
  step?: string;
  upstreamStatus?: number;
  /** Seconds after which trying again makes sense. */
  retryAfter?: number;
  written?: string[];
  uncertain?: string[];
  /** A write succeeded or is uncertain, even if it was then undone. */
  wrote: boolean;
  attempts: number;
  runId: string;
}

/** `postponed`: the message stays with the broker, since the bridge is stopping or the delivery is void. */
export type MessageEnd = 'completed' | 'postponed' | MessageFailure;

/** The message itself or the workflow is at fault, or someone stopped the run on purpose. */
const NOT_WORTH_REPEATING = new Set<FailureCode>([
  'missing_input',
  'invalid_input',
  'conflicting_input',
  'bad_child_input',
  'malformed_body',
  'unsupported_format',
  'forbidden',
  'cancelled',
  'interrupted',
]);

export function isWorthRepeating({ wrote, code }: MessageFailure): boolean {
  return !wrote && !NOT_WORTH_REPEATING.has(code);
}

export function failedWith(
  { code, message, facts }: Failure,
  runId: string,
  attempts: number,
  result?: RunResult,
): MessageFailure {
  const { step, upstreamStatus, retryAfter, members } = facts;
  const detail = String(members?.detail ?? message);
  return { code, detail, step, upstreamStatus, retryAfter, wrote: result?.wrote ?? false, attempts, runId };
}

export function endOf({ run, result }: EndedRun): MessageEnd {
  if (run.state === 'completed') return 'completed';
  const { error = { code: 'cancelled', detail: 'The run was cancelled.' }, written, uncertain } = run.ending ?? {};
  const wrote = result.wrote === true || written !== undefined || uncertain !== undefined;
  return { ...error, ...result.failure, written, uncertain, wrote, attempts: run.attempt, runId: run.id };
}

/** For a dead letter that was moved back, and whose run cannot go on. */
export function refused(failure: MessageFailure, why: string): MessageFailure {
  return { ...failure, code: 'conflict', detail: why };
}
