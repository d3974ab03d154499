import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { silentLog } from '../../src/base/log.ts';
import { copyStore } from '../../src/store/copy-store.ts';
import { schema2 } from '../../src/store/postgres/schema-2.ts';
import { serveProcess } from '../support/cli.ts';
import { hasPostgres, runSql, scratchDatabase } from '../support/postgres.ts';
import { scratchFolder } from '../support/scratch.ts';
import { releasedDatabase, releasedFolder, releasedStores } from './released-stores.ts';
import { contentsOf, storeProcess } from './store-process.ts';
import { change, newRun, outcome, testStore, textsOf } from './stores.ts';

const EXPECTED = {
  completed: ['completed', false],
  compensated: ['failed', false],
  compensationFailed: ['failed', true],
  uncertain: ['failed', true],
  interrupted: ['interrupted', true],
  running: ['interrupted', true],
  queued: ['queued', false],
  queuedSecond: ['queued', false],
  cancelled: ['cancelled', false],
};

/** Each run's `input`, `result` and `ending` as the release stored them, by id. */
async function releasedTexts({ dataFolder, url }) {
  const records = url
    ? await runSql(url, 'select id, input, result, ending from api_bridge.background_runs')
    : Object.values(contentsOf(join(dataFolder, 'runs')))
        .map((text) => JSON.parse(text))
        .map(({ run, input, result }) => ({ id: run.id, input, result, ending: JSON.stringify(run.ending) }));
  return new Map(
    records.map(({ id, input, result, ending }) => [id, [input, result, ending].map((text) => text ?? undefined)]),
  );
}

async function expectAllThere({ runs, definitions }, released, texts) {
  for (const [name, [state, attention]] of Object.entries(EXPECTED)) {
    const { id } = released.runs[name];
    const { run, result } = await runs.get(id);
    expect(run).toMatchObject({
      workflow: 'transfer',
      version: 2,
      caller: 'admin',
      background: true,
      state,
      attention,
    });
    expect(Math.abs(run.startedAt - Date.now())).toBeLessThan(600_000);
    expect([(await runs.read(id))?.input, result, JSON.stringify(run.ending)]).toEqual(texts.get(id));
  }
  expect(await definitions.versions('transfer')).toMatchObject([{ version: 2 }, { version: 1 }]);
  const { error } = (await runs.get(released.runs.uncertain.id)).run.ending;
  expect(await runs.list({ code: error.code, limit: 9 })).toContainEqual(
    expect.objectContaining({ id: released.runs.uncertain.id }),
  );
  await runs.expire(3_600_000, 0);
  expect(await runs.list({ limit: 99 })).toHaveLength(9);
  const later = newRun();
  await runs.add(later, '0', 9);
  const order = [released.runs.queued, released.runs.queuedSecond, later].map(({ id }) => id);
  expect((await runs.claim(9, [])).map(({ run }) => run.id)).toEqual(order);
}

describe.each(releasedStores)('$kind', ({ released: newReleased }) => {
  test('keeps every run and version', async () => {
    const released = await newReleased();
    const texts = await releasedTexts(released);
    await (await testStore(released.place)).close();
    await expectAllThere(await testStore(released.place), released, texts);
  });

  test('logs the upgrade, and only once', async () => {
    const [{ place }, lines] = [await newReleased(), []];
    const log = { ...silentLog, info: ({ from, to }, message) => lines.push(`${from}-${to} ${message}`) };
    for (let start = 0; start < 2; start++) await (await testStore(place, { log })).close();
    expect(lines).toEqual([expect.stringMatching(/^1-[23] Upgrading/), expect.stringMatching(/^1-[23] Upgraded/)]);
  });

  test('keeps a sign-in', async () => {
    const { url, dataFolder, cookie } = await newReleased();
    const cwd = scratchFolder({ 'bridge.yaml': JSON.stringify({ store: url }) });
    const server = await serveProcess(dataFolder ? ['--data', dataFolder] : [], { cwd });
    const status = async (sent) => (await fetch(`${server.url}/api/session`, { headers: { cookie: sent } })).status;
    expect([await status(cookie), await status(`${cookie}x`)]).toEqual([200, 401]);
  });
});

describe('upgrading a data folder', () => {
  test('loses nothing, at whichever step it is killed', { timeout: 180_000 }, async () => {
    let step = 0;
    for (let ending = 'SIGKILL'; ending === 'SIGKILL'; step++) {
      const released = releasedFolder();
      const texts = await releasedTexts(released);
      // A step is any change to the folder, or the reading of one run in the middle of the database's transaction.
      const script = `
        const { default: fs } = await import('node:fs/promises');
        const { existsSync } = await import('node:fs');
        let steps = 0;
        const isStep = { rm: existsSync, rename: () => true, open: () => true, readFile: (path) => String(path).includes('${released.runs.queued.id}') };
        for (const [name, counts] of Object.entries(isStep)) {
          const original = fs[name];
          fs[name] = (...args) => {
            if (counts(args[0]) && steps++ === ${step}) process.kill(process.pid, 'SIGKILL');
            return original(...args);
          };
        }
        (await import('node:module')).syncBuiltinESMExports();
        await (await openStore()).close();`;
      ending = await storeProcess(released.dataFolder, script).exited;
      expect(['SIGKILL', 0]).toContain(ending);
      const marker = () => JSON.parse(readFileSync(join(released.dataFolder, 'store.json'), 'utf8')).format;
      if (marker() === 1) expect(await releasedTexts(released)).toEqual(texts);

      const store = await testStore(released.place);
      await expectAllThere(store, released, texts);
      await store.close();
      expect([marker(), ...readdirSync(released.dataFolder).sort()]).toEqual([
        2,
        'definitions',
        'history',
        'store.json',
        'store.sqlite',
      ]);
    }
    expect(step).toBeGreaterThan(8);
  });

  test.each([
    ['cut short', (file) => writeFileSync(file, readFileSync(file).subarray(0, 40))],
    ['without its input', (file) => writeFileSync(file, readFileSync(file, 'utf8').replace('"input":', '"inpvt":'))],
    ['copied', (file) => writeFileSync(file.replace('.json', ' copy.json'), readFileSync(file))],
  ])('stops at a run that is %s, names it, and changes nothing', async (_, damage) => {
    const { dataFolder, runs } = releasedFolder();
    damage(join(dataFolder, 'runs', `${runs.queued.id}.json`));
    const before = contentsOf(dataFolder);
    await expect(testStore({ dataFolder })).rejects.toThrow(
      new RegExp(`damaged: ${dataFolder}/runs/${runs.queued.id}`),
    );
    expect(contentsOf(dataFolder)).toEqual(before);
  });
});

describe.runIf(hasPostgres)('upgrading a database', () => {
  test('is refused while an older instance beats, and waits for one that has just died', async () => {
    const { url } = await releasedDatabase();
    const beat = () => runSql(url, 'update api_bridge.instances set beat_at = now()');
    let latest = await beat();
    const beating = setInterval(() => {
      latest = beat();
    }, 200);
    onTestFinished(() => clearInterval(beating));
    await expect(testStore({ url }, { lapseMs: 2000 })).rejects.toThrow(/older API Bridge is still using/);
    expect(await runSql(url, 'select version from api_bridge.migrations')).toEqual([{ version: 1 }]);
    clearInterval(beating);
    await latest;

    const { traces } = await testStore({ url }, { lapseMs: 2000 });
    await expect(runSql(url, 'select from api_bridge.background_runs')).rejects.toThrow(/does not exist/);
    expect(await traces.list({ caller: 'admin', since: 1, limit: 9 })).toHaveLength(1);
  });

  test('goes on with a journalled run of schema 2', async () => {
    const { url, runs } = await releasedDatabase();
    const { id } = runs.queued;
    await runSql(
      url,
      `${schema2};
       insert into api_bridge.migrations (version) values (2);
       create function api_bridge.commit_batch(my_lease uuid, batch_number bigint, changes jsonb, bytes bytea)
         returns text language sql as 'select null';
       insert into api_bridge.journal values ('${id}', 1, 'row 1')`,
    );
    const store = await testStore({ url });
    const [claim] = await store.runs.claim(1, []);
    await claim.finish(outcome('failed', { result: '"é😀"', journal: change([2]) }));
    expect((await store.runs.get(id)).result).toBe('"é😀"');
    expect(textsOf((await store.runs.read(id)).journal)).toEqual(['row 1', 'row 2']);
  });

  test("takes an ending with text that PostgreSQL's JSON cannot hold", async () => {
    const { url, runs } = await releasedDatabase();
    const ending = { error: { code: 'timeout', detail: '\0 \ud800 \\u0000' }, uncertain: ['a'] };
    await runSql(url, 'update api_bridge.background_runs set ending = $1 where id = $2', [
      JSON.stringify(ending),
      runs.compensated.id,
    ]);
    const store = await testStore({ url });
    expect(await store.runs.list({ code: 'timeout', limit: 9 })).toMatchObject([{ ending, attention: true }]);
  });

  test('copy-store takes a folder in format 1, and leaves it as it is', async () => {
    const [released, url] = [releasedFolder(), await scratchDatabase()];
    const before = contentsOf(released.dataFolder);
    expect(await copyStore(released.dataFolder, url, silentLog)).toMatchObject({ versions: 2, values: 1, runs: 9 });
    expect(contentsOf(released.dataFolder)).toEqual(before);
    await expectAllThere(await testStore({ url }), released, await releasedTexts(released));
  });
});
