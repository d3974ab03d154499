import { SqlRuns } from '../runs/sql-runs.ts';
import { SqlSchedules } from '../schedules/sql-schedules.ts';
import { sealedState } from '../sealing/sealed-state.ts';
import { Vault } from '../sealing/vault.ts';
import { SqlSignals } from '../signals/sql-signals.ts';
import { LAPSE_MS } from '../sql/instance.ts';
import { SqlState } from '../sql/sql-state.ts';
import { SqliteDatabase } from '../sqlite/database.ts';
import { SoleInstance } from '../sqlite/sole-instance.ts';
import { SqlStateStore } from '../state/sql-state-store.ts';
import type { Store, StoreOptions } from '../store.ts';
import { SqlTasks } from '../tasks/sql-tasks.ts';
import { SqlTenants } from '../tenants/sql-tenants.ts';
import { RecentTraces } from '../traces/recent-traces.ts';
import { SqlTurns } from '../turns/sql-turns.ts';
import { refuseIfCopied } from './copied-mark.ts';
import { DiskRecords } from './disk-records.ts';
import { FileDefinitions } from './file-definitions.ts';
import { MemoryRecords } from './memory-records.ts';
import { databaseFile, upgradeFolder } from './upgrade-folder.ts';

/** Definitions as JSON files and the rest in SQLite: in a data folder, or with none in memory. */
export async function openFileStore({
  dataFolder,
  key,
  previousKey,
  config,
  log,
  lapseMs = LAPSE_MS,
}: StoreOptions): Promise<Store> {
  if (dataFolder !== undefined) refuseIfCopied(dataFolder);
  const folder = dataFolder === undefined ? undefined : await DiskRecords.open(dataFolder);
  const records = folder ?? new MemoryRecords();
  try {
    // A folder that is too new or damaged is refused before anything in it changes.
    await folder?.folderFormat();
    const definitions = await FileDefinitions.open(records);
    if (folder) await upgradeFolder(folder, log);
    const database = await SqliteDatabase.open(folder && databaseFile(folder), log);
    const vault = await Vault.open(database, { key, previousKey, log }, { dataFolder }).catch(async (error) => {
      await database.close();
      throw error;
    });
    const state = new SqlState(database);
    const instance = new SoleInstance(database, lapseMs);
    const runs = await SqlRuns.open(database, instance);
    const tasks = await SqlTasks.open(database, instance);
    const signals = await SqlSignals.open(database, instance);
    const tenants = await SqlTenants.open(database, instance, vault, 0);
    const turns = await SqlTurns.open(database, instance);
    await instance.start();
    return {
      isShared: false,
      definitions,
      state,
      tokens: sealedState(state, vault),
      tenants,
      workflowState: new SqlStateStore(database),
      schedules: new SqlSchedules(database),
      turns,
      traces: new RecentTraces(config.traces.keep),
      runs,
      tasks,
      signals,
      async close() {
        await runs.close();
        await instance.close();
        await database.close();
        await records.close();
      },
    };
  } catch (error) {
    await records.close();
    throw error;
  }
}
