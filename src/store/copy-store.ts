import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Log } from '../base/log.ts';
import { StartError } from '../failure/start-error.ts';
import { DiskRecords, MARKER } from './file/disk-records.ts';
import { FileDefinitions } from './file/file-definitions.ts';
import { FileState } from './file/file-state.ts';
import { openDatabase } from './postgres/database.ts';
import { insertVersion, lockDefinitions, moveHead } from './postgres/definition-rows.ts';
import { addState } from './postgres/postgres-state.ts';
import type { Sql } from './postgres/sql.ts';
import { copyRuns } from './runs/copy-runs.ts';

export interface Copied {
  workflows: number;
  versions: number;
  values: number;
  runs: number;
}

/** Copies everything or nothing, from a folder that no server holds into a database that has no workflows yet. */
export async function copyStore(dataFolder: string, url: string, log: Log): Promise<Copied> {
  if (!existsSync(join(dataFolder, `${MARKER}.json`))) throw new StartError(`There is no store in ${dataFolder}.`);
  const records = await DiskRecords.open(dataFolder);
  try {
    const definitions = await FileDefinitions.open(records);
    const values = (await FileState.open(records)).entries();
    const database = await openDatabase(url, log);
    try {
      return await database.transaction(async (sql) => {
        // Reading a large folder can take longer than a transaction may otherwise wait.
        await sql.query('set local idle_in_transaction_session_timeout = 0');
        const copied = await copyDefinitions(definitions, sql);
        for (const { key, value, expiresAt } of values) await addState(sql, key, value, expiresAt);
        return { ...copied, values: values.length, runs: await copyRuns(records, sql) };
      });
    } finally {
      await database.close();
    }
  } finally {
    await records.close();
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
