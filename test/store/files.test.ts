import { spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { recordName } from '../../src/store/file/records.ts';
import { scratchFolder } from '../support/scratch.ts';
import { followed, head, saveAll, testStore } from './stores.ts';

async function filledFolder() {
  const dataFolder = join(scratchFolder(), 'new', 'data');
  const store = await testStore({ dataFolder });
  await saveAll(store, head('w', 1), head('w', 2));
  await store.state.set('admin-key', 'secret');
  await store.close();
  return dataFolder;
}

describe('the data folder', () => {
  it.each([
    ['definitions/w.json', 'cut short', (text) => text.slice(0, 40), /not valid JSON/],
    ['definitions/w.json', 'empty', () => '', /not valid JSON/],
    [
      'definitions/w.json',
      'not UTF-8',
      (text) => Buffer.from(text.replace('text', 'téxt'), 'latin1'),
      /not valid JSON/,
    ],
    ['definitions/w.json', 'short of a field', (text) => text.replace('"source"', '"sauce"'), /no valid "source"/],
    ['definitions/w.json', 'of another name', (text) => text.replace('"w"', '"x"'), /another workflow/],
    ['history/w/1.json', 'cut short', (text) => text.slice(0, 40), /not valid JSON/],
    ['history/w/1.json', 'of another number', (text) => text.replace('"version":1', '"version":2'), /another version/],
    ['history/w/1.json', 'of another name', (text) => text.replace('"w"', '"x"'), /another version/],
    ['definitions/w.json', 'from a newer release', (text) => text.replace(':1,', ':2,'), /format 2, from a newer/],
    ['store.json', 'a list', () => '[]', /damaged/],
    ['store.json', 'older than the database', () => '{"format":1}', /is older than .*store\.sqlite/],
    ['store.json', 'from a newer release', () => '{"format":3}', /format 3, from a newer/],
  ])('stops the start, and stays as it is, when %s is %s', async (name, _, damage, reason) => {
    const dataFolder = await filledFolder();
    const file = join(dataFolder, name);
    const intact = readFileSync(file, 'utf8');
    writeFileSync(file, damage(intact));

    const error = await testStore({ dataFolder }).catch((thrown) => thrown);
    expect(error).toMatchObject({ name: 'StartError', message: expect.stringMatching(reason) });
    expect(error.message).toContain(file);
    expect(readFileSync(file)).toEqual(Buffer.from(damage(intact)));
    writeFileSync(file, intact);
    expect((await followed(await testStore({ dataFolder }))).get('w').version).toBe(2);
  });

  it('does not start numbering again over a history whose head is gone', async () => {
    const dataFolder = await filledFolder();
    rmSync(join(dataFolder, 'definitions/w.json'));
    await expect(testStore({ dataFolder })).rejects.toThrow(/w\.json is missing/);
  });

  it("starts past a half-done save and others' files", async () => {
    const dataFolder = await filledFolder();
    const at = (name) => join(dataFolder, name);
    writeFileSync(at('history/w/2.json'), readFileSync(at('definitions/w.json')));
    writeFileSync(at('definitions/w.json.unfinished'), '{"form');
    writeFileSync(at('definitions/.DS_Store'), '');
    const { definitions } = await testStore({ dataFolder });
    expect((await definitions.versions('w')).map(({ version }) => version)).toEqual([2, 1]);
    expect(existsSync(at('definitions/w.json.unfinished'))).toBe(false);
  });

  it('does not overwrite a history whose head was put back to an earlier one', async () => {
    const dataFolder = await filledFolder();
    const file = join(dataFolder, 'definitions/w.json');
    const backup = readFileSync(file);
    const store = await testStore({ dataFolder });
    await saveAll(store, head('w', 3), head('w', 4));
    await store.close();
    writeFileSync(file, backup);
    await expect(testStore({ dataFolder })).rejects.toThrow(/w\.json is older than history\/w\/3/);
  });

  it('starts once a damaged version is moved away', async () => {
    const dataFolder = await filledFolder();
    rmSync(join(dataFolder, 'history/w/1.json'));
    const { definitions } = await testStore({ dataFolder });
    expect(await definitions.versions('w')).toMatchObject([{ version: 2 }]);
  });

  it('needs no history to save, and names a version that is damaged while it runs', async () => {
    const dataFolder = await filledFolder();
    const store = await testStore({ dataFolder });
    writeFileSync(join(dataFolder, 'history/w/1.json'), '?');
    await saveAll(store, head('w', 3));
    await expect(store.definitions.read('w', 1)).rejects.toThrow(/history\/w\/1\.json/);
  });

  it('does not acknowledge or serve a save that cannot be written', async () => {
    const dataFolder = await filledFolder();
    const store = await testStore({ dataFolder });
    const heads = await followed(store);
    mkdirSync(join(dataFolder, 'definitions/x.json'));
    await expect(saveAll(store, head('x', 1))).rejects.toMatchObject({ code: 'unavailable' });
    expect(heads.has('x')).toBe(false);
  });

  it('is for its owner alone', async () => {
    const dataFolder = await filledFolder();
    await (await testStore({ dataFolder })).state.set('k', 'v');
    const modes = ['', 'definitions', 'definitions/w.json', 'store.sqlite', 'store.sqlite-wal'].map(
      (name) => statSync(join(dataFolder, name)).mode & 0o777,
    );
    expect(modes).toEqual([0o700, 0o700, 0o600, 0o600, 0o600]);
  });

  it('gives different keys names that differ on any file system', () => {
    const key = fc.string({
      unit: fc.constantFrom('c', 'o', 'n', 'C', '.', '/', '~', '_', '\ud800', '\udc00'),
      maxLength: 4,
    });
    const keys = new Set([...fc.sample(key, { seed: 1, numRuns: 3000 }), 'con', 'x'.repeat(999)]);
    const names = [...keys].map(recordName);
    expect(new Set(names).size).toBe(keys.size);
    expect(names.filter((name) => name === 'con' || !/^[a-z\d_~-]{1,64}$/.test(name))).toEqual([]);
  });
});

describe('the lock on a data folder', () => {
  it.each(['data', 'd'.repeat(200)])('goes to exactly one of several that start together', async (name) => {
    const dataFolder = join(scratchFolder(), name);
    const starts = await Promise.allSettled([1, 2, 3].map(() => testStore({ dataFolder })));
    const refusal = expect.stringContaining(`${dataFolder} is in use`);
    expect(starts.flatMap(({ reason }) => reason?.message ?? [])).toEqual([refusal, refusal]);
  });

  it('is cleared away after a holder that died', async () => {
    const dataFolder = scratchFolder();
    const dies = `net.createServer().listen('lock-0123456789ab.sock', () => process.kill(process.pid, 'SIGKILL'))`;
    spawnSync(process.execPath, ['--eval', dies], { cwd: dataFolder });
    expect(readdirSync(dataFolder)).toHaveLength(1);
    await (await testStore({ dataFolder })).close();
    expect(readdirSync(dataFolder)).toEqual(['store.json']);
  });
});
