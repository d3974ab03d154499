import type { Log } from '../../base/log.ts';
import { problemReply, type Reply } from '../../engine/message/messages.ts';
import { reportedFailure } from '../../service/reported-failure.ts';

export function failureReply(error: unknown, log: Log): Reply {
  const failure = reportedFailure(error, log);
  const reply = problemReply(failure);
  if (failure.code === 'unauthenticated') reply.headers['www-authenticate'] = 'Bearer';
  if (failure.code === 'method_not_allowed') reply.headers.allow = [failure.facts.members?.allow].flat().join(', ');
  return reply;
}
