import type { Dialect, Sql } from '../sql/sql.ts';
import type { JournalChange, JournalRow } from './run-store.ts';

export function readJournal(sql: Sql, id: string): Promise<JournalRow[]> {
  // PostgreSQL's driver would give a bigint as text.
  return sql.query(
    'select cast(position as double precision) as position, data from api_bridge.journal where run = $1 order by 1',
    [id],
  );
}

/** For a run that has no claim. `sql` is a transaction that has changed the run's row, and so holds its lock. */
export async function changeJournal(
  sql: Sql,
  dialect: Dialect,
  id: string,
  change: JournalChange | 'erase',
): Promise<void> {
  if (change === 'erase') {
    await sql.query('delete from api_bridge.journal where run = $1', [id]);
    return;
  }
  if (change.drop.length > 0) {
    await sql.query(`delete from api_bridge.journal where run = $1 and ${dialect.isAmong('position', '$2')}`, [
      id,
      change.drop,
    ]);
  }
  for (const { position, data } of change.add) {
    await sql.query('insert into api_bridge.journal (run, position, data) values ($1, $2, $3)', [id, position, data]);
  }
}
