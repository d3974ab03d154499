import { describe, expect, test } from 'vitest';
import { ledgerRoute } from '../runs/support.ts';
import { cli } from '../support/cli.ts';
import { hang, mockUpstream } from '../support/mock-upstream.ts';
import { hasPostgres } from '../support/postgres.ts';
import { scratchFolder } from '../support/scratch.ts';
import { scratchStore } from '../support/scratch-store.ts';
import { eventually } from '../support/server.ts';
import { inProcess, places, post, serve } from './bridges.ts';

const counter = {
  oneAtATime: true,
  steps: [
    { id: 'seen', type: 'state', action: 'get', key: 'n', default: 0 },
    { id: 'think', type: 'wait', duration: '5ms' },
    { id: 'keep', type: 'state', action: 'put', key: 'n', value: '${seen + 1}' },
  ],
};
const upTo = (count) => Array.from({ length: count }, (_, index) => index + 1);
const ascending = (numbers) => numbers.toSorted((a, b) => a - b);
const note = (id, up, more) => post(id, `${up.url}/in`, { input: { body: `${id} \${context.n}` }, ...more });
const approval = { id: 'approval', type: 'await', key: 'go', timeout: '1h', when: '${context.waits}' };
const approve = (bridge) => bridge.api('POST', '/api/signals', { body: { key: 'go' } });
const body = (n, more) => ({ n, waits: false, account: 'a', ...more });

describe.each(places)('oneAtATime in $store', ({ place }) => {
  test('loses no update, whether callers, calls side by side or calls from within the turn make them', async () => {
    const bridge = await inProcess(await place());
    await bridge.put('count', counter);
    const call = { id: 'one', type: 'call', workflow: 'count' };
    await bridge.put('many', {
      steps: [{ id: 'all', type: 'foreach', items: upTo(4), concurrency: 4, children: [call] }],
    });
    const replies = await Promise.all(
      ['count', 'many', 'count', 'many', 'count'].map((name) => bridge.execute(name, {})),
    );
    expect(ascending(replies.flatMap(({ json }) => json))).toEqual(upTo(11));
    const deeper = {
      id: 'deeper',
      type: 'call',
      workflow: 'nested',
      input: { n: '${context.n - 1}' },
      when: '${context.n > 0}',
    };
    await bridge.put('nested', { oneAtATime: true, steps: [deeper], response: { body: 'done' } });
    expect((await bridge.execute('nested', { n: 2 })).status).toBe(200);
  });

  test('a waiting run keeps its turn through a restart, and the others follow in order', async () => {
    const [where, book] = [await place(), ledgerRoute()];
    const up = await mockUpstream({ '/in': book });
    const first = await inProcess(where);
    await first.put('w', { oneAtATime: '${context.account}', steps: [approval, note('sent', up)] });
    const holder = await first.accept('w', body(0, { waits: true }));
    const ids = [];
    for (const n of upTo(5)) ids.push(await first.accept('w', body(n)));
    expect((await first.execute('w', body('other', { account: 'b' }))).status).toBe(200);
    const request = {
      method: 'POST',
      path: '/',
      query: '',
      headers: { 'content-type': 'application/json' },
      body: Buffer.from(JSON.stringify(body('late'))),
    };
    const caller = { id: 'host', name: 'host', claims: {}, roles: ['admin'] };
    expect((await first.service.execution.execute({ caller, name: 'w', request, timeout: 300 })).status).toBe(504);
    expect((await first.becomes(ids[4], 'waiting')).waitsBehind).toBe(holder);
    await eventually(async () =>
      expect((await first.api('GET', '/metrics')).text).toContain('bridge_runs_waiting_for_turn 5'),
    );
    await first.close();

    const second = await inProcess(where);
    await second.api('POST', `/api/runs/${ids[1]}/cancel`);
    await second.becomes(ids[1], 'cancelled');
    await approve(second);
    await second.becomes(ids[4], 'completed');
    expect(book.made).toEqual(['other', 0, 1, 3, 4, 5].map((n) => `sent ${n}`));
  });

  test('a failed run gives up its turn, and its rerun waits for it again', async () => {
    let isDown = true;
    const book = ledgerRoute(({ json }) => isDown && json === 'last 1' && 400);
    const up = await mockUpstream({ '/in': book });
    const bridge = await inProcess(await place());
    await bridge.put('w', { oneAtATime: true, steps: [note('first', up), approval, note('last', up)] });
    const failed = await bridge.accept('w', body(1));
    const holder = await bridge.accept('w', body(2, { waits: true }));
    await eventually(() => expect(book.made).toContain('first 2'));
    isDown = false;
    await bridge.api('POST', `/api/runs/${failed}/rerun`);
    expect((await bridge.becomes(failed, 'waiting')).waitsBehind).toBe(holder);
    await approve(bridge);
    await bridge.becomes(failed, 'completed');
    expect(book.made).toEqual(['first 1', 'first 2', 'last 2', 'last 1']);
  });
});

test('a run that a crash interrupts keeps its turn until it is dismissed', async () => {
  const up = await mockUpstream({ '/in': ({ json }) => (json === 'sent 1' ? hang() : {}) });
  const data = scratchFolder();
  const first = await serve({ data });
  await first.put('w', { oneAtATime: true, steps: [note('sent', up)] });
  const [cut, next] = [await first.accept('w', body(1)), await first.accept('w', body(2))];
  await eventually(() => expect(up.calls).toHaveLength(1));
  await first.stop('SIGKILL');
  const second = await inProcess({ data });
  await second.becomes(cut, 'interrupted');
  expect((await second.becomes(next, 'waiting')).waitsBehind).toBe(cut);
  await second.api('POST', `/api/runs/${cut}/dismiss`);
  await second.becomes(next, 'completed');
  expect(up.calls.map(({ json }) => json)).toEqual(['sent 1', 'sent 2']);
});

test.runIf(hasPostgres)('runs take turns across instances', async () => {
  const config = { store: await scratchStore() };
  const bridges = [await inProcess({ config }), await inProcess({ config })];
  await bridges[0].put('count', counter);
  await eventually(() => expect(bridges[1].service.catalog.has('count')).toBe(true));
  const replies = await Promise.all(upTo(30).map((n) => bridges[n % 2].execute('count', {})));
  expect(ascending(replies.map(({ json }) => json))).toEqual(upTo(30));
  const ids = [];
  for (const n of upTo(10)) ids.push(await bridges[n % 2].accept('count'));
  for (const [index, id] of ids.entries())
    expect((await bridges[0].becomes(id, 'completed')).reply.body).toBe(31 + index);
});

test('a backlog longer than limits.runsInFlight is worked off in memory too', async () => {
  const bridge = await inProcess({ config: { limits: { runsInFlight: 4 } } });
  await bridge.put('count', counter);
  await Promise.all(upTo(20).map(() => bridge.accept('count')));
  await eventually(async () => expect((await bridge.api('GET', '/api/state/count/n')).json.value).toBe(20));
});

test('a value that cannot tell runs apart is refused', async () => {
  const bridge = await inProcess();
  for (const oneAtATime of ['account', '${uuid()}', '${seen}', 1, ['${context.a}']]) {
    const { findings } = bridge.service.catalog.check(JSON.stringify({ ...counter, oneAtATime }));
    expect(findings, String(oneAtATime)).toMatchObject([{ path: 'oneAtATime' }]);
  }
  await bridge.put('w', { ...counter, oneAtATime: '${context.account}' });
  for (const input of [{}, { account: null }, { account: {} }])
    expect((await bridge.execute('w', input)).status).toBe(400);
});

test('api-bridge run refuses to run out of turn', async () => {
  const cwd = scratchFolder({
    'w.json': JSON.stringify({ oneAtATime: true, steps: [{ id: 'a', type: 'transform', value: 1 }] }),
    'shared.yaml': 'store: postgres://127.0.0.1:1/unused',
  });
  expect((await cli(['run', 'w.json'], { cwd })).stdout).toBe('1');
  expect((await cli(['run', 'w.json', '--config', 'shared.yaml'], { cwd })).stderr).toContain('cannot take turns');
});
