import type { RunState } from '../../engine/trace.ts';
import { fromColumn, toColumn } from '../sql/sql.ts';
import type { DeliveryState, NewRun, RunEnding, RunOutcome, StoredRun } from './run-store.ts';

export const QUEUED_CHANNEL = 'api_bridge_run_queued';
export const CANCEL_CHANNEL = 'api_bridge_run_cancel';

export const ANNOUNCE_QUEUED = `api_bridge.notify('${QUEUED_CHANNEL}', lane)`;

/** Below zero, and so ahead of every new run. Among the runs that were put back, the oldest is first. */
const FRONT_OF_QUEUE = 'cast(started_at * 1000 as bigint) - 4000000000000000';
export const AS_PUT_BACK = `state = 'queued', lease = null, position = ${FRONT_OF_QUEUE}`;

/** SQLite uses a partial index only if the statement repeats its condition word for word. */
export const IS_NOT_COMPLETED = "state <> 'completed'";
export const IS_RUNNING = `state = 'running' and ${IS_NOT_COMPLETED}`;

const QUEUED = "from api_bridge.runs where state = 'queued'";
/**
 * At least the number of queued runs: the span of their positions, which spares counting them. With `max` and `min`,
 * PostgreSQL would read them all whenever its statistics predate the backlog.
 */
export const QUEUE_SPAN = `coalesce(
  (select position ${QUEUED} order by position desc limit 1) - (select position ${QUEUED} order by position limit 1) + 1,
  0)`;
export const QUEUE_LENGTH = `(select count(*) ${QUEUED})`;

export const RUN_COLUMNS = `id, workflow, version, caller, owner, lane, background, key, request, tenant,
  state, attempt, revision, started_at, attention, delivery, ending`;

export interface NewRunColumns {
  id: string;
  workflow: string;
  version: number;
  caller: string | null;
  owner: string;
  lane: string;
  background: boolean;
  key: string | null;
  request: string | null;
  tenant: string | null;
}

export interface EndingColumns {
  /** Of the error in `ending`, to search by. */
  code: string | null;
  ending: string;
}

export interface OutcomeColumns extends EndingColumns {
  state: RunState;
  attention: boolean;
  wrote: boolean;
  result: string;
}

export interface RunRow extends NewRunColumns {
  state: RunState;
  attempt: number;
  revision: number;
  started_at: number;
  attention: boolean;
  delivery: DeliveryState | null;
  ending: string | null;
}

export function toRun(row: RunRow): StoredRun {
  const { id, version, state, attempt, revision } = row;
  const run: StoredRun = {
    id,
    workflow: fromColumn(row.workflow),
    version,
    caller: row.caller && fromColumn(row.caller),
    owner: fromColumn(row.owner),
    lane: fromColumn(row.lane),
    background: Boolean(row.background),
    state,
    attempt,
    revision,
    startedAt: row.started_at,
    attention: Boolean(row.attention),
  };
  if (row.key !== null) run.key = fromColumn(row.key);
  if (row.request !== null) run.request = fromColumn(row.request);
  if (row.tenant !== null) run.tenant = fromColumn(row.tenant);
  if (row.ending !== null) run.ending = JSON.parse(row.ending);
  if (row.delivery !== null) run.delivery = row.delivery;
  return run;
}

export function newRunColumns(run: NewRun): NewRunColumns {
  return {
    id: run.id,
    workflow: toColumn(run.workflow),
    version: run.version,
    caller: run.caller && toColumn(run.caller),
    owner: toColumn(run.owner),
    lane: toColumn(run.lane),
    background: run.background,
    key: run.key === undefined ? null : toColumn(run.key),
    request: run.request === undefined ? null : toColumn(run.request),
    tenant: run.tenant === undefined ? null : toColumn(run.tenant),
  };
}

export function endingColumns(ending: RunEnding): EndingColumns {
  return { code: ending.error ? toColumn(ending.error.code) : null, ending: JSON.stringify(ending) };
}

export function outcomeColumns({ state, attention, wrote, result, ending }: RunOutcome): OutcomeColumns {
  return Object.assign(endingColumns(ending), { state, attention, wrote, result });
}
