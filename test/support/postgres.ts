import { randomBytes } from 'node:crypto';
import { userInfo } from 'node:os';
import pg from 'pg';
import { onTestFinished } from 'vitest';
import { afterFile } from './after-file.ts';
import { requires } from './requires.ts';

const { PGHOST = '127.0.0.1', PGPORT = '5432', PGPASSWORD = '', PGDATABASE = 'postgres' } = process.env;
const user = process.env.PGUSER ?? userInfo().username;

function urlOf(database) {
  const [name, password, host] = [user, PGPASSWORD, PGHOST].map(encodeURIComponent);
  return `postgres://${name}:${password}@${host}:${PGPORT}/${database}`;
}

/** Runs one statement on a connection of its own, and gives the rows. */
export async function runSql(url, text, values) {
  const client = new pg.Client({ connectionString: url, connectionTimeoutMillis: 10_000 });
  await client.connect();
  try {
    return (await client.query(text, values)).rows;
  } finally {
    await client.end();
  }
}

/** For `describe.runIf`. */
export const hasPostgres = requires(
  await runSql(urlOf(PGDATABASE), 'select 1').catch(() => false),
  `PostgreSQL on ${PGHOST}:${PGPORT}, where ${user} may create databases (or set PGHOST, PGPORT, PGUSER and PGPASSWORD)`,
);

const newName = () => `api_bridge_test_${randomBytes(6).toString('hex')}`;
const administer = (text) => runSql(urlOf(PGDATABASE), text);

/** The names of databases that tests of this file are done with. Emptying one costs far less than making one. */
const spare = [];

/** The URL of an empty database, which is the test's alone until it ends. */
export async function scratchDatabase() {
  const name = spare.pop() ?? (await createDatabase());
  onTestFinished(async () => {
    spare.push(await recycle(name));
    afterFile(() => Promise.all(spare.splice(0).map((left) => administer(`drop database ${left} with (force)`))));
  });
  return urlOf(name);
}

async function createDatabase() {
  const name = newName();
  await administer(`create database ${name} template template0 encoding 'UTF8'`);
  return name;
}

/** Gives the database a new name, so that no client of the last test can come back to it, and empties it. */
async function recycle(name) {
  const next = newName();
  const evictAndRename = `
    select pg_terminate_backend(pid) from pg_stat_activity where datname = '${name}' and usename = current_user;
    alter database ${name} rename to ${next}`;
  // A client that was just connecting escapes the first try.
  await administer(evictAndRename).catch(() => administer(evictAndRename));
  await runSql(urlOf(next), 'drop schema if exists api_bridge cascade');
  return next;
}
