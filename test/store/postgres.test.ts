import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { silentLog } from '../../src/base/log.ts';
import { copyStore } from '../../src/store/copy-store.ts';
import { hasPostgres, runSql, scratchDatabase } from '../support/postgres.ts';
import { scratchFolder } from '../support/scratch.ts';
import { tcpProxy } from '../support/tcp-proxy.ts';
import { change, eventually, followed, head, newRun, saveAll, testStore, textsOf, trace } from './stores.ts';

describe.runIf(hasPostgres)('instances that share PostgreSQL', () => {
  it('start together on an empty database, and never decide on a stale head', async () => {
    const url = await scratchDatabase();
    const stores = await Promise.all([1, 2, 3].map(() => testStore({ url })));
    const views = await Promise.all(stores.map(followed));
    const saves = [0, 1, 2, 0, 1, 2, 0, 1, 2].map((at) =>
      stores[at].definitions.change(() => head('w', (views[at].get('w')?.version ?? 0) + 1)),
    );
    await Promise.all(saves);
    await eventually(() => expect(views.map((heads) => heads.get('w').version)).toEqual([9, 9, 9]));
  });

  it('refuse a change that has waited too long for its turn, and take later ones', async () => {
    const store = await testStore({ url: await scratchDatabase() });
    const heads = await followed(store);
    const slow = store.definitions.change(() => {
      const clock = vi.spyOn(performance, 'now').mockReturnValue(performance.now() + 11_000);
      onTestFinished(() => clock.mockRestore());
      return head('slow', 1);
    });
    await expect(saveAll(store, head('late', 1))).rejects.toMatchObject({ status: 503, facts: { harmless: true } });
    await slow;
    await saveAll(store, head('later', 1));
    expect([...heads.keys()]).toEqual(['slow', 'later']);
  });

  it('share locks and traces', async () => {
    const url = await scratchDatabase();
    const [a, b] = [await testStore({ url }), await testStore({ url })];
    const events = [];
    const hold = ({ state }) =>
      state.withLock('token', async () => {
        events.push('in');
        await sleep(100);
        events.push('out');
      });
    await Promise.all([hold(a), hold(b)]);
    expect(events).toEqual(['in', 'out', 'in', 'out']);

    for (let index = 0; index < 1500; index++) a.traces.record(trace(`run ${index}`));
    await eventually(async () => expect(await b.traces.list({ limit: 5000 })).toHaveLength(1000));
    expect(await b.traces.get('run 1499')).toEqual(trace('run 1499'));
  });

  it.each(['cut', 'freeze'])('refuse work through a %s, and catch up after it', async (fault) => {
    const url = await scratchDatabase();
    const proxy = await tcpProxy(url);
    const log = { ...silentLog, error: vi.fn() };
    const [near, far] = [await testStore({ url }), await testStore({ url: proxy.url }, { log })];
    const heads = await followed(far);

    proxy[fault]();
    const waiting = [saveAll(far, head('lost', 1)), ...Array.from({ length: 30 }, () => far.state.get('k'))];
    expect(await Promise.allSettled(waiting)).toMatchObject(waiting.map(() => ({ reason: { code: 'unavailable' } })));
    await eventually(() => expect(log.error).toHaveBeenCalledOnce());
    await expect(far.state.set('k', 'v')).rejects.toMatchObject({ code: 'unavailable', facts: { harmless: true } });
    await saveAll(near, head('missed', 1));
    far.traces.record(trace('meanwhile'));
    expect(await far.traces.get('meanwhile')).toBeDefined();
    await expect(far.traces.list({ limit: 1 })).rejects.toMatchObject({ code: 'unavailable' });

    proxy.restore();
    await eventually(() => expect([...heads.keys()]).toEqual(['missed']));
    await eventually(async () => expect(await near.traces.get('meanwhile')).toBeDefined());
    await saveAll(far, head('later', 1));
  });

  it('follow a database that is put back to an earlier state', async () => {
    const url = await scratchDatabase();
    const store = await testStore({ url });
    const heads = await followed(store);
    await saveAll(store, head('old', 1), head('new', 1));
    await runSql(
      url,
      `delete from api_bridge.heads where name = 'new'; delete from api_bridge.versions where name = 'new'`,
    );
    await store.definitions.change(() => undefined);
    expect([...heads.keys()]).toEqual(['old']);
  });

  it('refuse a schema from a newer release', async () => {
    const url = await scratchDatabase();
    await (await testStore({ url })).close();
    await runSql(url, 'insert into api_bridge.migrations (version) values (99)');
    await expect(testStore({ url })).rejects.toThrow(/schema version 99, from a newer/);
  });

  it('say why they cannot start, without the password', async () => {
    const proxy = await tcpProxy(await scratchDatabase());
    proxy.cut();
    const address = `127.0.0.1:${proxy.port}`;
    const urls = ['hunter2', 'x@hunter2#y', '12/hunter2', 'hunter2%zz'].map(
      (secret) => `postgres://u:${secret}@${address}/d`,
    );
    for (const url of [...urls, `mysql://u:hunter2@${address}/d`, 'postgres://u:hunter2']) {
      const error = await testStore({ url }).catch((thrown) => thrown);
      expect(error.name).toBe('StartError');
      expect(error.message).not.toContain('hunter2');
    }
  });
});

describe.runIf(hasPostgres)('copying a file store', () => {
  it('brings history, values, runs, journals and tasks, once, and only from a folder at rest', async () => {
    const [dataFolder, url] = [scratchFolder(), await scratchDatabase()];
    await expect(copyStore(dataFolder, url, silentLog)).rejects.toThrow(/no store in/);
    const files = await testStore({ dataFolder });
    await saveAll(files, head('a', 1), head('a', 2), head('gone', 1), head('gone', 1, { state: 'deleted' }));
    await files.state.set('refresh', 'token');
    const queued = Array.from({ length: 40 }, () => newRun());
    for (const run of queued) await files.runs.add(run, '{"n":1}', 100);
    const begun = files.runs.begin(newRun({ key: 'k', request: 'r' }), '"begun"', true);
    await begun.commit(change([1, 2]));
    const task = { id: crypto.randomUUID(), queue: 'q', payload: '0', run: begun.run.id };
    await files.tasks.offer(task);
    await files.tasks.claim('q', 'worker', 1, 600_000);
    const heads = await followed(files);
    await expect(copyStore(dataFolder, url, silentLog)).rejects.toThrow(/in use/);
    await files.close();

    expect(await copyStore(dataFolder, url, silentLog)).toEqual({
      workflows: 2,
      versions: 3,
      values: 1,
      runs: 41,
      tasks: 1,
    });
    await expect(copyStore(dataFolder, url, silentLog)).rejects.toThrow(/already has workflows/);
    const copy = await testStore({ url });
    expect(await followed(copy)).toEqual(heads);
    expect((await copy.definitions.read('a', 1)).source).toBe('text 1 of a');
    expect(await copy.state.get('refresh')).toBe('token');
    const later = newRun();
    await copy.runs.add(later, '0', 100);
    const claims = await copy.runs.claim(100, []);
    expect(claims.map(({ run }) => run.id)).toEqual([begun.run, ...queued, later].map(({ id }) => id));
    expect(claims[0].run).toEqual({ ...begun.run, delivery: 'open' });
    expect(textsOf(claims[0].takeJournal())).toEqual(['row 1', 'row 2']);
    expect(await copy.tasks.change(task.id, 'worker', { outcome: '1' })).toBe('changed');
  });
});
