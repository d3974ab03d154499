import { randomBytes } from 'node:crypto';
import { userInfo } from 'node:os';
import pg from 'pg';
import { expect, onTestFinished } from 'vitest';
import { afterFile } from './after-file.ts';
import { requires } from './requires.ts';

const { PGHOST = '127.0.0.1', PGPORT = '5432', PGPASSWORD = '', PGDATABASE = 'postgres' } = process.env;
const user = process.env.PGUSER ?? userInfo().username;

export function urlOf(database) {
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

/** Runs a statement about databases, which cannot be sent from inside them. */
export const administer = (text) => runSql(urlOf(PGDATABASE), text);

export const newDatabaseName = () => `api_bridge_test_${randomBytes(6).toString('hex')}`;

/** Gives the name of a new, empty database. */
export async function createDatabase() {
  const name = newDatabaseName();
  await administer(`create database ${name} template template0 encoding 'UTF8'`);
  return name;
}

export const dropDatabase = (name) => administer(`drop database ${name} with (force)`);

/** The URL of a new, empty database, dropped when the test ends. For a test of the schema; others take a `scratchStore`. */
export async function scratchDatabase() {
  const name = await createDatabase();
  onTestFinished(() => {
    // A drop waits for a checkpoint, which the next test need not do.
    const dropped = dropDatabase(name).catch((error) => error);
    afterFile(async () => expect(await dropped).toEqual([]));
  });
  return urlOf(name);
}
