import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { hang, mockUpstream } from '../support/mock-upstream.ts';
import { hasPostgres } from '../support/postgres.ts';
import { scratchFolder } from '../support/scratch.ts';
import { scratchStore } from '../support/scratch-store.ts';
import { eventually } from '../support/server.ts';
import { tcpProxy } from '../support/tcp-proxy.ts';
import { gate, inProcess, post, serve } from './bridges.ts';

const paying = (url) => ({ steps: [post('pay', `${url}/pay`, { input: { body: '${request.body}' } })] });
const limits = { runsInFlight: 16 };

const places = [
  ['files', async () => ({ data: scratchFolder(), config: { limits } })],
  ['PostgreSQL', async () => ({ config: { limits, store: await scratchStore() } })],
].filter(([kind]) => kind === 'files' || hasPostgres);

describe.each(places)('background runs in %s', (_, place) => {
  test('a kill under load loses no acknowledged run, and repeats none that had begun', async () => {
    const options = await place();
    // Every tenth payment hangs, so that some runs are always in the middle of their write.
    const upstream = await mockUpstream({ '/pay': ({ json }) => (json.n % 10 === 0 ? hang() : sleep(50, {})) });
    const first = await serve(options);
    await first.put('pay', paying(upstream.url));
    const acknowledged = new Map();
    let next = 0;
    const feed = async () => {
      while (next < 2000) {
        const n = next++;
        acknowledged.set(n, await first.accept('pay', { n }));
      }
    };
    const feeding = Promise.allSettled([feed(), feed(), feed(), feed()]);
    await eventually(() =>
      expect(upstream.calls.length > 10 && acknowledged.size > upstream.calls.length + 20).toBe(true),
    );
    await first.crash();
    await feeding;

    const hung = upstream.calls.map(({ json }) => json.n).filter((n) => n % 10 === 0);
    const second = await serve({ ...options, config: { ...options.config, limits: {} } });
    const isSettled = ({ state }) => state === 'completed' || state === 'interrupted';
    const states = new Map();
    for (const [n, id] of acknowledged) {
      if (n % 10 === 0 && !hung.includes(n)) continue;
      await eventually(async () => {
        const run = (await second.api('GET', `/api/runs/${id}`)).json;
        expect(run).toSatisfy(isSettled);
        states.set(n, run.state);
      });
    }
    const paid = upstream.calls.map(({ json }) => json.n);
    expect(new Set(paid).size).toBe(paid.length);
    for (const n of hung.filter((n) => acknowledged.has(n))) expect(states.get(n)).toBe('interrupted');
    const completed = [...states.keys()].filter((n) => states.get(n) === 'completed');
    expect(paid).toEqual(expect.arrayContaining(completed));
    expect(states.size - completed.length).toBeLessThanOrEqual(limits.runsInFlight);
  });

  test('SIGTERM lets running runs finish, and leaves queued ones for the next start', async () => {
    const options = await place();
    options.config.limits = { runsInFlight: 1 };
    const bank = gate();
    const upstream = await mockUpstream({ '/pay': () => bank.opened });
    const first = await serve(options);
    await first.put('pay', paying(upstream.url));
    const ids = [await first.accept('pay', { n: 1 }), await first.accept('pay', { n: 2 })];
    await eventually(() => expect(upstream.calls).toHaveLength(1));
    const stopped = first.stop('SIGTERM');
    await eventually(async () => expect((await first.api('GET', '/readyz').catch(() => ({}))).status).not.toBe(200));
    bank.open({});
    await stopped;
    expect(upstream.calls).toHaveLength(1);
    const second = await inProcess(options);
    for (const id of ids) await second.becomes(id, 'completed');
    expect(upstream.calls.map(({ json }) => json.n)).toEqual([1, 2]);
  });
});

describe.runIf(hasPostgres)('two instances on one database', () => {
  async function pair(steps) {
    const store = await scratchStore();
    const link = await tcpProxy(store);
    const a = await inProcess({ config: { store: link.url } });
    await a.put('w', { steps });
    return { a, link, joinB: () => inProcess({ config: { store } }) };
  }

  test('every run happens once, whichever instance accepted it', async () => {
    const upstream = await mockUpstream({ '/pay': {} });
    const { a, joinB } = await pair(paying(upstream.url).steps);
    const both = [a, await joinB()];
    const numbers = Array.from({ length: 60 }, (_, n) => n);
    const ids = await Promise.all(numbers.map((n) => both[n % 2].accept('w', { n })));
    for (const [n, id] of ids.entries()) await both[(n + 1) % 2].becomes(id, 'completed');
    expect(upstream.calls.map(({ json }) => json.n).sort((x, y) => x - y)).toEqual(numbers);
  });

  test('a run outlives the instance that accepted it, though the others do not have its file yet', async () => {
    const store = await scratchStore();
    const bank = gate();
    const upstream = await mockUpstream({ '/pay': () => bank.opened });
    const workflows = scratchFolder({ 'pay.json': JSON.stringify(paying(upstream.url)) });
    const newer = await serve({ config: { store, workflows, limits: { runsInFlight: 1 } } });
    await newer.accept('pay', { n: 1 });
    await eventually(() => expect(upstream.calls).toHaveLength(1));
    const queued = await newer.accept('pay', { n: 2 });
    await newer.stop('SIGKILL');
    bank.open({});

    const older = await inProcess({ config: { store } });
    await older.becomes(queued, 'completed');
    expect(upstream.calls.map(({ json }) => json.n)).toEqual([1, 2]);
    expect((await older.execute('pay', {})).status).toBe(404);
  });

  test("one instance's runs are served and cancelled through the other", async () => {
    const { a, joinB } = await pair([{ id: 'ask', type: 'task', name: 'job', input: '${request.body}' }]);
    const served = await a.accept('w', { n: 1 });
    await a.becomes(served, 'running');
    const cancelled = await a.accept('w', { n: 2 });
    await a.becomes(cancelled, 'running');
    const b = await joinB();
    await b.api('POST', `/api/runs/${cancelled}/cancel`);
    await b.becomes(cancelled, 'cancelled');
    const tasks = (await b.api('GET', '/api/tasks/poll/batch/job?count=5&timeout=30000')).json;
    expect(tasks).toMatchObject([{ inputData: { n: 1 } }]);
    await b.api('POST', '/api/tasks', {
      body: { taskId: tasks[0].taskId, status: 'COMPLETED', outputData: { ok: 1 } },
    });
    expect((await b.becomes(served, 'completed')).reply.body).toEqual({ ok: 1 });
  });

  test("an instance shows its own runs' traces during an outage", async () => {
    const { a, link } = await pair([{ id: 'out', type: 'transform', value: 1 }]);
    const queued = await a.accept('w');
    await a.becomes(queued, 'completed');
    link.cut();
    const { headers } = await a.execute('w', {});
    const read = async (id) => (await a.api('GET', `/api/runs/${id}`)).json;
    expect(await read(headers['bridge-run-id'])).toMatchObject({ state: 'completed', steps: [{ id: 'out' }] });
    expect(await read(queued)).toMatchObject({ code: 'unavailable' });
    link.restore();
  });

  test('a run that ends during an outage is stored afterwards', async () => {
    const bank = gate();
    const upstream = await mockUpstream({ '/pay': () => bank.opened });
    const { a, link } = await pair(paying(upstream.url).steps);
    const id = await a.accept('w', { n: 1 });
    await eventually(() => expect(upstream.calls).toHaveLength(1));
    link.cut();
    bank.open({ paid: true });
    await eventually(() => expect(a.log()).toContain('PostgreSQL cannot be reached'));
    const refused = await a.api('POST', '/execute/w', { body: {}, headers: { prefer: 'respond-async' } });
    expect(refused.json).toMatchObject({ status: 503, code: 'unavailable' });
    link.restore();
    expect((await a.becomes(id, 'completed')).reply.body).toEqual({ paid: true });
    await a.becomes(await a.accept('w', { n: 2 }), 'completed');
    expect(upstream.calls).toHaveLength(2);
  });
});
