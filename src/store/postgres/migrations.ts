import { setTimeout as sleep } from 'node:timers/promises';
import type { Log } from '../../base/log.ts';
import { StartError } from '../../failure/start-error.ts';
import { BEATS_PER_LAPSE } from '../sql/instance.ts';
import type { Sql } from '../sql/sql.ts';
import { commitBatchFunction } from './commit-batch.ts';
import type { PostgresDatabase } from './database.ts';
import { schema1 } from './schema-1.ts';
import { schema2 } from './schema-2.ts';

/** The schema's version is the number of these that have run. Once released, one is never changed: add another. */
const migrations: readonly string[] = [schema1, schema2, commitBatchFunction];

/** Instances that start together take turns, and each finds the work of those before it done. */
export async function migrate(database: PostgresDatabase, lapseMs: number, log: Log): Promise<void> {
  const to = migrations.length;
  const from = await database.slowTransaction(async (sql) => {
    await sql.query(`select pg_advisory_xact_lock(hashtextextended('api_bridge.migrations', 0))`);
    const version = await schemaVersion(sql);
    if (version > migrations.length) {
      throw new StartError(
        `The database has schema version ${version}, from a newer API Bridge; this one knows ${migrations.length}. ` +
          'Run the newer version, or restore a backup from before the upgrade.',
      );
    }
    if (version > 0 && version < to) {
      log.info({ from: version, to }, "Upgrading the database's schema, once no older instance is using it");
      await awaitOlderInstances(sql, lapseMs);
    }
    for (const [index, migration] of migrations.entries()) {
      if (index < version) continue;
      await sql.query(migration);
      await sql.query('insert into api_bridge.migrations (version) values ($1)', [index + 1]);
    }
    return version;
  });
  if (from > 0 && from < to) log.info({ from, to }, "Upgraded the database's schema. Older releases cannot open it");
}

/** An older release cannot work with the new tables. One that was killed looks alive for a lapse, so this waits one out. */
async function awaitOlderInstances(sql: Sql, lapseMs: number): Promise<void> {
  for (let beats = 0; beats <= BEATS_PER_LAPSE + 1; beats++) {
    const alive = await sql.query(
      "select from api_bridge.instances where beat_at > clock_timestamp() - $1 * interval '1 ms'",
      [lapseMs],
    );
    if (alive.length === 0) return;
    await sleep(lapseMs / BEATS_PER_LAPSE);
  }
  throw new StartError(
    'An instance of an older API Bridge is still using the database, so its schema was not upgraded. ' +
      'Stop all older instances, and start this one again.',
  );
}

async function schemaVersion(sql: Sql): Promise<number> {
  // Looked up first, because "if not exists" needs the right to create even where there is nothing to do.
  const [found] = await sql.query<{ hasSchema: boolean; hasTable: boolean; encoding: string }>(
    `select exists (select from pg_namespace where nspname = 'api_bridge') as "hasSchema",
       exists (select from pg_tables where schemaname = 'api_bridge' and tablename = 'migrations') as "hasTable",
       current_setting('server_encoding') as encoding`,
  );
  if (found?.encoding !== 'UTF8' && found?.encoding !== 'SQL_ASCII') {
    throw new StartError(`The database's encoding is ${found?.encoding}, which cannot hold all text. Use a UTF8 one.`);
  }
  if (!found.hasSchema) await sql.query('create schema api_bridge');
  if (!found.hasTable) {
    await sql.query(
      'create table api_bridge.migrations (version integer primary key, applied_at timestamptz not null default now())',
    );
  }
  const [latest] = await sql.query<{ version: number | null }>(
    'select max(version) as version from api_bridge.migrations',
  );
  return latest?.version ?? 0;
}
