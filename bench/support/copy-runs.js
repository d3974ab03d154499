// Fills a store with waiting runs in seconds. Starting 100,000 through the API takes minutes on each store.
import { join } from 'node:path';
import sqlite from 'node-sqlite3-wasm';
import pg from 'pg';

async function open(url, folder) {
  if (url) {
    const client = new pg.Client({ connectionString: url, options: '-c search_path=api_bridge' });
    await client.connect();
    return { idType: 'uuid', query: async (text) => (await client.query(text)).rows, close: () => client.end() };
  }
  const database = new sqlite.Database(join(folder, 'bridge-data/store.sqlite'), { fileMustExist: true });
  // The library has no shared memory, without which only an exclusive connection can use a write-ahead log.
  database.exec('pragma locking_mode = exclusive; pragma cache_size = -200000');
  return { idType: 'text', query: (text) => database.all(text), close: () => database.close() };
}

/**
 * Adds `copies` of each run, with its journal and its place in line for a signal, under new ids and keys. The bridge
 * must have stopped. Resolves with the number of runs that are then waiting.
 */
export async function copyWaitingRuns({ config, folder }, copies) {
  const { idType, query, close } = await open(config.store, folder);
  // A random UUID has a 4 after its second hyphen. A copy has a "c" and its number there.
  const newId = (column) =>
    `cast(substr(cast(${column} as text), 1, 14) || 'c' || (100 + n) || substr(cast(${column} as text), 19) as ${idType})`;
  const changes = {
    runs: { id: newId('id') },
    journal: { run: newId('run') },
    waiters: { run: newId('run'), id: 'id || n', key: 'key || n' },
  };
  try {
    for (const [table, changed] of Object.entries(changes)) {
      const columns = Object.keys((await query(`select * from ${table} limit 1`))[0]);
      await query(
        `with recursive numbers (n) as (select 1 union all select n + 1 from numbers where n < ${copies})
         insert into ${table} (${columns}) select ${columns.map((name) => changed[name] ?? name)} from ${table}, numbers`,
      );
    }
    const [{ waiting }] = await query("select count(*) as waiting from runs where state = 'waiting'");
    return Number(waiting);
  } finally {
    await close();
  }
}
