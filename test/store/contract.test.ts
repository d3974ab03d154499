import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { hasPostgres } from '../support/postgres.ts';
import { scratchFolder } from '../support/scratch.ts';
import { scratchStore } from '../support/scratch-store.ts';
import { followed, head, saveAll, testStore, trace } from './stores.ts';

const AWKWARD = 'nul \0, lone \ud800, \\u0000, "quotes", \r\n and 💸';

const kinds = [
  { kind: 'memory', newPlace: async () => ({}), isDurable: false },
  { kind: 'files', newPlace: async () => ({ dataFolder: scratchFolder() }), isDurable: true },
  ...(hasPostgres
    ? [{ kind: 'PostgreSQL', newPlace: async () => ({ url: await scratchStore() }), isDurable: true }]
    : []),
];

describe.each(kinds)('the store in $kind', ({ newPlace }) => {
  const newStore = async (options) => testStore(await newPlace(), options);

  it('keeps every version as it was given, deleted ones too', async () => {
    const store = await newStore();
    const heads = await followed(store);
    const route = { method: 'GET', path: '/a/{b}', segments: [{ literal: 'a' }, { parameter: 'b' }] };
    const first = head('w', 1, { source: AWKWARD, author: AWKWARD, description: AWKWARD, route });
    await saveAll(store, first, head('w', 2, { author: null }), head('w', 2, { author: null, state: 'deleted' }));
    expect(heads.get('w').state).toBe('deleted');
    await saveAll(store, head('w', 3));

    expect(await store.definitions.read('w', 1)).toEqual({ ...first, state: undefined });
    expect(await store.definitions.read('w', 4)).toBeUndefined();
    expect(await store.definitions.read('w', 2 ** 40)).toBeUndefined();
    expect(await store.definitions.versions('other')).toEqual([]);
    expect(await store.definitions.versions('w')).toEqual([
      { version: 3, author: 'editor', savedAt: '2030-01-03T00:00:00.000Z' },
      { version: 2, author: null, savedAt: '2030-01-02T00:00:00.000Z' },
      { version: 1, author: AWKWARD, savedAt: '2030-01-01T00:00:00.000Z' },
    ]);
  });

  it('decides concurrent changes one at a time, and goes on after one is refused', async () => {
    const store = await newStore();
    const heads = await followed(store);
    const outcomes = await Promise.allSettled(
      Array.from({ length: 12 }, (_, index) =>
        store.definitions.change(() => {
          if (index === 3) throw new Error('refused');
          return head('w', (heads.get('w')?.version ?? 0) + 1);
        }),
      ),
    );
    expect(outcomes.flatMap(({ reason }) => reason?.message ?? [])).toEqual(['refused']);
    expect((await store.definitions.versions('w')).map(({ version }) => version)).toEqual([
      11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1,
    ]);
  });

  it('holds any text under any key', async () => {
    const { state } = await newStore();
    const text = fc.string({ unit: fc.constantFrom('a', 'A', '.', '/', '\\', '\0', '\ud800', '\udc00', '"', 'é') });
    const entries = new Map([...fc.sample(fc.tuple(text, text), { seed: 1, numRuns: 40 }), ['k'.repeat(9000), 'long']]);
    for (const [key, value] of entries) await state.set(key, value);
    for (const [key, value] of entries) expect(await state.get(key)).toBe(value);
  });

  it('forgets a value that has expired, and gives a taken one to one taker', async () => {
    const { state } = await newStore();
    await state.set('past', 'x', Date.now() - 60_000);
    await state.set('once', 'y', Date.now() + 600_000);
    expect([await state.get('past'), await state.take('past')]).toEqual([undefined, undefined]);
    expect((await Promise.all([1, 2, 3, 4].map(() => state.take('once')))).filter(Boolean)).toEqual(['y']);
  });

  it('runs the holders of a lock in turn, with more keys than connections', async () => {
    const { state } = await newStore();
    await expect(state.withLock('0', () => Promise.reject(new Error('failed')))).rejects.toThrow('failed');
    const addOne = (key) =>
      state.withLock(key, async () => {
        const count = Number((await state.get(key)) ?? 0);
        await sleep(2);
        await state.set(key, String(count + 1));
      });
    const keys = Array.from({ length: 12 }, (_, index) => String(index));
    await Promise.all([...keys, ...keys, ...keys].map(addOne));
    expect(await Promise.all(keys.map((key) => state.get(key)))).toEqual(keys.map(() => '3'));
  });

  it('keeps the most recent traces, and the latest of a run that ended twice', async () => {
    const { traces } = await newStore({ keep: 4 });
    const ids = async (filter) => (await traces.list({ limit: 10, ...filter })).map(({ id }) => id);
    traces.record(trace('dropped'));
    expect(await ids({})).toEqual(['dropped']);
    traces.record(trace('again', { state: 'failed' }));
    traces.record(trace('b', { state: 'failed', caller: AWKWARD }));
    traces.record(trace('c', { workflow: 'other' }));
    traces.record(trace('again'));

    expect(await ids({})).toEqual(['c', 'b', 'again']);
    expect(await ids({ state: 'failed' })).toEqual(['b']);
    expect(await ids({ workflow: 'w', limit: 1 })).toEqual(['b']);
    expect(await ids({ workflow: AWKWARD })).toEqual([]);
    expect(await traces.get('again')).toEqual(trace('again'));
    expect((await traces.get('b')).caller).toBe(AWKWARD);
    expect([await traces.get('dropped'), await traces.get(AWKWARD)]).toEqual([undefined, undefined]);
  });

  it('filters and pages traces as it does runs', async () => {
    const { traces } = await newStore();
    const ids = async (filter) => (await traces.list({ limit: 10, ...filter })).map(({ id }) => id);
    const time = 1_900_000_000_000 + 1 / 4096;
    traces.record(trace('late', { startedAt: time + 1, caller: AWKWARD }));
    traces.record(trace('a', { startedAt: time, error: { code: 'timeout', detail: AWKWARD } }));
    traces.record(trace('b', { startedAt: time }));
    traces.record(trace('early'));
    expect(await ids({})).toEqual(['late', 'b', 'a', 'early']);
    expect(await ids({ after: { startedAt: time, id: 'b' } })).toEqual(['a', 'early']);
    expect(await ids({ since: time, until: time + 1 })).toEqual(['b', 'a']);
    expect([await ids({ caller: AWKWARD }), await ids({ code: 'timeout' })]).toEqual([['late'], ['a']]);
  });

  it('keeps no trace where none is wanted', async () => {
    const { traces } = await newStore({ keep: 0 });
    traces.record(trace('a'));
    expect(await traces.list({ limit: 10 })).toEqual([]);
  });
});

describe.each(kinds.filter(({ isDurable }) => isDurable))('the store in $kind', ({ newPlace }) => {
  it('has heads and values again after a restart', async () => {
    const place = await newPlace();
    const before = await testStore(place);
    const saved = [head('Pay', 1), head('pay', 1), head('con', 1, { state: 'file' }), head('a.json', 1)];
    await saveAll(before, ...saved);
    await before.state.set('kept', 'yes');
    await before.state.set('taken', 'no');
    await before.state.take('taken');
    await before.close();

    const after = await testStore(place);
    expect(await followed(after)).toEqual(new Map(saved.map((each) => [each.name, each])));
    expect([await after.state.get('kept'), await after.state.get('taken')]).toEqual(['yes', undefined]);
  });
});
