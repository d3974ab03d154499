import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Log } from '../base/log.ts';
import { StartError } from '../failure/start-error.ts';
import { DiskRecords, FOLDER_FORMAT, MARKER } from './file/disk-records.ts';
import { FileDefinitions } from './file/file-definitions.ts';
import { format1Rows } from './file/format-1.ts';
import { databaseFile, upgradeFolder } from './file/upgrade-folder.ts';
import { openDatabase } from './postgres/database.ts';
import { insertVersion, lockDefinitions, moveHead } from './postgres/definition-rows.ts';
import { LAPSE_MS } from './sql/instance.ts';
import type { Sql } from './sql/sql.ts';
import { insertRows, SHARED_TABLES, type TableRow } from './sql/table-rows.ts';
import { SqliteDatabase } from './sqlite/database.ts';
import { SoleInstance } from './sqlite/sole-instance.ts';

export interface Copied {
  workflows: number;
  versions: number;
  values: number;
  runs: number;
  tasks: number;
}

/** Rows can be megabytes each. */
const ROWS_AT_ONCE = 16;

/**
 * Copies everything or nothing, from a folder that no server holds into a database that has no workflows yet. A folder
 * in format 1 stays so.
 */
export async function copyStore(dataFolder: string, url: string, log: Log): Promise<Copied> {
  if (!existsSync(join(dataFolder, `${MARKER}.json`))) throw new StartError(`There is no store in ${dataFolder}.`);
  const records = await DiskRecords.open(dataFolder);
  try {
    const rows = (await records.folderFormat()) === FOLDER_FORMAT ? sqliteRows(records, log) : format1Rows(records);
    const definitions = await FileDefinitions.open(records);
    const database = await openDatabase(url, log);
    try {
      return await database.slowTransaction(async (sql) => {
        const copied = await copyDefinitions(definitions, sql);
        const { state, state_entries, runs, tasks } = await insertRows(sql, rows);
        // Runs that are queued from now on go behind the copied ones.
        await sql.query(
          `select setval('api_bridge.run_positions', greatest(max(position), api_bridge.next_position()))
           from api_bridge.runs where state = 'queued'`,
        );
        return { ...copied, values: state + state_entries, runs, tasks };
      });
    } finally {
      await database.close();
    }
  } finally {
    await records.close();
  }
}

async function* sqliteRows(records: DiskRecords, log: Log): AsyncGenerator<TableRow> {
  // A kill may have cut an upgrade short.
  await upgradeFolder(records, log);
  const database = await SqliteDatabase.open(databaseFile(records), log);
  try {
    // Queues the runs that were cut off, which would otherwise wait for an instance that PostgreSQL never knew.
    await new SoleInstance(database, LAPSE_MS).beat();
    for (const table of SHARED_TABLES) {
      let page: { rowid: number }[] = [{ rowid: 0 }];
      while (page.length > 0) {
        page = await database.query(
          `select rowid as rowid, * from ${table} where rowid > $1 order by rowid limit ${ROWS_AT_ONCE}`,
          [page.at(-1)?.rowid],
        );
        for (const { rowid: _, ...columns } of page) yield [table, columns];
      }
    }
  } finally {
    await database.close();
  }
}

async function copyDefinitions(
  definitions: FileDefinitions,
  sql: Sql,
): Promise<Pick<Copied, 'workflows' | 'versions'>> {
  await lockDefinitions(sql);
  if ((await sql.query('select from api_bridge.heads limit 1')).length > 0) {
    throw new StartError('The database already has workflows, so nothing was copied. Copy into an empty one.');
  }
  const heads = definitions.heads();
  let versions = 0;
  for (const head of heads) {
    for (let version = 1; version <= head.version; version++) {
      const stored = await definitions.read(head.name, version);
      if (!stored) continue;
      await insertVersion(sql, stored);
      versions++;
    }
    await moveHead(sql, head);
  }
  return { workflows: heads.length, versions };
}
