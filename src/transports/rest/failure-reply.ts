import type { Log } from '../../base/log.ts';
import { problemReply, type Reply } from '../../engine/message/messages.ts';
import { Failure } from '../../failure/failure.ts';
import { stackFrames } from '../../failure/stack-frames.ts';

/** Whatever was thrown, as a Failure. One that nobody expected is logged. */
export function reportedFailure(error: unknown, log: Log): Failure {
  const failure = Failure.from(error);
  const { cause } = failure.facts;
  if (cause !== undefined) log.error({ stack: stackFrames(cause) }, 'A call failed unexpectedly');
  return failure;
}

export function failureReply(error: unknown, log: Log): Reply {
  const failure = reportedFailure(error, log);
  const reply = problemReply(failure);
  if (failure.code === 'unauthenticated') reply.headers['www-authenticate'] = 'Bearer';
  if (failure.code === 'method_not_allowed') reply.headers.allow = [failure.facts.members?.allow].flat().join(', ');
  return reply;
}
