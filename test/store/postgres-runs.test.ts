import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { hasPostgres, runSql } from '../support/postgres.ts';
import { scratchStore } from '../support/scratch-store.ts';
import { tcpProxy } from '../support/tcp-proxy.ts';
import { faultyLink } from './faulty-link.ts';
import { change, eventually, heardBy, newRun, outcome, testStore, textsOf } from './stores.ts';

const lapseMs = 1500;

/** `far` reaches the database through `link`, and has begun a run; `near` reaches it directly. */
async function twoInstances(makeLink) {
  const url = await scratchStore();
  const link = await makeLink(url);
  const [near, far] = [await testStore({ url }, { lapseMs }), await testStore({ url: link.url }, { lapseMs })];
  const claim = far.runs.begin(newRun({ request: 'm' }), '"input"', true);
  const heard = heardBy(claim);
  await claim.commit(change([1]));
  const journal = async () => textsOf((await near.runs.read(claim.run.id)).journal);
  return { url, link, near, far, claim, heard, journal, id: claim.run.id };
}

const nextClaim = (runs) => eventually(async () => (await runs.claim(1, []))[0] ?? expect.unreachable());

describe.runIf(hasPostgres)('runs across instances', () => {
  test('two instances never claim the same run, or begin two with one key', async () => {
    const url = await scratchStore();
    const stores = [await testStore({ url }), await testStore({ url })];
    const added = Array.from({ length: 60 }, () => newRun());
    await Promise.all(added.map((run) => stores[0].runs.add(run, '0', 100)));
    const claims = await Promise.all(added.map((_, n) => stores[n % 2].runs.claim(2, [])));
    expect(claims.flatMap((some) => some.map(({ run }) => run.id)).sort()).toEqual(added.map(({ id }) => id).sort());

    const keys = added.map(({ id }) => id);
    const begin = (store, key) =>
      store.runs
        .begin(newRun({ key }), '0')
        .commit(change([1]))
        .then(
          () => key,
          ({ code }) => code,
        );
    const answers = await Promise.all([
      ...keys.map((key) => begin(stores[0], key)),
      ...keys.toReversed().map((key) => begin(stores[1], key)),
    ]);
    expect(answers.filter((answer) => answer !== 'conflict').sort()).toEqual(keys.sort());
  });

  test.each(['cut', 'freeze'])(
    'after a %s, another takes the run over, and the first can change nothing',
    async (fault) => {
      const { link, near, far, claim, heard, journal, id } = await twoInstances(tcpProxy);
      link[fault]();
      const late = Promise.allSettled([claim.commit(change([2])), claim.finish(outcome('completed'))]);
      const taken = await nextClaim(near.runs);
      expect([claim.holdsLease, taken.run.delivery, textsOf(taken.takeJournal())]).toEqual([false, 'open', ['row 1']]);
      const kept = { ...newRun(), startedAt: 1 };
      const keeping = far.runs.keep(kept, outcome('failed'));

      link.restore();
      expect(await late).toMatchObject(
        [1, 2].map(() => ({ reason: { code: 'unavailable', facts: { harmless: false } } })),
      );
      await expect(claim.renewLease()).rejects.toThrow(/lost the run/);
      expect([heard.at(-1), (await near.runs.get(id)).run.state, await journal()]).toEqual([
        'lost',
        'running',
        ['row 1'],
      ]);

      await keeping;
      expect(await near.runs.holdDelivery(id)).toBe(true);
      await far.runs.endDelivery(id, 'open');
      expect((await near.runs.get(id)).run.delivery).toBe('held');
      const next = far.runs.begin(newRun(), '0');
      await next.commit(change([1]));
      expect([next.holdsLease, (await near.runs.get(kept.id)).run.state]).toEqual([true, 'failed']);
    },
  );

  test('an outage for all takes no run from anyone, and refuses only what is certainly not stored', async () => {
    const url = await scratchStore();
    const [linkA, linkB] = [await tcpProxy(url), await tcpProxy(url)];
    const [a, b] = await Promise.all([linkA, linkB].map((link) => testStore({ url: link.url }, { lapseMs: 4000 })));
    const claim = a.runs.begin(newRun(), '0');
    const heard = heardBy(claim);
    await claim.commit(change([1]));
    for (const link of [linkA, linkB]) link.cut();
    await eventually(() => expect(claim.holdsLease).toBe(false));

    const waiting = Promise.all([claim.commit(change([2])), claim.renewLease()]);
    const refused = a.runs.begin(newRun(), '0');
    for (const asked of [() => refused.commit(change([1])), () => a.runs.add(newRun(), '0', 9)]) {
      await expect(asked()).rejects.toMatchObject({ code: 'unavailable', facts: { harmless: true } });
    }
    expect([refused.mayBeStored, claim.isStalled, heard]).toEqual([false, true, ['stalled']]);

    await sleep(2500);
    linkB.restore();
    await eventually(() => b.runs.cancel(claim.run.id));
    await sleep(1000);
    linkA.restore();
    await waiting;
    expect([claim.holdsLease, claim.isStalled]).toEqual([true, false]);
    await eventually(() => expect(heard).toEqual(['stalled', 'cancelled']));
    expect(await b.runs.list({ limit: 9 })).toMatchObject([{ id: claim.run.id, state: 'running' }]);
  });

  test('during an outage, the latest 10,000 ended runs wait, and any that wrote', async () => {
    const url = await scratchStore();
    const link = await tcpProxy(url);
    const { runs } = await testStore({ url: link.url });
    link.cut();
    const keep = (_, n) => runs.keep({ ...newRun(), startedAt: n }, outcome('failed', { wrote: n === 0 }));
    const answers = Promise.allSettled(Array.from({ length: 10_003 }, keep));
    await expect(runs.add(newRun(), '0', 0)).rejects.toMatchObject({ code: 'unavailable' });
    link.restore();
    expect((await answers).flatMap(({ reason }, n) => (reason ? n : []))).toEqual([1, 2]);
    expect(await runSql(url, 'select count(*)::int from api_bridge.runs')).toEqual([{ count: 10_001 }]);
  });

  test('a batch whose answer was lost applies once, and gives that answer', async () => {
    const { link, near, far, claim, id } = await twoInstances(faultyLink);
    const [fresh, twin, added] = [
      far.runs.begin(newRun({ key: 'k' }), '0'),
      far.runs.begin(newRun({ id: randomUUID(), key: 'taken' }), '0'),
      newRun(),
    ];
    await near.runs.add(newRun({ key: 'taken' }), '0', 9);
    link.loseAnswerTo(id);
    const answers = await Promise.allSettled([
      claim.finish(outcome('failed')),
      fresh.commit(change([1])),
      twin.commit(change([1])),
      far.runs.add(added, '0', 9),
    ]);
    expect(answers.map(({ reason }) => reason && [reason.code, reason.facts.harmless])).toEqual([
      undefined,
      undefined,
      ['conflict', true],
      ['unavailable', false],
    ]);
    expect([(await near.runs.get(id)).run.revision, (await near.runs.get(added.id)).run.state]).toEqual([1, 'queued']);
  });

  test('a batch that arrives late does not undo a later one', async () => {
    const { link, claim, heard, journal, id } = await twoInstances(faultyLink);
    const held = link.holdBack(id);
    await claim.commit(change([2]));
    await claim.commit(change([3], [2]));
    await (await held)();
    expect([heard, await journal()]).toEqual([['stalled'], ['row 1', 'row 3']]);
  });

  test('a claim that is never answered, even one that arrives late, strands no run and frees no other', async () => {
    const { link, near, far, id } = await twoInstances(faultyLink);
    const held = link.holdBack('has_journal');
    await expect(far.runs.claim(1, [])).rejects.toMatchObject({ code: 'unavailable' });
    await sleep(lapseMs / 2);
    const run = newRun();
    await near.runs.add(run, '0', 9);
    await (await held)();
    expect((await nextClaim(near.runs)).run.id).toBe(run.id);
    expect((await near.runs.get(id)).run.state).toBe('running');
  });

  test('a retake or a hold whose answer was lost is put back', async () => {
    const { link, near, far, claim, id } = await twoInstances(faultyLink);
    await Promise.all([claim.finish(outcome('failed')), far.runs.endDelivery(id, 'open')]);
    link.loseAnswerTo("set delivery = 'held'");
    await expect(far.runs.holdDelivery(id)).rejects.toMatchObject({ code: 'unavailable' });
    await eventually(async () => expect(await near.runs.holdDelivery(id)).toBe(true));
    link.loseAnswerTo('commit\0');
    await expect(far.runs.retake(id, 1, { attention: false, attempt: 2 })).rejects.toMatchObject({
      code: 'unavailable',
    });
    expect((await nextClaim(near.runs)).run).toMatchObject({ id, attempt: 2 });
  });

  test('an instance whose lease has ended claims nothing under it', async () => {
    const url = await scratchStore();
    const { runs } = await testStore({ url }, { lapseMs: 600_000 });
    await runs.add(newRun(), '0', 9);
    await runSql(url, 'delete from api_bridge.leases');
    expect(await runs.claim(1, [])).toEqual([]);
  });

  test('an offer that arrives after its withdrawal offers nothing', async () => {
    const { link, near, far, id: run } = await twoInstances(faultyLink);
    const task = { id: randomUUID(), queue: 'q', payload: '0', run };
    const held = link.holdBack(task.id);
    await expect(far.tasks.offer(task)).rejects.toMatchObject({ code: 'unavailable' });
    expect(await far.tasks.withdraw(task.id)).toBe(true);
    await (await held)();
    expect(await near.tasks.claim('q', 'worker', 1, 60_000)).toEqual([]);
  });

  test("a silent instance's own task is held back until it is heard again, but not its run's", async () => {
    const { link, near, far, id: run } = await twoInstances(tcpProxy);
    const [own, ofRun] = [randomUUID(), randomUUID()];
    await far.tasks.offer({ id: own, queue: 'q', payload: '0' });
    await far.tasks.offer({ id: ofRun, queue: 'q', payload: '0', run });
    link.cut();
    await nextClaim(near.runs);
    expect(await near.tasks.claim('q', 'worker', 9, 60_000)).toMatchObject([{ id: ofRun }]);
    link.restore();
    await eventually(async () => expect(await near.tasks.claim('q', 'worker', 9, 60_000)).toMatchObject([{ id: own }]));
  });
});
