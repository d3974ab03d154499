import { Ledger } from '../engine/journal/ledger.ts';
import { factsOf } from '../engine/journal/rows.ts';
import { problemReply } from '../engine/message/messages.ts';
import { tracedError } from '../engine/run/recorder.ts';
import type { RunTrace } from '../engine/trace.ts';
import type { Failure } from '../failure/failure.ts';
import type { Claim } from '../store/runs/run-store.ts';
import { NO_CHANGE } from './journalled-runs.ts';
import type { RunHistory } from './run-history.ts';
import { type EarlierAttempt, encodeResult, endingOf, failureOf } from './run-result.ts';

/** Ends a claimed run without running it. If it has written before, it is interrupted, since nothing can undo that. */
export async function endUnrun(
  claim: Claim,
  failure: Failure,
  history: RunHistory,
  earlierAttempts?: EarlierAttempt[],
): Promise<void> {
  const { id, workflow, version, caller, tenant, startedAt } = claim.run;
  const ledger = new Ledger(claim.takeJournal().map(factsOf));
  const { written, uncertain, unsettled } = ledger.account;
  const wrote = written !== undefined || uncertain !== undefined;
  const attention = wrote || failure.code === 'interrupted';
  const state = attention ? 'interrupted' : 'failed';
  const facts = { durationMs: 0, status: failure.status, error: tracedError(failure), written, uncertain };
  const trace: RunTrace = { id, workflow, version, caller, tenant, startedAt, state, attention, steps: [], ...facts };
  const sent = problemReply(failure, { runId: id, written, uncertain });
  sent.headers['bridge-run-id'] = id;
  history.log({ trace, failure });
  const result = encodeResult({ steps: [], sent, wrote, earlierAttempts, failure: failureOf({ failure }) });
  await claim.finish({ state, ending: endingOf({ trace, unsettled }), attention, wrote, result, journal: NO_CHANGE });
  await history.recount();
}
