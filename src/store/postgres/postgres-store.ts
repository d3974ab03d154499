import { StartError } from '../../failure/start-error.ts';
import { SqlRuns } from '../runs/sql-runs.ts';
import { SqlSchedules } from '../schedules/sql-schedules.ts';
import { sealedState } from '../sealing/sealed-state.ts';
import { Vault } from '../sealing/vault.ts';
import { SqlSignals } from '../signals/sql-signals.ts';
import { LAPSE_MS } from '../sql/instance.ts';
import { SqlState } from '../sql/sql-state.ts';
import { SqlStateStore } from '../state/sql-state-store.ts';
import type { Store, StoreOptions } from '../store.ts';
import { SqlTasks } from '../tasks/sql-tasks.ts';
import { SqlTenants } from '../tenants/sql-tenants.ts';
import { PostgresTraces } from '../traces/postgres-traces.ts';
import { SqlTurns } from '../turns/sql-turns.ts';
import { openDatabase } from './database.ts';
import { PostgresDefinitions } from './postgres-definitions.ts';
import { PostgresInstance } from './postgres-instance.ts';

export async function openPostgresStore(
  url: string,
  { key, previousKey, config, log, lapseMs = LAPSE_MS }: StoreOptions,
): Promise<Store> {
  const database = await openDatabase(url, log, lapseMs);
  const vault = await Vault.open(database, { key, previousKey, log }, 'nowhere').catch(async (error) => {
    await database.close();
    throw error;
  });
  const state = new SqlState(database);
  const instance = new PostgresInstance(database, lapseMs, log);
  const runs = await SqlRuns.open(database, instance);
  const tasks = await SqlTasks.open(database, instance);
  const signals = await SqlSignals.open(database, instance);
  const tenants = await SqlTenants.open(database, instance, vault, lapseMs / 5);
  const turns = await SqlTurns.open(database, instance);
  await instance.start().catch(async (error) => {
    await database.close();
    throw new StartError(`The PostgreSQL store cannot be opened: ${error.message}`);
  });
  const definitions = new PostgresDefinitions(database);
  const traces = new PostgresTraces(database, config.traces.keep);
  return {
    isShared: true,
    definitions,
    state,
    tokens: sealedState(state, vault),
    tenants,
    workflowState: new SqlStateStore(database),
    schedules: new SqlSchedules(database),
    turns,
    traces,
    runs,
    tasks,
    signals,
    async close() {
      definitions.close();
      await Promise.allSettled([runs.close().then(() => instance.close()), traces.close()]);
      await database.close();
    },
  };
}
