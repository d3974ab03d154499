import type { Head, StoredVersion, VersionStamp } from '../definition-store.ts';
import { fromColumn, type Sql, toColumn } from '../sql/sql.ts';

export const DEFINITIONS_CHANNEL = 'api_bridge_definitions';

export interface StampRow {
  version: number;
  author: string | null;
  saved_at: Date;
}

export interface VersionRow extends StampRow {
  name: string;
  source: string;
  summary: string;
}

export function stampOf({ version, author, saved_at }: StampRow): VersionStamp {
  return { version, author: author && fromColumn(author), savedAt: saved_at.toISOString() };
}

export function versionOf(row: VersionRow): StoredVersion {
  return { ...stampOf(row), name: row.name, source: fromColumn(row.source), ...JSON.parse(row.summary) };
}

/** Held until the transaction ends, so revisions become visible in the order of their numbers. */
export async function lockDefinitions(sql: Sql): Promise<void> {
  await sql.query(`select pg_advisory_xact_lock(hashtextextended('api_bridge.definitions', 0))`);
}

export async function insertVersion(sql: Sql, stored: StoredVersion): Promise<void> {
  const { name, version, author, savedAt, source, access, description, route } = stored;
  await sql.query(
    'insert into api_bridge.versions (name, version, author, saved_at, source, summary) values ($1, $2, $3, $4, $5, $6)',
    [
      name,
      version,
      author && toColumn(author),
      savedAt,
      toColumn(source),
      JSON.stringify({ access, description, route }),
    ],
  );
}

/** Needs `lockDefinitions`. Gives the change's revision; all instances hear of it at the commit. */
export async function moveHead(sql: Sql, { name, version, state }: Head): Promise<number> {
  const [moved] = await sql.query<{ revision: string }>(
    `insert into api_bridge.heads (name, version, state, revision)
     select $1, $2, $3, coalesce(max(revision), 0) + 1 from api_bridge.heads
     on conflict (name) do update set version = excluded.version, state = excluded.state, revision = excluded.revision
     returning revision, pg_notify($4, '')`,
    [name, version, state, DEFINITIONS_CHANNEL],
  );
  return Number(moved?.revision);
}
