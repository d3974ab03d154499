import type { AddedRun, Batch, BatchChanges, Packed, Span, Unapplied } from '../runs/batch.ts';
import {
  ANNOUNCE_QUEUED,
  AS_PUT_BACK,
  type NewRunColumns,
  type OutcomeColumns,
  QUEUE_LENGTH,
  QUEUE_SPAN,
} from '../runs/run-rows.ts';

export interface Statements {
  rows<Row>(text: string, values?: unknown[]): Row[];
  /** Gives the number of rows changed. */
  run(text: string, values: unknown[]): number;
}

/** Takes the bytes of a `Span`. */
const TEXT = 'cast(? as text)';
const NEW_RUN = 'id, workflow, version, caller, owner, lane, background, key, request, tenant';
const NEW_RUN_VALUES = '?, ?, ?, ?, ?, ?, ?, ?, ?, ?';
const KEPT = `${NEW_RUN}, state, attention, wrote, code, ending, result, started_at, ended_at`;

const BEGIN = `insert into runs (${NEW_RUN}, state, started_at, lease, delivery, delivery_lease, input)
  values (${NEW_RUN_VALUES}, 'running', ?, ?, ?, ?, ${TEXT}) on conflict do nothing`;
const DROP = 'delete from journal where run = ? and position = ?';
const WRITE = 'insert into journal (run, position, data) values (?, ?, ?)';
const FINISH = `update runs set
    state = ?, attention = ?, wrote = wrote or ?, code = ?, ending = ?, result = ${TEXT},
    input = case when not ? then input end, ended_at = now_ms(), revision = revision + 1, lease = null
  where id = ? and lease is not null`;
const ERASE = 'delete from journal where run = ?';
const RELEASE = `update runs set ${AS_PUT_BACK} where id = ? and lease is not null returning ${ANNOUNCE_QUEUED}`;
/** A run that someone has just asked to cancel is due at once. */
const PUT_AWAY = `update runs set state = 'waiting', lease = null,
    due_at = case when cancel_asked then 1 else ? end, result = ${TEXT}
  where id = ? and lease is not null`;
const ADD = `insert into runs (${NEW_RUN}, state, position, has_begun, started_at, input)
  values (${NEW_RUN_VALUES}, 'queued', next_position(), false, now_ms(), ${TEXT})
  on conflict do nothing returning ${ANNOUNCE_QUEUED}`;
const KEEP = `insert into runs (${KEPT}, revision) values (${NEW_RUN_VALUES}, ?, ?, ?, ?, ?, ${TEXT}, ?, now_ms(), 1)
  on conflict (id) do update set (${KEPT}) = (${KEPT.replace(/\w+/g, 'excluded.$&')}), revision = revision + 1
  where ended_at is not null and input is null`;
const END_DELIVERY = `update runs set delivery = $1, delivery_lease = null
  where id = $2 and delivery is not null and ($1 = 'settled' or delivery_lease = $3)`;

/** Applies a batch, within a transaction. postgres/commit-batch.ts does the same for PostgreSQL. */
export function applyBatch(sql: Statements, lease: string, batch: Batch): Unapplied {
  const changes: BatchChanges = JSON.parse(batch.changes);
  const unapplied: Unapplied = { exists: [], full: [] };
  const applies = (id: string): boolean => !unapplied.exists.includes(id);

  for (const run of changes.begun ?? []) {
    const delivery = run.holds_delivery ? ['held', lease] : [null, null];
    const inserted = sql.run(BEGIN, [
      ...newRunValues(run),
      run.started_at,
      lease,
      ...delivery,
      bytesAt(run.input, batch),
    ]);
    if (inserted === 0) unapplied.exists.push(run.id);
  }
  for (const { id, position } of changes.dropped ?? []) if (applies(id)) sql.run(DROP, [id, position]);
  for (const { id, position, start, length } of changes.written ?? []) {
    if (applies(id)) sql.run(WRITE, [id, position, bytesAt([start, length], batch)]);
  }
  for (const run of changes.finished ?? []) {
    const hasEnded = applies(run.id) && sql.run(FINISH, [...outcomeValues(run, batch), run.erases, run.id]) > 0;
    if (hasEnded && run.erases) sql.run(ERASE, [run.id]);
  }
  for (const id of changes.released ?? []) if (applies(id)) sql.rows(RELEASE, [id]);
  for (const { id, due_at, result } of changes.putAway ?? [])
    if (applies(id)) sql.run(PUT_AWAY, [due_at, bytesAt(result, batch), id]);
  if (changes.added) queueRuns(sql, changes.added, batch, unapplied);
  for (const run of changes.kept ?? [])
    sql.run(KEEP, [...newRunValues(run), ...outcomeValues(run, batch), run.started_at]);
  for (const { id, state } of changes.deliveries ?? []) sql.run(END_DELIVERY, [state, id, lease]);
  return unapplied;
}

function queueRuns(sql: Statements, runs: Packed<AddedRun>[], batch: Batch, { exists, full }: Unapplied): void {
  const measure = (expression: string): number => Number(sql.rows<{ n: number }>(`select ${expression} as n`)[0]?.n);
  let queued = measure(QUEUE_SPAN);
  if (runs.some(({ most_queued }) => queued + runs.length > most_queued)) queued = measure(QUEUE_LENGTH);
  for (const run of runs) {
    if (queued >= run.most_queued) {
      const known = sql.rows('select 1 from runs where id = ? or key = ?', [run.id, run.key]);
      (known.length > 0 ? exists : full).push(run.id);
    } else if (sql.rows(ADD, [...newRunValues(run), bytesAt(run.input, batch)]).length > 0) queued++;
    else exists.push(run.id);
  }
}

function newRunValues(run: NewRunColumns): unknown[] {
  return [
    run.id,
    run.workflow,
    run.version,
    run.caller,
    run.owner,
    run.lane,
    run.background,
    run.key,
    run.request,
    run.tenant,
  ];
}

function outcomeValues(run: Omit<OutcomeColumns, 'result'> & { result: Span | null }, batch: Batch): unknown[] {
  return [run.state, run.attention, run.wrote, run.code, run.ending, run.result && bytesAt(run.result, batch)];
}

function bytesAt([start, length]: Span, { bytes }: Batch): Uint8Array {
  return bytes.subarray(start, start + length);
}
