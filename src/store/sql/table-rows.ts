import type { Sql } from './sql.ts';

/** The tables that hold a store's data in both databases, with the same columns. */
export const SHARED_TABLES = [
  'state',
  'runs',
  'journal',
  'tasks',
  'signals',
  'waiters',
  'state_entries',
  'state_changes',
  'schedules',
  'tenants',
  'key_check',
  'turns',
] as const;
export type SharedTable = (typeof SHARED_TABLES)[number];

/** A row on its way from one store to another, by column. */
export type TableRow = [table: SharedTable, columns: Record<string, unknown>];

/** Counts the rows that were new. One that is already there is kept: it may be a newer refresh token. */
export async function insertRows(sql: Sql, rows: AsyncIterable<TableRow>): Promise<Record<SharedTable, number>> {
  const added = Object.fromEntries(SHARED_TABLES.map((table) => [table, 0])) as Record<SharedTable, number>;
  for await (const [table, columns] of rows) {
    const names = Object.keys(columns);
    const inserted = await sql.query(
      `insert into api_bridge.${table} (${names.join(', ')}) values (${names.map((_, at) => `$${at + 1}`).join(', ')})
       on conflict do nothing returning 1`,
      Object.values(columns),
    );
    added[table] += inserted.length;
  }
  return added;
}
