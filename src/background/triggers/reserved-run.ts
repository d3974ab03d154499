import { encodeResult } from '../../runs/run-result.ts';
import type { JournalChange, RunOutcome, StoredRun } from '../../store/runs/run-store.ts';

/*
 * Nothing but a look in the store keeps a message with no id from getting two runs, and the broker may redeliver it
 * before its first run can be seen there. So that run is first only reserved: stored as ended, which no instance takes
 * up by itself. It starts once the broker has confirmed the delivery after that, since any redelivery will then find it.
 */

const NOT_STARTED = 'The run was reserved for a message with no id, and has not started. It sent nothing.';

export function reservation(journal: JournalChange): RunOutcome {
  const ending = { durationMs: 0, error: { code: 'cancelled', detail: NOT_STARTED } } as const;
  return { state: 'cancelled', ending, attention: false, wrote: false, result: encodeResult({ steps: [] }), journal };
}

export function isReserved({ ending }: StoredRun): boolean {
  return ending?.error?.detail === NOT_STARTED;
}
