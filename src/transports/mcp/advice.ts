import { bufferOf } from '../../data/files/bytes.ts';
import type { Reply } from '../../engine/message/messages.ts';

/** The members of a problem reply that tell what a failed run has left behind. */
interface Remains {
  code?: string;
  uncertain?: unknown;
  compensations?: unknown;
}

/** What an agent must know beside the body. Above all, when trying again would do the work twice. */
export function adviceOn(reply: Reply): string[] {
  const { status, headers } = reply;
  const { code, uncertain } = remainsOf(reply);
  const goesOn = code === 'run_continues' || (status === 202 && String(headers.location).startsWith('/api/runs/'));
  const doubts = headers['bridge-uncertain'] ?? (Array.isArray(uncertain) ? uncertain.join(', ') : undefined);
  return [
    headers['idempotent-replayed'] && 'This is the result of an earlier, equal call. Nothing was done a second time.',
    goesOn &&
      `The run ${headers['bridge-run-id']} goes on in the background. Do not call again, unless under the same idempotency key.`,
    headers['bridge-partial'] && `These optional steps failed, so the result is partial: ${headers['bridge-partial']}.`,
    headers['bridge-written'] &&
      `The writes of these steps stand: ${headers['bridge-written']}. A new call would make them again.`,
    doubts && `The writes of these steps may have been made: ${doubts}. Do not call again; a person must look.`,
    status >= 400 && code === undefined && `The reply's status is ${status}.`,
    status >= 400 && headers['retry-after'] && `Wait ${headers['retry-after']} s before another call.`,
  ].filter((note) => typeof note === 'string');
}

/** True if the run failed before it changed anything. */
export function changedNothing(reply: Reply): boolean {
  const { code, uncertain, compensations } = remainsOf(reply);
  return (
    reply.status >= 400 && code !== 'run_continues' && !(reply.headers['bridge-written'] || uncertain || compensations)
  );
}

function remainsOf({ headers, body }: Reply): Remains {
  if (headers['content-type'] !== 'application/problem+json') return {};
  try {
    return Object(JSON.parse(bufferOf(body).toString()));
  } catch {
    // A workflow may give that type to any text.
    return {};
  }
}
