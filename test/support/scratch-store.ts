import { onTestFinished } from 'vitest';
import { silentLog } from '../../src/base/log.ts';
import { openDatabase } from '../../src/store/postgres/database.ts';
import { afterFile } from './after-file.ts';
import { administer, createDatabase, dropDatabase, newDatabaseName, runSql, urlOf } from './postgres.ts';

/** The databases that tests of this file are done with. Emptying one costs a tenth of making and migrating one. */
const spare = [];

/** The URL of a database as it is just after its migration, which is the test's alone until it ends. */
export async function scratchStore() {
  const { name, reset } = spare.pop() ?? (await createStore());
  onTestFinished(async () => {
    const next = await rename(name);
    await runSql(urlOf(next), reset);
    spare.push({ name: next, reset });
    afterFile(() => Promise.all(spare.splice(0).map((left) => dropDatabase(left.name))));
  });
  return urlOf(name);
}

async function createStore() {
  const name = await createDatabase();
  await (await openDatabase(urlOf(name), silentLog)).close();
  return { name, reset: await statementsToRestore(urlOf(name)) };
}

/** The SQL that puts every table and sequence back as it is now. */
async function statementsToRestore(url) {
  const listed = await runSql(url, "select tablename from pg_tables where schemaname = 'api_bridge'");
  const tables = listed.map(({ tablename }) => `api_bridge.${tablename}`);
  const insertOf = (table) => `
    select format('insert into ${table} select * from json_populate_recordset(null::${table}, %L)', json_agg(t)) as text
    from ${table} t having count(*) > 0`;
  const inserts = await runSql(url, tables.map(insertOf).join(' union all '));
  return [
    // In one statement, so that foreign keys need no order.
    `with ${tables.map((table, at) => `gone${at} as (delete from ${table})`).join(', ')} select`,
    ...inserts.map(({ text }) => text),
    'select setval(seqrelid, seqstart, false) from pg_sequence',
  ].join(';');
}

/** Under a new name, no client of the last test can come back to the database. */
async function rename(name) {
  const next = newDatabaseName();
  const evictAndRename = `
    select pg_terminate_backend(pid) from pg_stat_activity where datname = '${name}' and usename = current_user;
    alter database ${name} rename to ${next}`;
  // A client that was just connecting escapes the first try.
  await administer(evictAndRename).catch(() => administer(evictAndRename));
  return next;
}
