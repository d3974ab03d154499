import type { Log } from '../base/log.ts';
import { Failure } from '../failure/failure.ts';
import { stackFrames } from '../failure/stack-frames.ts';

/** Whatever was thrown, as a Failure. One that nobody expected is logged. */
export function reportedFailure(error: unknown, log: Log): Failure {
  const failure = Failure.from(error);
  const { cause } = failure.facts;
  if (cause !== undefined) log.error({ stack: stackFrames(cause) }, 'A call failed unexpectedly');
  return failure;
}
