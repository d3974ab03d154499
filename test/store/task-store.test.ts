import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { change, eventually, newRun, outcome, storeKinds } from './stores.ts';

const LONG = 600_000;

describe.each(storeKinds)('worker tasks in $kind', ({ place }) => {
  async function open() {
    const { tasks } = await (await place())();
    const heard = { offered: [], reported: [] };
    tasks.listen({ offered: (queue) => heard.offered.push(queue), reported: (id) => heard.reported.push(id) });
    const offer = async (queue = 'q') => {
      const id = randomUUID();
      await tasks.offer({ id, queue, payload: '"payload"' });
      return id;
    };
    const claim = (holder, leaseMs = LONG) => tasks.claim('q', holder, 1, leaseMs);
    return { tasks, heard, offer, claim };
  }

  test('hands each task of a queue out once, oldest first', async () => {
    const { tasks, heard, offer, claim } = await open();
    await offer('other');
    const offered = [];
    for (let n = 0; n < 9; n++) offered.push(await offer());
    await eventually(() => expect(heard.offered).toContain('q'));
    expect(await claim('one')).toEqual([{ id: offered[0], payload: '"payload"', polls: 1, progress: null }]);
    const together = await Promise.all(['a', 'b', 'c', 'd'].map((holder) => tasks.claim('q', holder, 3, LONG)));
    const claimed = together.flat().map(({ id }) => id);
    expect(claimed.sort()).toEqual(offered.slice(1).sort());
  });

  test("takes the holder's first outcome, and nobody else's", async () => {
    const { tasks, heard, offer, claim } = await open();
    const id = await offer();
    expect(await tasks.change(id, 'one', { outcome: '0' })).toBe('foreign');
    await claim('one');
    expect(await tasks.change(id, 'two', { outcome: '0' })).toBe('foreign');
    expect(await tasks.outcomes([id])).toEqual(new Map());
    expect(await tasks.change(id, 'one', { outcome: '1' })).toBe('changed');
    expect(await tasks.change(id, 'one', { outcome: '2' })).toBe('ignored');
    await eventually(() => expect(heard.reported).toEqual([id]));
    expect(await tasks.outcomes([id])).toEqual(new Map([[id, '1']]));
    await tasks.end(id);
    expect(await tasks.change(id, 'one', { outcome: '3' })).toBe('ignored');
    expect(await tasks.change(id, 'two', { outcome: '3' })).toBe('foreign');
    for (const unknown of [randomUUID(), '\0'])
      expect(await tasks.change(unknown, 'one', { outcome: '0' })).toBe('unknown');
  });

  test('an ended lease is final', async () => {
    const { tasks, offer, claim } = await open();
    const id = await offer();
    await claim('one', 1);
    await sleep(20);
    expect(await tasks.change(id, 'one', { leaseMs: LONG })).toBe('ignored');
    await tasks.giveBack([id]);
    expect([await claim('one'), await claim('two'), await tasks.withdraw(id)]).toEqual([[], [], false]);
    expect(await tasks.outcomes([id])).toEqual(new Map([[id, null]]));
  });

  test('a renewal sets the end of the lease anew, and offers nothing', async () => {
    const { tasks, offer, claim } = await open();
    const id = await offer();
    await claim('one');
    expect(await tasks.change(id, 'one', { leaseMs: LONG })).toBe('changed');
    expect([await claim('one'), await tasks.outcomes([id])]).toEqual([[], new Map()]);
    await tasks.change(id, 'one', { leaseMs: 1 });
    await eventually(async () => expect(await tasks.outcomes([id])).toEqual(new Map([[id, null]])));
  });

  test('a callback is offered when it is due, to its holder alone', async () => {
    const { tasks, heard, offer, claim } = await open();
    const id = await offer();
    await claim('one');
    await tasks.change(id, 'one', { leaseMs: LONG, callback: { afterMs: LONG / 2, progress: '1' } });
    expect(await claim('one')).toEqual([]);
    heard.offered.length = 0;
    await tasks.change(id, 'one', { leaseMs: LONG, callback: { afterMs: 1, progress: '2' } });
    await eventually(() => expect(heard.offered).toContain('q'));
    expect([await claim('two'), await tasks.withdraw(id)]).toEqual([[], false]);
    await eventually(async () => expect(await claim('one')).toMatchObject([{ id, polls: 2, progress: '2' }]));
  });

  test('a task that is given back is as if never claimed', async () => {
    const { tasks, offer, claim } = await open();
    const id = await offer();
    await claim('one');
    await tasks.giveBack([id]);
    expect(await claim('two')).toMatchObject([{ id, polls: 1 }]);
    await tasks.giveBack([id]);
    expect([await tasks.withdraw(id), await tasks.withdraw(id), await claim('one')]).toEqual([true, true, []]);
  });

  test('of a claim and a withdrawal at the same moment, exactly one succeeds', async () => {
    const { tasks, offer, claim } = await open();
    for (let round = 0; round < 20; round++) {
      const id = await offer();
      const withdrawal = round % 2 ? tasks.withdraw(id) : undefined;
      const [claimed, withdrawn] = await Promise.all([claim('one'), withdrawal ?? tasks.withdraw(id)]);
      expect(claimed.length + Number(withdrawn)).toBe(1);
    }
  });

  async function runWithTask({ runs, tasks }) {
    const claim = runs.begin(newRun(), '0');
    await claim.commit(change([1]));
    const task = { id: randomUUID(), queue: 'q', payload: '"payload"', run: claim.run.id };
    await tasks.offer(task);
    return { claim, task, id: task.id };
  }

  test("a run's task outlives its instance, with its lease and its outcome; any other does not", async () => {
    const reopen = await place();
    const first = await reopen();
    const [reported, leased, waiting] = [await runWithTask(first), await runWithTask(first), await runWithTask(first)];
    await first.tasks.claim('q', 'one', 2, LONG);
    await first.tasks.change(reported.id, 'one', { outcome: '1' });
    await first.tasks.offer({ id: randomUUID(), queue: 'q', payload: '0' });
    await first.close();

    const { tasks } = await reopen();
    for (const { task } of [reported, leased, waiting]) await tasks.offer(task);
    expect(await tasks.claim('q', 'two', 9, LONG)).toMatchObject([{ id: waiting.id, polls: 1 }]);
    expect(await tasks.change(leased.id, 'one', { outcome: '2' })).toBe('changed');
    const outcomes = await tasks.outcomes([reported.id, leased.id, waiting.id]);
    expect(Object.fromEntries(outcomes)).toEqual({ [reported.id]: '1', [leased.id]: '2' });
  });

  test('a lease does not run while no instance does', async () => {
    const reopen = await place();
    const first = await reopen();
    const { id } = await runWithTask(first);
    await first.tasks.claim('q', 'one', 1, 1500);
    await first.close();
    await sleep(1600);
    const { tasks } = await reopen();
    expect(await tasks.outcomes([id])).toEqual(new Map());
    await eventually(async () => expect(await tasks.outcomes([id])).toEqual(new Map([[id, null]])));
  });

  test("an offer revives a run's task only if no worker ever held it", async () => {
    const store = await (await place())();
    const { tasks } = store;
    const { id, task } = await runWithTask(store);
    expect(await tasks.withdraw(id)).toBe(true);
    expect(await tasks.outcomes([id])).toEqual(new Map());
    await tasks.offer(task);
    expect(await tasks.claim('q', 'one', 9, LONG)).toMatchObject([{ id, payload: '"payload"' }]);
    await tasks.end(id);
    await tasks.offer(task);
    expect([await tasks.claim('q', 'one', 9, LONG), await tasks.outcomes([id])]).toEqual([[], new Map([[id, null]])]);
  });

  test('ends the tasks of runs that are completed, cancelled or gone', async () => {
    const store = await (await place())({ lapseMs: 1000 });
    const ids = {};
    for (const state of ['failed', 'completed', 'cancelled']) {
      const { claim, id } = await runWithTask(store);
      await store.tasks.claim('q', 'one', 1, LONG);
      await claim.finish(outcome(state));
      ids[state] = id;
    }
    ids.gone = randomUUID();
    await store.tasks.offer({ id: ids.gone, queue: 'q', payload: '0', run: randomUUID() });
    await store.tasks.claim('q', 'one', 1, LONG);
    await eventually(async () => {
      const ended = await store.tasks.outcomes(Object.values(ids));
      expect(new Set(ended.keys())).toEqual(new Set([ids.completed, ids.cancelled, ids.gone]));
    });
  });
});
