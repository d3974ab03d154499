import { isUuid, type Sql, toColumn } from '../sql/sql.ts';
import { IS_NOT_COMPLETED, RUN_COLUMNS, type RunRow, toRun } from './run-rows.ts';
import type { RunFilter, StoredRun } from './run-store.ts';

/** The statement names only the filters that are set, so that the database can choose an index that fits them. */
export async function listRuns(sql: Sql, filter: RunFilter): Promise<StoredRun[]> {
  const { state, attention, since, until, after } = filter;
  const values: unknown[] = [filter.limit];
  const parameter = (value: unknown): string => `$${values.push(value)}`;
  const conditions = ['true'];
  for (const column of ['workflow', 'state', 'owner', 'caller', 'tenant', 'code'] as const) {
    const wanted = filter[column];
    if (wanted !== undefined) conditions.push(`${column} = ${parameter(toColumn(wanted))}`);
  }
  if (state !== undefined && state !== 'completed') conditions.push(IS_NOT_COMPLETED);
  if (attention !== undefined) conditions.push(attention ? 'attention' : 'not attention');
  if (since !== undefined) conditions.push(`started_at >= ${parameter(since)}`);
  if (until !== undefined) conditions.push(`started_at < ${parameter(until)}`);
  if (after) {
    const time = parameter(after.startedAt);
    const breaksTie = isUuid(after.id) ? `id < ${parameter(after.id)}` : 'false';
    conditions.push(`started_at <= ${time} and (started_at < ${time} or ${breaksTie})`);
  }
  const rows = await sql.query<RunRow>(
    `select ${RUN_COLUMNS} from api_bridge.runs where ${conditions.join(' and ')}
     order by started_at desc, id desc limit $1`,
    values,
  );
  return rows.map(toRun);
}
