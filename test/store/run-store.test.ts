import { randomUUID } from 'node:crypto';
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { change, eventually, heardBy, newRun, outcome, storeKinds, testStore, textsOf } from './stores.ts';

const AWKWARD = 'nul\0 "é" \ud800 \\u0000';
const ids = (claims) => claims.map(({ run }) => run.id);
const inMemory = { kind: 'memory', place: async () => () => testStore({}) };

async function queue(runs, fields) {
  const run = newRun(fields);
  expect(await runs.add(run, '"input"', 1000)).toBe('added');
  return run.id;
}

async function endAs(runs, state, fields, ending) {
  const claim = runs.begin(newRun(fields), '"input"');
  await claim.commit(change([1, 2]));
  await claim.finish(outcome(state, ending));
  return claim.run.id;
}

const journalOf = async (runs, id) => textsOf((await runs.read(id)).journal);
const listed = async (runs, filter) => (await runs.list({ limit: 100, ...filter })).map(({ id }) => id);

describe.each([inMemory, ...storeKinds])('runs in $kind', ({ place }) => {
  const open = async () => (await (await place())()).runs;

  test('a begun run is stored by its first change, exactly as it was given', async () => {
    const runs = await open();
    const run = newRun({
      caller: AWKWARD,
      owner: AWKWARD,
      lane: AWKWARD,
      key: AWKWARD,
      request: 'r',
      background: false,
    });
    const input = JSON.stringify(`${AWKWARD} 😀`);
    const claim = runs.begin(run, input);
    expect([claim.mayBeStored, await runs.get(run.id)]).toEqual([false, undefined]);
    const data = Uint8Array.from({ length: 256 }, (_, byte) => byte);
    await claim.commit({
      add: [
        { position: 2 ** 40, data },
        { position: 0, data: new Uint8Array() },
      ],
      drop: [],
    });

    expect([claim.mayBeStored, claim.holdsLease]).toEqual([true, true]);
    expect(claim.run).toMatchObject({ ...run, state: 'running', attempt: 1 });
    expect(await runs.getByKey(AWKWARD)).toEqual({ run: claim.run, result: undefined });
    const stored = await runs.read(run.id);
    expect(stored.input).toBe(input);
    expect(stored.journal.map((row) => [row.position, [...row.data]])).toEqual([
      [0, []],
      [2 ** 40, [...data]],
    ]);
  });

  test('changes apply in the order asked, whether or not they share a commit', async () => {
    const runs = await open();
    for (const between of [() => {}, nextTurn]) {
      const claim = runs.begin(newRun(), '0');
      const asked = [];
      for (const next of [change([1, 2]), change([3], [1]), change([1], [3]), change([4], [2])]) {
        asked.push(claim.commit(next));
        await between();
      }
      await Promise.all([...asked, claim.finish(outcome('failed', { journal: change([5], [4]) }))]);
      expect(await journalOf(runs, claim.run.id)).toEqual(['row 1', 'row 5']);
    }
  });

  test('an end with no journal erases the input and the journal', async () => {
    const runs = await open();
    const id = await endAs(runs, 'completed');
    expect(await runs.read(id)).toBeUndefined();
    expect(await runs.get(id)).toMatchObject({
      run: { revision: 1, ending: { durationMs: 5 } },
      result: '"completed"',
    });
    await runs.revise(id, 1, { attention: false, input: '"again"' });
    expect(await runs.read(id)).toEqual({ input: '"again"', journal: [] });
  });

  test('many runs that end at once each keep their own outcome, and their journal or none', async () => {
    const runs = await open();
    const claims = Array.from({ length: 50 }, () => runs.begin(newRun(), '"input"'));
    await Promise.all(claims.map((claim) => claim.commit(change([1]))));
    const outcomeOf = (n) =>
      n % 2 ? outcome('failed', { result: `${n}`, journal: change([2]) }) : outcome('completed', { result: `${n}` });
    await Promise.all(claims.map((claim, n) => claim.finish(outcomeOf(n))));
    for (const [n, id] of ids(claims).entries()) {
      expect(await runs.get(id)).toMatchObject({ run: { state: outcomeOf(n).state }, result: `${n}` });
      expect((await runs.read(id))?.journal.length).toBe(n % 2 ? 2 : undefined);
    }
  });

  test('a taken id or key fails only its own run, and leaves the first as it is', async () => {
    const runs = await open();
    const first = newRun({ key: 'k' });
    const claims = [first, newRun({ key: 'k' }), newRun({ id: first.id }), newRun()].map((run) => runs.begin(run, '0'));
    await claims[0].commit(change([1]));
    const answers = await Promise.allSettled([
      claims[1].commit(change([2])),
      claims[2].commit(change([3], [1])),
      claims[2].finish(outcome('completed')),
      claims[3].commit(change([4])),
    ]);
    expect(answers.map(({ reason }) => reason?.code)).toEqual(['conflict', 'conflict', 'conflict', undefined]);
    expect(claims.map(({ mayBeStored }) => mayBeStored)).toEqual([true, false, false, true]);
    expect([(await runs.get(first.id)).run.state, await journalOf(runs, first.id)]).toEqual(['running', ['row 1']]);
    expect(await runs.add(newRun({ key: 'k' }), '0', 0)).toBe('exists');
  });

  test('of runs that begin together with one id or key, one is stored', async () => {
    const runs = await open();
    for (const fields of [{ key: 'k' }, { id: randomUUID() }]) {
      const commits = [1, 2, 3].map((n) => runs.begin(newRun(fields), '0').commit(change([n])));
      const answers = await Promise.allSettled(commits);
      expect(answers.map(({ status }) => status).sort()).toEqual(['fulfilled', 'rejected', 'rejected']);
    }
  });

  test.each([
    ['is too large', () => ({ position: 2, data: new Uint8Array(129 * 2 ** 20) })],
    ['the database refuses', () => ({ position: 2.5, data: new Uint8Array(1) })],
  ])('a change that %s interrupts its run, and no other', async (_, badRow) => {
    const runs = await open();
    const claims = Array.from({ length: 7 }, () => runs.begin(newRun(), '0'));
    await Promise.all(claims.map((claim) => claim.commit(change([1]))));
    const heard = heardBy(claims[3]);
    const answers = await Promise.allSettled(
      claims.map((claim, n) => claim.commit(n === 3 ? { add: [badRow()], drop: [] } : change([2]))),
    );
    expect(answers.flatMap(({ reason }, n) => (reason ? n : []))).toEqual([3]);
    expect(heard).toEqual(['lost']);
    await eventually(async () =>
      expect(await listed(runs, { state: 'interrupted', attention: true })).toEqual([claims[3].run.id]),
    );
    expect(await journalOf(runs, claims[3].run.id)).toEqual(['row 1']);
    expect(await journalOf(runs, claims[4].run.id)).toEqual(['row 1', 'row 2']);
  });

  test('claims go in order, pass over lanes, and never share a run', async () => {
    const runs = await open();
    const inA = await Promise.all(Array.from({ length: 12 }, () => queue(runs, { lane: 'a' })));
    const inB = await Promise.all(Array.from({ length: 3 }, () => queue(runs, { lane: 'b' })));
    expect(ids(await runs.claim(10, ['a']))).toEqual(inB);
    expect(ids(await runs.claim(2, []))).toEqual(inA.slice(0, 2));
    const together = await Promise.all([1, 2, 3, 4].map(() => runs.claim(3, [])));
    expect(ids(together.flat()).sort()).toEqual(inA.slice(2).sort());
  });

  test('announces a queued run with its lane', async () => {
    const runs = await open();
    const heard = [];
    runs.onQueued((lane) => heard.push(lane));
    await queue(runs, { lane: AWKWARD });
    await eventually(() => expect(heard).toContain(AWKWARD));
  });

  test('refuses a taken id and a full queue, counting only runs that wait', async () => {
    const runs = await open();
    const [first, second] = [await queue(runs), await queue(runs), await queue(runs)];
    expect(await runs.add(newRun({ id: first }), '"other"', 3)).toBe('exists');
    expect((await runs.read(first)).input).toBe('"input"');
    await runs.cancel(second);
    expect(await Promise.all([1, 2].map(() => runs.add(newRun(), '0', 3)))).toEqual(['added', 'full']);
    await runs.claim(1, []);
    expect(await runs.add(newRun(), '0', 3)).toBe('added');
  });

  test('a released run goes to the front with its journal, and keeps its start', async () => {
    const runs = await open();
    const waiting = await queue(runs);
    const first = runs.begin(newRun(), '"input"');
    await first.release(change([1, 2]));
    const claims = await runs.claim(5, []);
    expect(ids(claims)).toEqual([first.run.id, waiting]);
    expect(claims[0]).toMatchObject({ run: first.run, input: '"input"' });
    expect([textsOf(claims[0].takeJournal()), claims[0].takeJournal()]).toEqual([['row 1', 'row 2'], []]);
    await expect(first.commit(change([3]))).rejects.toThrow(/already/);
  });

  test('cancels a run that never began outright, and any other through its claim', async () => {
    const runs = await open();
    const [running, queued] = [await queue(runs), await queue(runs)];
    const [claim] = await runs.claim(1, []);
    const heard = heardBy(claim);
    expect([await runs.cancel(queued), await runs.cancel(queued)]).toEqual([true, false]);
    expect([await runs.claim(1, []), await runs.read(queued), claim.isCancelled]).toEqual([[], undefined, false]);
    expect(await runs.cancel(running)).toBe(true);
    await eventually(() => expect(heard).toEqual(['cancelled']));
    await claim.release(change());
    expect(await runs.claim(1, [])).toMatchObject([{ isCancelled: true }]);

    const rerun = await endAs(runs, 'failed');
    await runs.requeue(rerun, 1, { attention: false, attempt: 2 }, 10);
    expect(await runs.cancel(rerun)).toBe(true);
    expect(await runs.claim(1, [])).toMatchObject([{ run: { id: rerun }, isCancelled: true }]);
  });

  test('of those who act on an ended run at once, one succeeds', async () => {
    const runs = await open();
    const id = await endAs(runs, 'failed');
    const edit = { attention: false, journal: change([3], [1]) };
    expect(await runs.requeue(id, 1, edit, 0)).toBe('full');
    const answers = await Promise.all([
      runs.requeue(id, 1, edit, 9),
      runs.revise(id, 1, edit),
      runs.retake(id, 1, edit),
    ]);
    expect(answers.filter((answer) => answer && answer !== 'stale')).toHaveLength(1);
    expect([(await runs.get(id)).run.revision, await journalOf(runs, id)]).toEqual([2, ['row 2', 'row 3']]);
  });

  test('a revision changes what it names, and only of a run that has ended', async () => {
    const runs = await open();
    expect(await runs.revise(await queue(runs), 0, { attention: true })).toBe(false);
    const id = await endAs(runs, 'failed', {}, { attention: true });
    const { run } = await runs.get(id);
    expect(await runs.countAttention()).toBe(1);
    const ending = { durationMs: 1, error: { code: 'timeout', detail: AWKWARD }, note: 'seen' };
    expect(await runs.revise(id, 1, { attention: false, ending, attempt: 1, journal: 'erase' })).toBe(true);
    expect(await runs.get(id)).toEqual({ run: { ...run, revision: 2, attention: false, ending }, result: '"failed"' });
    expect([await runs.read(id), await runs.countAttention()]).toEqual([undefined, 0]);
    expect(await listed(runs, { code: 'timeout' })).toEqual([id]);
  });

  test('a retaken run is held at once, as its next attempt', async () => {
    const runs = await open();
    const first = runs.begin(newRun(), '"input"');
    await first.commit(change([1]));
    await runs.cancel(first.run.id);
    await first.finish(outcome('failed'));
    await sleep(50);
    const claim = await runs.retake(first.run.id, 1, {
      attention: false,
      attempt: 2,
      version: 3,
      input: '2',
      request: 'r',
    });
    expect(claim).toMatchObject({
      run: { state: 'running', attempt: 2, version: 3, request: 'r' },
      input: '2',
      isCancelled: false,
    });
    expect([claim.run.ending, textsOf(claim.takeJournal())]).toEqual([undefined, ['row 1']]);
    expect(claim.run.startedAt).toBeGreaterThan(first.run.startedAt);
    await claim.finish(outcome('completed'));
    expect((await runs.get(first.run.id)).run).toMatchObject({ state: 'completed', revision: 3 });
  });

  test('keeps an ended run in place of an earlier one, but not of one with a journal', async () => {
    const runs = await open();
    const run = { ...newRun({ background: false }), startedAt: 5.25 };
    await Promise.all([runs.keep(run, outcome('cancelled')), runs.keep(run, outcome('failed', { attention: true }))]);
    expect(await runs.get(run.id)).toMatchObject({
      run: { ...run, state: 'failed', attention: true },
      result: '"failed"',
    });
    const id = await endAs(runs, 'failed');
    await runs.keep({ ...run, id }, outcome('cancelled'));
    expect((await runs.get(id)).run.state).toBe('failed');
  });

  test('tracks the deliveries of a message', async () => {
    const runs = await open();
    const claims = Array.from({ length: 20 }, () => runs.begin(newRun({ request: 'm' }), '0', true));
    await Promise.all(claims.map((claim) => claim.finish(outcome('completed'))));
    await endAs(runs, 'completed', { request: 'm' });
    const [id, ...others] = ids(claims);
    await Promise.all(others.map((other) => runs.endDelivery(other, 'settled')));
    expect(await runs.holdDelivery(id)).toBe(false);
    await runs.endDelivery(id, 'open');
    expect((await Promise.all([1, 2].map(() => runs.holdDelivery(id)))).sort()).toEqual([false, true]);
    const found = await runs.deliveries('m');
    expect(found.map(({ delivery }) => delivery)).toEqual([...Array(16).fill('settled'), 'held']);
    expect(await runs.deliveries('other')).toEqual([]);
  });

  test('lists the newest first, by each filter', async () => {
    const runs = await open();
    const keep = async (startedAt, fields, ending) => {
      const run = { ...newRun(fields), startedAt };
      await runs.keep(run, outcome('failed', ending));
      return run.id;
    };
    const late = await keep(
      30,
      { workflow: 'x' },
      { ending: { durationMs: 1, error: { code: 'timeout', detail: '' } } },
    );
    const early = await keep(10, { workflow: 'x', caller: AWKWARD }, { state: 'completed' });
    const middle = await keep(20, { owner: 'other' }, { attention: true });
    expect(await listed(runs, { limit: 2 })).toEqual([late, middle]);
    expect(await listed(runs, { workflow: 'x' })).toEqual([late, early]);
    expect(await listed(runs, { attention: false, state: 'failed' })).toEqual([late]);
    expect(await listed(runs, { state: 'completed', caller: AWKWARD })).toEqual([early]);
    for (const filter of [{ owner: 'other' }, { attention: true }, { since: 20, until: 30 }]) {
      expect(await listed(runs, filter)).toEqual([middle]);
    }
    expect([await listed(runs, { code: 'timeout' }), await listed(runs, { workflow: '\0' })]).toEqual([[late], []]);
  });

  test('pages through runs that started at the same time, or nearly, with none twice or left out', async () => {
    const runs = await open();
    const kept = Array.from({ length: 30 }, (_, n) => ({
      ...newRun(),
      startedAt: 1_900_000_000_000.1 + (n % 4) / 4096,
    }));
    await Promise.all(kept.map((run) => runs.keep(run, outcome('failed'))));
    const seen = [];
    for (
      let page = await runs.list({ limit: 4 });
      page.length > 0;
      page = await runs.list({ limit: 4, after: page.at(-1) })
    ) {
      seen.push(...page);
    }
    expect(seen).toMatchObject(kept.sort((a, b) => b.startedAt - a.startedAt || (a.id < b.id ? 1 : -1)));
  });

  test('expires ended runs by age and failed readers by number, but none that needs a person', async () => {
    const runs = await open();
    const needy = await endAs(runs, 'failed', {}, { attention: true });
    const [wrote, completed] = [await endAs(runs, 'failed', {}, { wrote: true }), await endAs(runs, 'completed')];
    await Promise.all(Array.from({ length: 600 }, () => endAs(runs, 'cancelled')));
    const [newest, queued] = [await endAs(runs, 'failed'), await queue(runs)];
    await runs.expire(3_600_000, 1);
    expect((await listed(runs)).sort()).toEqual([needy, wrote, completed, newest, queued].sort());
    await sleep(50);
    await runs.expire(1, 1000);
    expect((await listed(runs)).sort()).toEqual([needy, queued].sort());
    await queue(runs, { id: newest });
    expect(await journalOf(runs, newest)).toEqual([]);
  });

  test('an unknown or malformed id finds nothing', async () => {
    const runs = await open();
    await queue(runs);
    for (const id of [randomUUID(), '../store', '\0', '']) {
      const found = [runs.get(id), runs.getByKey(id), runs.read(id), runs.retake(id, 0, { attention: false })];
      expect(await Promise.all(found)).toEqual(found.map(() => undefined));
      expect([await runs.cancel(id), await runs.holdDelivery(id)]).toEqual([false, false]);
      expect(await runs.list({ limit: 1, after: { id, startedAt: 0 } })).toEqual([]);
    }
  });
});

describe.each(storeKinds)('runs in $kind, after a restart', ({ place }) => {
  test('what was running is queued ahead of the rest, and its delivery is open', async () => {
    const reopen = await place();
    const first = await reopen();
    const waiting = await queue(first.runs);
    const claim = first.runs.begin(newRun({ request: 'm' }), '"input"', true);
    const pending = claim.commit(change([1]));
    await first.close();
    await pending;
    await expect(claim.commit(change([2]))).rejects.toThrow('closed');
    expect(claim.holdsLease).toBe(false);

    const { runs } = await reopen();
    const later = await queue(runs);
    const claims = await runs.claim(5, []);
    expect(ids(claims)).toEqual([claim.run.id, waiting, later]);
    expect([claims[0].run.delivery, textsOf(claims[0].takeJournal())]).toEqual(['open', ['row 1']]);
  });
});
