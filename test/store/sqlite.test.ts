import { execFileSync, spawnSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { requires } from '../support/requires.ts';
import { scratchFolder } from '../support/scratch.ts';
import { contentsOf, storeProcess } from './store-process.ts';
import { change, eventually, newRun, outcome, testStore, textsOf } from './stores.ts';

const hasPrlimit = requires(spawnSync('prlimit', ['--version']).status === 0, 'prlimit, from util-linux');

/** A folder whose process was killed with a run under way, which so far is only in the write-ahead log. */
async function crashedFolder() {
  const [dataFolder, run] = [scratchFolder(), newRun()];
  const crashing = storeProcess(
    dataFolder,
    `const { runs } = await openStore();
     await runs.begin(${JSON.stringify(run)}, '"input"').commit({ add: [{ position: 1, data: Buffer.from('row 1') }], drop: [] });
     process.kill(process.pid, 'SIGKILL');`,
  );
  expect(await crashing.exited).toBe('SIGKILL');
  return { dataFolder, id: run.id, file: join(dataFolder, 'store.sqlite') };
}

describe('the database of a data folder', () => {
  test('is not made, and SQLite is not loaded, until something is stored', async () => {
    const dataFolder = scratchFolder();
    for (const place of [dataFolder, undefined]) {
      const { heard, exited } = storeProcess(
        place,
        `const { cache } = (await import('node:module')).createRequire(built);
         let threads = 0;
         process.on('worker', () => threads++);
         const isLoaded = () => threads > 0 || Object.keys(cache).some((path) => path.includes('node-sqlite3-wasm'));
         const { runs, state, tasks } = await openStore();
         const id = crypto.randomUUID();
         const answers = [runs.claim(1, []), runs.list({ limit: 1 }), runs.get(id), runs.countAttention(), runs.expire(1, 1)];
         answers.push(runs.revise(id, 1, { attention: false }), state.get('k'), tasks.claim('q', 'w', 1, 1));
         say([await Promise.all(answers), isLoaded()]);
         await state.set('k', 'v');
         say(isLoaded());`,
      );
      expect(await heard()).toEqual([[[], [], null, 0, null, false, null, []], false]);
      // It was never closed, and still lets the process end.
      expect([await heard(), await exited]).toEqual([true, 0]);
    }
  });

  test('has what was committed before a kill, and queues the run again', async () => {
    const { dataFolder, id } = await crashedFolder();
    const [claim] = await (await testStore({ dataFolder })).runs.claim(1, []);
    expect([claim.run.id, claim.input, textsOf(claim.takeJournal())]).toEqual([id, '"input"', ['row 1']]);
  });

  test('keeps no copy of what was erased', async () => {
    const dataFolder = scratchFolder();
    const { runs, tasks } = await testStore({ dataFolder });
    const isOnDisk = () => Object.values(contentsOf(dataFolder)).some((bytes) => bytes.includes('card-4242'));
    const claim = runs.begin(newRun(), JSON.stringify('card-4242 '.repeat(2000)));
    await claim.commit({ add: [{ position: 1, data: Buffer.from('card-4242') }], drop: [] });
    const task = { id: crypto.randomUUID(), queue: 'q', payload: '"card-4242"' };
    await tasks.offer(task);
    await eventually(() => expect(readFileSync(join(dataFolder, 'store.sqlite'), 'latin1')).toContain('card-4242'));
    await Promise.all([claim.finish(outcome('completed')), tasks.end(task.id)]);
    await eventually(() => expect(isOnDisk()).toBe(false));
  });

  const patch = (offset, bytes) => (file) => {
    const content = readFileSync(file);
    content.set(bytes, offset);
    writeFileSync(file, content);
  };

  test.each([
    ['empty', (file) => writeFileSync(file, ''), /damaged/],
    ['something else', (file) => writeFileSync(file, 'text '.repeat(999)), /damaged/],
    ['cut short', (file) => writeFileSync(file, readFileSync(file).subarray(0, 20_000)), /damaged/],
    ['overwritten in the middle', patch(4096 * 4, Buffer.alloc(4096, 7)), /damaged/],
    ['from a newer release', patch(60, [0, 0, 0, 3]), /format 3, from a newer/],
  ])('stops the start, and stays as it is, when it is %s', async (_, damage, reason) => {
    const dataFolder = scratchFolder();
    const store = await testStore({ dataFolder });
    await store.runs.begin(newRun(), '0').commit(change([1]));
    await store.close();
    const file = join(dataFolder, 'store.sqlite');
    damage(file);
    const before = contentsOf(dataFolder);
    const error = await testStore({ dataFolder }).catch((thrown) => thrown);
    expect(error).toMatchObject({ name: 'StartError', message: expect.stringMatching(reason) });
    expect(error.message).toContain(file);
    expect(contentsOf(dataFolder)).toEqual(before);
    expect(readdirSync(dataFolder).sort()).toEqual(['store.json', 'store.sqlite']);
  });

  test.each([
    ['overwritten', patch(4096, Buffer.alloc(4096, 7))],
    ['emptied', (file) => writeFileSync(file, '')],
    ['deleted', (file) => rmSync(file)],
  ])('stays as it is, with its log, when it is %s after a crash', async (_, damage) => {
    const { dataFolder, file } = await crashedFolder();
    expect(existsSync(`${file}-wal`)).toBe(true);
    damage(file);
    const before = contentsOf(dataFolder);
    await expect(testStore({ dataFolder })).rejects.toThrow(`damaged: ${file}`);
    expect(contentsOf(dataFolder)).toEqual(before);
  });

  test.runIf(hasPrlimit)('starts after a crash with no room to write, serves reads, and recovers', async () => {
    const { dataFolder, id } = await crashedFolder();
    const { pid, heard } = storeProcess(
      dataFolder,
      `const { runs } = await openStore();
       const add = () => runs.add(${JSON.stringify(newRun())}, '0', 9);
       const { code, facts } = await add().catch((error) => error);
       const keeping = runs.keep(${JSON.stringify({ ...newRun(), startedAt: 1 })}, ${JSON.stringify(outcome('cancelled'))});
       say([(await runs.read('${id}')).input, code, facts.harmless]);
       await keeping;
       setInterval(() => {}, 1000);
       await new Promise((resolve) => runs.onQueued(resolve));
       say([(await runs.claim(9, [])).map(({ run }) => run.id), await add()]);`,
      ['prlimit', '--fsize=0:unlimited'],
    );
    expect(await heard()).toEqual(['"input"', 'unavailable', true]);
    execFileSync('prlimit', ['--pid', String(pid), '--fsize=unlimited']);
    expect(await heard()).toEqual([[id], 'added']);
  });
});
