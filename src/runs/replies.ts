import { runContinues } from '../engine/journal/journal.ts';
import { jsonReply, problemReply, type Reply } from '../engine/message/messages.ts';

/** For a run that is stored, and that nobody waits for. */
export function acceptedReply(runId: string): Reply {
  const reply = located(jsonReply({ runId }, 202), runId);
  reply.headers['preference-applied'] = 'respond-async';
  return reply;
}

/** For a caller whose run goes on without it, or may have been stored. It must not ask for the work a second time. */
export function continuesReply(runId: string, written?: string[]): Reply {
  return located(problemReply(runContinues(), { runId, written }), runId);
}

/** For a caller whose run now waits for a signal. `own` is the `await` step's reply, if it has one. */
export function waitingReply(runId: string, own?: Reply): Reply {
  const reply = located(own ? { ...own, headers: {} } : jsonReply({ runId }, 202), runId);
  Object.assign(reply.headers, own?.headers);
  return reply;
}

export function replayed({ status, headers, body }: Reply): Reply {
  return { status, headers: { ...headers, 'idempotent-replayed': 'true' }, body };
}

function located(reply: Reply, runId: string): Reply {
  Object.assign(reply.headers, { location: `/api/runs/${runId}`, 'bridge-run-id': runId });
  return reply;
}
