import { describe, expect, test } from 'vitest';
import { ledgerRoute } from '../runs/support.ts';
import { cli, serveProcess } from '../support/cli.ts';
import { mockUpstream } from '../support/mock-upstream.ts';
import { hasPostgres } from '../support/postgres.ts';
import { scratchFolder } from '../support/scratch.ts';
import { scratchStore } from '../support/scratch-store.ts';
import { eventually, restClient, startBridge } from '../support/server.ts';
import { gate, keyOf, places, post } from './bridges.ts';

const HOUR = 3_600_000;
/** A new schedule counts from the real time of its save, so the clock's times lie after that. */
const YEAR = new Date().getUTCFullYear() + 2;
const hour = (count) => Date.UTC(YEAR, 0, 1, count);
const iso = (time) => new Date(time).toISOString();

/** Stands still until it is set. Whoever sleeps on it is woken every few real milliseconds. */
function settableClock() {
  const clock = {
    time: Date.now(),
    now: () => clock.time,
    after(_milliseconds, callback) {
      const timer = setTimeout(callback, 5);
      return () => clearTimeout(timer);
    },
  };
  return clock;
}

async function bridgeOn(clock, { config, data } = {}) {
  const bridge = await startBridge({ config, dataFolder: data, scheduleClock: clock });
  const view = async () => (await bridge.api('GET', '/api/schedules')).json.schedules[0];
  const shows = (wanted) => eventually(async () => expect(await view()).toMatchObject(wanted));
  return {
    ...bridge,
    view,
    shows,
    act: (action) => bridge.api('POST', `/api/schedules/w/${action}`),
    /** Moves the clock, and waits until the tick is dealt with and the last run is in `state`. */
    async tick(time, state = 'completed') {
      clock.time = time;
      await eventually(async () => {
        const { nextTick, lastRuns } = await view();
        expect(Date.parse(nextTick)).toBeGreaterThan(time);
        expect(lastRuns[0].state).toBe(state);
      });
    },
  };
}

const send = (id, url, more) =>
  post(id, url, { input: { body: [id, '${run.scheduledAt}'] }, idempotencyKey: true, ...more });
const hourly = (steps) => ({ access: 'internal', schedule: { every: '1h' }, steps });

describe.each(places)('a schedule in $store', ({ place }) => {
  test('skips ticks while its run goes on, makes missed ones one, and stays paused through a restart', async () => {
    const [clock, where, slow, book] = [settableClock(), await place(), gate(), ledgerRoute()];
    const up = await mockUpstream({ '/in': (call) => slow.opened.then(() => book(call)) });
    const first = await bridgeOn(clock, where);
    await first.put('w', hourly([send('a', `${up.url}/in`)]));
    await first.tick(hour(0), 'running');
    await first.tick(hour(1), 'running');
    expect((await first.act('run')).status).toBe(409);
    slow.open();
    await first.shows({ skipped: 1, every: '1h', lastRuns: [{ state: 'completed' }] });
    expect((await first.api('GET', '/metrics')).text).toContain(
      'bridge_schedule_ticks_total{workflow="w",outcome="skipped"} 1',
    );
    await first.close();

    clock.time = hour(9) + 5000;
    const second = await bridgeOn(clock, where);
    await second.tick(clock.time);
    expect((await second.act('pause')).json).toMatchObject({ paused: true, nextTick: null });
    await second.close();

    clock.time = hour(12) + 5000;
    const third = await bridgeOn(clock, where);
    expect((await third.act('run')).status).toBe(202);
    await eventually(() => expect(book.made).toHaveLength(3));
    clock.time = hour(14) + 5000;
    expect((await third.act('resume')).json.nextTick).toBe(iso(hour(15)));
    await third.tick(clock.time);
    await third.tick(hour(15));
    expect(book.made.map(([, at]) => at)).toEqual([hour(0), hour(9), hour(12) + 5000, hour(15)].map(iso));
  });

  test('reruns a run that left writes behind, and gives up after three reruns until it is dismissed', async () => {
    let isDown = true;
    const [clock, book] = [settableClock(), ledgerRoute(({ json }) => isDown && json[0] === 'b' && 400)];
    const up = await mockUpstream({ '/in': book });
    const bridge = await bridgeOn(clock, await place());
    await bridge.put('w', hourly([send('a', `${up.url}/in`), send('b', `${up.url}/in`)]));
    await bridge.tick(hour(0), 'failed');
    isDown = false;
    await bridge.tick(hour(1));
    clock.time += 2000;
    await bridge.shows({ lastRuns: [{ state: 'completed' }, { state: 'completed' }] });
    const both = (time) => [
      ['a', iso(time)],
      ['b', iso(time)],
    ];
    expect(book.made).toEqual([...both(hour(0)), ...both(hour(1))]);

    isDown = true;
    for (const count of [2, 3, 4, 5, 6]) await bridge.tick(hour(count), 'failed');
    const { lastRuns, skipped } = await bridge.view();
    expect((await bridge.api('GET', `/api/runs/${lastRuns[0].id}`)).json).toMatchObject({
      attempt: 4,
      attention: true,
    });
    expect(skipped).toBe(1);
    isDown = false;
    await bridge.api('POST', `/api/runs/${lastRuns[0].id}/dismiss`);
    await bridge.tick(hour(7));
    expect(book.made.slice(4)).toEqual([['a', iso(hour(2))], ...both(hour(7))]);
  });

  test('keeps such a run past runs.keepFor, and leaves it to a person once the workflow has changed', async () => {
    const [clock, where] = [settableClock(), await place()];
    const up = await mockUpstream({ '/in': ledgerRoute(({ json }) => json[0] === 'b' && 400) });
    const bridge = await bridgeOn(clock, { ...where, config: { ...where.config, runs: { keepFor: '1s' } } });
    const definition = hourly([send('a', `${up.url}/in`), send('b', `${up.url}/in`)]);
    await bridge.put('w', definition);
    await bridge.tick(hour(0), 'failed');
    await bridge.put('other', { steps: [{ id: 'a', type: 'transform', value: 1 }] });
    const { runId } = (await bridge.execute('other', {}, { headers: { prefer: 'respond-async' } })).json;
    await eventually(async () => expect((await bridge.api('GET', `/api/runs/${runId}`)).status).toBe(404));
    await bridge.put('w', { ...definition, description: 'Changed' });
    await bridge.tick(hour(1), 'failed');
    await bridge.shows({ skipped: 1, lastRuns: [{ attention: true }] });
    expect(up.calls).toHaveLength(2);
  });
});

test.runIf(hasPostgres)('three instances start one run for each tick', async () => {
  const [clock, book, config] = [settableClock(), ledgerRoute(), { store: await scratchStore() }];
  const up = await mockUpstream({ '/in': book });
  const bridge = await bridgeOn(clock, { config });
  await Promise.all([bridgeOn(clock, { config }), bridgeOn(clock, { config })]);
  await bridge.put('w', hourly([send('a', `${up.url}/in`)]));
  const times = Array.from({ length: 10 }, (_, count) => hour(count));
  for (const time of times) await bridge.tick(time);
  expect(book.made.map(([, at]) => at)).toEqual(times.map(iso));
  expect((await bridge.view()).skipped).toBe(0);
});

test('reruns go on while each gets further, and stop at a page that is always refused', async () => {
  const seen = new Set();
  const refusesOnce = ({ json: [page] }) => page > 0 && (page === 6 || !seen.has(page)) && seen.add(page) && 422;
  const [clock, book] = [settableClock(), ledgerRoute(refusesOnce)];
  const up = await mockUpstream({ '/in': book, '/pages': ({ query }) => [Number(query.page)] });
  const bridge = await bridgeOn(clock);
  const perBatch = [send('save', `${up.url}/in`, { input: { body: '${batch}' } })];
  const paginate = { type: 'page', param: 'page', start: 0 };
  await bridge.put('w', hourly([{ id: 'copy', type: 'http', target: { url: `${up.url}/pages` }, paginate, perBatch }]));
  for (let count = 0; count < 10; count++) await bridge.tick(hour(count), 'failed');
  expect(book.made.flat()).toEqual([0, 1, 2, 3, 4, 5]);
  await bridge.shows({ skipped: 1, lastRuns: [{ attention: true }] });
});

test('a nightly schedule runs once on the nights of both clock changes', async () => {
  const [clock, book] = [settableClock(), ledgerRoute()];
  const up = await mockUpstream({ '/in': book });
  const bridge = await bridgeOn(clock);
  const schedule = { cron: '30 2 * * *', timezone: 'Europe/Berlin', input: { region: 'eu' } };
  await bridge.put('w', {
    schedule,
    steps: [post('a', `${up.url}/in`, { input: { body: ['${context.region}', '${run.scheduledAt}'] } })],
  });
  const lastSunday = (month) => Date.UTC(YEAR, month, 31 - new Date(Date.UTC(YEAR, month, 31)).getUTCDay());
  for (const [midnight, due] of [
    [lastSunday(2), HOUR],
    [lastSunday(9), HOUR / 2],
  ]) {
    await bridge.tick(midnight - HOUR);
    book.made.length = 0;
    for (let time = midnight; time <= midnight + 4 * HOUR; time += HOUR / 4) await bridge.tick(time);
    expect(book.made).toEqual([['eu', iso(midnight + due)]]);
  }
});

test("a rerun of a caller's run keeps its run.scheduledAt", async () => {
  let isDown = true;
  const book = ledgerRoute(({ json }) => isDown && json[0] === 'b' && 400);
  const up = await mockUpstream({ '/in': book });
  const bridge = await startBridge({ dataFolder: scratchFolder() });
  await bridge.put('w', { steps: [send('a', `${up.url}/in`), send('b', `${up.url}/in`)] });
  const runId = (await bridge.execute('w', {})).headers['bridge-run-id'];
  isDown = false;
  await bridge.api('POST', `/api/runs/${runId}/rerun`);
  await eventually(() =>
    expect(book.made).toEqual([
      ['a', book.made[0][1]],
      ['b', book.made[0][1]],
    ]),
  );
});

test.each([
  [{ schedule: {} }, 'needs "cron" or "every"'],
  [{ schedule: { cron: '61 * * * *' } }, '"cron" cannot be read'],
  [{ schedule: { cron: '0 0 6 * * *' } }, 'five fields'],
  [{ schedule: { cron: '0 0 30 2 *' } }, 'matches no date'],
  [{ schedule: { cron: '@daily', timezone: 'Europe/Berln' } }, 'name of a time zone'],
  [{ schedule: { cron: '@daily', every: '1h' } }, 'either'],
  [{ schedule: { every: '1h', timezone: 'UTC' } }, 'goes with "cron"'],
  [{ schedule: { every: '500ms' } }, '1s or more'],
  [{ schedule: { every: '1h', tenants: [] } }, 'tenants'],
  [{ schedule: { every: '1h', input: { at: '${now()}' } } }, 'taken as written'],
  [
    {
      schedule: { every: '1h', input: { n: 'x' } },
      inputSchema: { type: 'object', properties: { n: { type: 'integer' } } },
    },
    'breaks inputSchema',
  ],
  [{ schedule: { every: '1h' }, response: { body: '${context.n}' } }, 'lacks context.n'],
  [{ schedule: { every: '1h', input: { n: 1 } }, idempotencyKey: '${context.n}' }, 'only the first'],
])('%j is a finding', async (fields, message) => {
  const { service } = await startBridge();
  const { findings } = service.catalog.check(
    JSON.stringify({ steps: [{ id: 'a', type: 'transform', value: 1 }], ...fields }),
  );
  expect(findings).toMatchObject([{ message: expect.stringContaining(message) }]);
});

test('only editors act on a schedule, and unknown settings are refused', async () => {
  const viewer = keyOf('looker', 'viewer');
  const bridge = await bridgeOn(settableClock(), { config: { auth: { keys: [viewer] } } });
  await bridge.put('w', hourly([{ id: 'a', type: 'transform', value: 1 }]));
  const status = async (...call) => (await bridge.api(...call)).status;
  expect(await status('GET', '/api/schedules', { key: viewer.key })).toBe(200);
  expect(await status('POST', '/api/schedules/w/pause', { key: viewer.key })).toBe(403);
  expect(await status('POST', '/api/schedules/w/run?tenant=acme')).toBe(404);
  expect(await status('POST', '/api/schedules/w/run', { body: { input: {} } })).toBe(400);
  expect(await status('POST', '/api/schedules/none/run')).toBe(404);
});

test('serve --no-schedules leaves a tick that is due', async () => {
  const bridge = restClient((await serveProcess(['--no-schedules', '--data', scratchFolder()])).url);
  await bridge.put('w', { schedule: { every: '1s' }, steps: [{ id: 'a', type: 'transform', value: 1 }] });
  await eventually(async () => {
    const [{ nextTick, lastRuns }] = (await bridge.api('GET', '/api/schedules')).json.schedules;
    expect([Date.now() - Date.parse(nextTick) > 1500, lastRuns]).toEqual([true, []]);
  });
});

test('a workflow test sets run.scheduledAt', async () => {
  const cwd = scratchFolder({
    'w.json': JSON.stringify({ schedule: { every: '1s' }, steps: [], response: { body: '${run.scheduledAt}' } }),
    'w.test.yaml':
      'cases: [{ name: at, scheduledAt: "2026-03-01T07:00:00+01:00", expect: { body: "2026-03-01T06:00:00.000Z" } }]',
  });
  expect(await cli(['test', 'w.test.yaml'], { cwd })).toMatchObject({ code: 0 });
});
