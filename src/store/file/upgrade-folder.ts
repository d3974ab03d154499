import { existsSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { type Log, silentLog } from '../../base/log.ts';
import { Failure } from '../../failure/failure.ts';
import { StartError } from '../../failure/start-error.ts';
import { insertRows } from '../sql/table-rows.ts';
import { SqliteDatabase } from '../sqlite/database.ts';
import { type DiskRecords, FOLDER_FORMAT, MARKER } from './disk-records.ts';
import { renameDurably, syncFolder, UNFINISHED } from './durable-files.ts';
import { FORMAT_1_FOLDERS, format1Rows } from './format-1.ts';

export function databaseFile({ root }: DiskRecords): string {
  return join(root, 'store.sqlite');
}

/**
 * Brings a new folder, or one in format 1, to the current format. Writing the marker decides it: a kill before that
 * leaves format 1 whole, and after it the next start finishes the work.
 */
export async function upgradeFolder(records: DiskRecords, log: Log): Promise<void> {
  const file = databaseFile(records);
  const migrated = `${file}.migrated`;
  try {
    const format = await records.folderFormat();
    if (format !== FOLDER_FORMAT) {
      const hasOldRecords = FORMAT_1_FOLDERS.some((folder) => existsSync(join(records.root, folder)));
      const isOld = format !== undefined || hasOldRecords;
      if (existsSync(file) && isOld) {
        throw records.damaged(MARKER, `is older than ${file}`);
      }
      const fields = { folder: records.root, from: format ?? 1, to: FOLDER_FORMAT };
      if (isOld) log.info(fields, 'Upgrading the data folder');
      await removeDatabase(migrated);
      if (hasOldRecords) await migrateInto(migrated, records);
      await records.markFolder();
      if (isOld) log.info(fields, 'Upgraded the data folder. Older releases cannot open it');
    }
    if (!existsSync(migrated)) return;
    for (const folder of FORMAT_1_FOLDERS) await rm(join(records.root, folder), { recursive: true, force: true });
    await syncFolder(records.root);
    await renameDurably(migrated, file);
  } catch (error) {
    if (error instanceof StartError) throw error;
    const reason = (error instanceof Failure && error.facts.privateDetail) || (error as Error).message;
    throw new StartError(`The data folder ${records.root} cannot be brought to format ${FOLDER_FORMAT}: ${reason}`);
  }
}

async function migrateInto(file: string, records: DiskRecords): Promise<void> {
  const database = await SqliteDatabase.open(file, silentLog);
  try {
    await database.transaction((sql) => insertRows(sql, format1Rows(records)));
    // Closing would hide a failure to move the log into the file, and only the file is renamed.
    await database.query('pragma wal_checkpoint(truncate)');
    await database.close();
    await syncFolder(records.root);
  } catch (error) {
    await database.close();
    await removeDatabase(file);
    throw error;
  }
}

async function removeDatabase(file: string): Promise<void> {
  for (const name of [file, file + UNFINISHED]) {
    for (const suffix of ['-wal', '.lock', '']) await rm(name + suffix, { recursive: true, force: true });
  }
}
