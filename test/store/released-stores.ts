import { cpSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { packageFile } from '../../src/package-files.ts';
import { hasPostgres, runSql, scratchDatabase } from '../support/postgres.ts';
import { scratchFolder } from '../support/scratch.ts';

/*
 * Stores that release 0.1.0 wrote, and left by being killed: see fixtures/record-release.mjs.
 *
 * Each has versions 1 and 2 of `transfer`, which posts `{name}` to `/debit` (undone by `/refund`) and then `/credit` of
 * the connection `bank`, all with derived keys. `runs` gives each run's `id` and the `{path, key, status}` that it
 * `sent`, under the name that was its input: completed, compensated, compensationFailed, uncertain, interrupted,
 * running, queued, queuedSecond and cancelled. `cookie` is a sign-in with CLI_ADMIN_KEY.
 *
 * Their times are moved up to a minute ago, so that nothing in them ever expires.
 */

const fixture = (name) => packageFile(`test/store/fixtures/${name}`);

function factsOf(name) {
  const { recordedAt, ...facts } = JSON.parse(readFileSync(fixture(name), 'utf8'));
  return { facts, age: Date.now() - recordedAt - 60_000 };
}

/** A scratch data folder in format 1. `place` is `{ dataFolder }`. */
export function releasedFolder() {
  const { facts, age } = factsOf('format-1.json');
  const dataFolder = join(scratchFolder(), 'bridge-data');
  cpSync(fixture('format-1'), dataFolder, { recursive: true });
  const moveUp = (key, value) => (['startedAt', 'endedAt', 'expiresAt'].includes(key) ? value + age : value);
  for (const folder of ['runs', 'state'].map((name) => join(dataFolder, name))) {
    for (const file of readdirSync(folder).map((name) => join(folder, name))) {
      writeFileSync(file, JSON.stringify(JSON.parse(readFileSync(file, 'utf8'), moveUp)));
    }
  }
  return { ...facts, dataFolder, place: { dataFolder } };
}

/** A scratch database in schema 1. `place` is `{ url }`. */
export async function releasedDatabase() {
  const { facts, age } = factsOf('schema-1.json');
  const url = await scratchDatabase();
  const by = `interval '${age} ms'`;
  await runSql(
    url,
    `${readFileSync(fixture('schema-1.sql'), 'utf8')}
     update api_bridge.background_runs set started_at = started_at + ${by}, ended_at = ended_at + ${by};
     update api_bridge.instances set beat_at = beat_at + ${by};
     update api_bridge.state set expires_at = expires_at + ${by};`,
  );
  return { ...facts, url, place: { url } };
}

/** For `describe.each`. */
export const releasedStores = [
  { kind: 'a data folder in format 1', released: async () => releasedFolder() },
  ...(hasPostgres ? [{ kind: 'a database in schema 1', released: releasedDatabase }] : []),
];
