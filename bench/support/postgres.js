import { randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { userInfo } from 'node:os';
import pg from 'pg';
import { cpuSeconds, stopAll } from './processes.js';

/** Gives `work` a function that makes a database and resolves with its URL. They are all dropped afterwards. */
export async function withDatabases(work) {
  // The driver takes the port and the password from PGPORT and PGPASSWORD, here and in the bridges.
  const { PGHOST: host = '127.0.0.1', PGUSER: user = userInfo().username } = process.env;
  const admin = new pg.Client({ host, user, database: 'postgres' });
  const made = [];
  await admin.connect();
  try {
    return await work(async () => {
      const name = `api_bridge_bench_${randomBytes(6).toString('hex')}`;
      await admin.query(`create database ${name}`);
      made.push(name);
      return `postgres://${encodeURIComponent(user)}@${encodeURIComponent(host)}/${name}`;
    });
  } finally {
    await stopAll();
    for (const name of made) await admin.query(`drop database ${name} with (force)`);
    await admin.end();
  }
}

/** CPU seconds so far of each PostgreSQL process that serves the database, by its id. */
async function cpuOfBackends(url) {
  const client = new pg.Client(url);
  await client.connect();
  const { rows } = await client
    .query('select pid from pg_stat_activity where datname = current_database() and pid <> pg_backend_pid()')
    .finally(() => client.end());
  const seconds = new Map();
  for (const { pid } of rows) {
    try {
      if (readFileSync(`/proc/${pid}/comm`, 'utf8').startsWith('postgres')) seconds.set(pid, cpuSeconds(pid));
    } catch {
      // It has just ended, or PostgreSQL is on another machine.
    }
  }
  return seconds;
}

/** Gives a function that tells how many seconds of CPU the database's connections have taken since this call. */
export async function watchDatabaseCpu(url) {
  const before = await cpuOfBackends(url);
  return async () =>
    [...(await cpuOfBackends(url))].reduce((total, [pid, seconds]) => total + seconds - (before.get(pid) ?? 0), 0);
}
