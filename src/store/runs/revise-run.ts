import { type Dialect, NOW, type Sql, toColumn } from '../sql/sql.ts';
import { changeJournal } from './journal-rows.ts';
import { ANNOUNCE_QUEUED, endingColumns } from './run-rows.ts';
import type { RunRevision } from './run-store.ts';

/** Where a run that had ended is to be afterwards. `hasLease` is `Instance.sqlHasLease`. */
export type Destination =
  | { state: 'ended' | 'queued' }
  | { state: 'running'; lease: string; ticket: number; hasLease(parameter: string): string };

/** Changes a run that has ended, within a transaction. False if `revision` is no longer its own. */
export async function reviseRun(
  sql: Sql,
  dialect: Dialect,
  run: { id: string; revision: number },
  change: RunRevision,
  destination: Destination,
): Promise<boolean> {
  const values: unknown[] = [run.id, run.revision];
  const parameter = (value: unknown): string => `$${values.push(value)}`;
  const conditions = ['id = $1', 'revision = $2', 'ended_at is not null'];
  const assignments: Record<string, string> = { revision: 'revision + 1' };

  for (const [column, value] of Object.entries(columnsOf(change, destination))) {
    if (value !== undefined) assignments[column] = parameter(value);
  }
  if (change.attempt !== undefined) {
    const isSameAttempt = `attempt >= ${assignments.attempt}`;
    assignments.started_at = `case when ${isSameAttempt} then started_at else ${NOW} end`;
    assignments.has_begun = `has_begun and ${isSameAttempt}`;
  }
  if (destination.state === 'queued') assignments.position = 'api_bridge.next_position()';
  if (destination.state === 'running') {
    const lease = parameter(destination.lease);
    Object.assign(assignments, { lease, ticket: parameter(destination.ticket), has_begun: 'true' });
    conditions.push(destination.hasLease(lease));
  }

  const changed = await sql.query(
    `update api_bridge.runs set ${Object.entries(assignments).map(([column, value]) => `${column} = ${value}`)}
     where ${conditions.join(' and ')} returning ${destination.state === 'queued' ? ANNOUNCE_QUEUED : 'id'}`,
    values,
  );
  if (changed.length === 0) return false;
  if (change.journal) await changeJournal(sql, dialect, run.id, change.journal);
  return true;
}

/** Undefined leaves a column as it is. */
function columnsOf(change: RunRevision, { state }: Destination): Record<string, unknown> {
  const { attention, ending, result, request, version, attempt } = change;
  const input = change.journal === 'erase' ? null : change.input;
  const columns = { attention, result, input, request: request && toColumn(request), version, attempt };
  if (state === 'ended') return { ...columns, ...(ending && endingColumns(ending)) };
  return { ...columns, state, ended_at: null, ending: null, code: null, cancel_asked: false };
}
