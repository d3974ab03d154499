import { randomUUID } from 'node:crypto';
import { onTestFinished } from 'vitest';
import { silentLog } from '../../src/base/log.ts';
import { DiskRecords } from '../../src/store/file/disk-records.ts';
import { openDatabase } from '../../src/store/postgres/database.ts';
import { openPostgresBackground } from '../../src/store/postgres/postgres-background.ts';
import { FileRuns } from '../../src/store/runs/file-runs.ts';
import { RunRecords } from '../../src/store/runs/run-records.ts';
import { MemoryTasks } from '../../src/store/tasks/memory-tasks.ts';
import { hasPostgres, scratchDatabase } from '../support/postgres.ts';
import { scratchFolder } from '../support/scratch.ts';

export const newRun = (fields) => ({
  id: randomUUID(),
  workflow: 'w',
  version: 1,
  caller: 'web',
  owner: 'key:web',
  lane: 'a',
  ...fields,
});

export const outcome = (state) => ({
  state,
  ending: { durationMs: 5, status: 200 },
  result: `"${state}"`,
  input: state === 'failed' ? '"for a rerun"' : undefined,
});

/** `close`, to be done once: by the test, or when it ends. */
function closer(close) {
  const pending = [close];
  const closeOnce = () => pending.pop()?.();
  onTestFinished(closeOnce);
  return closeOnce;
}

export async function openFiles(folder = scratchFolder()) {
  const records = await DiskRecords.open(folder);
  const close = closer(() => records.close());
  const inputOf = async (id) => (await new RunRecords(records).read(id)).input;
  return { runs: await FileRuns.open(records), tasks: new MemoryTasks(), records, inputOf, close };
}

/** `around` may stand between the stores and their database, to make it misbehave. */
export async function openPostgres(url, { lapseMs, around = (query) => query } = {}) {
  const database = await openDatabase(url, silentLog);
  const query = around((text, values) => database.query(text, values));
  const stores = await openPostgresBackground({ query, listen: (...args) => database.listen(...args) }, lapseMs);
  const close = closer(async () => {
    await stores.runs.close();
    await database.close();
  });
  const inputOf = async (id) =>
    (await database.query('select input from api_bridge.background_runs where id = $1', [id]))[0].input ?? undefined;
  return { ...stores, database, inputOf, close };
}

/** Each `place` gives a function that opens the same new storage, as often as it is called. */
export const storeKinds = [
  {
    kind: 'files',
    async place() {
      const folder = scratchFolder();
      return () => openFiles(folder);
    },
  },
  {
    kind: 'PostgreSQL',
    async place() {
      const url = await scratchDatabase();
      return () => openPostgres(url);
    },
  },
].filter(({ kind }) => kind === 'files' || hasPostgres);
