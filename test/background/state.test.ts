import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { silentLog } from '../../src/base/log.ts';
import { defineStep } from '../../src/engine/step-kind.ts';
import { copyStore } from '../../src/store/copy-store.ts';
import { testStore } from '../store/stores.ts';
import { cli } from '../support/cli.ts';
import { mockUpstream } from '../support/mock-upstream.ts';
import { hasPostgres, scratchDatabase } from '../support/postgres.ts';
import { scratchFolder } from '../support/scratch.ts';
import { eventually, startBridge } from '../support/server.ts';
import { tcpProxy } from '../support/tcp-proxy.ts';
import { inProcess, keyOf, places, post } from './bridges.ts';

const state = (id, action, key, more) => ({ id, type: 'state', action, key, ...more });
const counter = {
  steps: [state('seen', 'get', 'n', { default: 0 }), state('keep', 'put', 'n', { value: '${seen + 1}' })],
};

describe.each(places)('state in $store', ({ place }) => {
  test('outlives its instance, and editors can change it', async () => {
    const where = await place();
    const first = await inProcess(where);
    await first.put('count', counter);
    expect((await first.execute('count', {})).json).toBe(1);
    await first.close();
    const bridge = await inProcess(where);
    expect((await bridge.execute('count', {})).json).toBe(2);
    expect((await bridge.api('PUT', '/api/state/count/n', { body: { value: 40 } })).status).toBe(204);
    expect((await bridge.execute('count', {})).json).toBe(41);
    expect((await bridge.api('GET', '/api/state/count')).json).toMatchObject({ entries: [{ key: 'n', value: 41 }] });
    await bridge.api('DELETE', '/api/state/count');
    expect((await bridge.api('GET', '/api/state/count/n')).status).toBe(404);
    expect(bridge.log()).toMatch(/"audit":"state.put".*"key":"n"[\s\S]*"audit":"state.delete"/);
  });

  test('is exact, tells null from nothing, expires, and is listed in pages', async () => {
    const bridge = await inProcess(await place());
    const shared = { namespace: 'shared' };
    const key = '${context.key}';
    await bridge.put('put', {
      steps: [state('a', 'put', key, { ...shared, value: '${context.value}', ttl: '${context.ttl?}' })],
    });
    await bridge.put('get', { steps: [state('a', 'get', key, { ...shared, default: 'none' })] });
    await bridge.put('delete', { steps: [state('a', 'delete', key, shared)] });
    const read = async (key) => (await bridge.execute('get', { key })).text;
    const exact = '[12345678901234567890123,10.50,"\\u0000"]';
    await bridge.execute('put', `{"key":"a/\\u0000","value":${exact}}`, {
      headers: { 'content-type': 'application/json' },
    });
    expect(await read('a/\0')).toBe(exact);
    await bridge.execute('put', { key: 'empty', value: null });
    expect(await read('empty')).toBe('null');
    await bridge.execute('delete', { key: 'empty' });
    expect(await read('empty')).toBe('"none"');
    expect((await bridge.execute('put', { key: 'brief', value: 1, ttl: '50ms' })).status).toBe(200);
    await eventually(async () => expect(await read('brief')).toBe('"none"'));

    const keys = Array.from({ length: 30 }, (_, index) => `${index % 2 ? 'a' : 'B'}${index}`);
    await Promise.all(keys.map((name) => bridge.api('PUT', `/api/state/many/${name}`, { body: { value: 1 } })));
    const one = (await bridge.api('GET', '/api/state/many')).json;
    const two = (await bridge.api('GET', `/api/state/many?cursor=${one.next}`)).json;
    expect([...one.entries, ...two.entries].map((entry) => entry.key)).toEqual(keys.sort());
    expect(two.next).toBeUndefined();
  });

  test('a change that a recovered run sends again leaves a newer value alone', async () => {
    const { config, data } = await place();
    const { workflowState } = await testStore({ url: config.store, dataFolder: data });
    const entry = { namespace: 'w', key: 'n' };
    const change = { ...entry, value: '1', once: { runId: randomUUID(), occurrence: 'first' } };
    await workflowState.change(change);
    await workflowState.change({ ...entry, value: '2' });
    await workflowState.expire();
    await workflowState.change(change);
    expect(await workflowState.get(entry)).toMatchObject({ value: '2' });
  });

  test('of changes that come at once, only those that were made before are left out', async () => {
    const { config, data } = await place();
    const { workflowState } = await testStore({ url: config.store, dataFolder: data });
    const runId = randomUUID();
    const put = (key, value) => workflowState.change({ namespace: 'w', key, value, once: { runId, occurrence: key } });
    await Promise.all([put('a', '1'), put('c', '1')]);
    await Promise.all(['a', 'b', 'c', 'd'].map((key) => put(key, '2')));
    expect((await workflowState.list('w', '', 9)).map(({ value }) => value)).toEqual(['1', '2', '1', '2']);
  });
});

test("a read goes on from the API's own token", async () => {
  const pages = {
    none: { rows: [1], token: 'a', more: true },
    a: { rows: [2], token: 'b', more: false },
    b: { rows: [3], token: 'c', more: false },
  };
  const saved = [];
  const up = await mockUpstream({
    '/changes': ({ query }) => pages[query.token ?? 'none'],
    '/save': ({ json }) => ({ count: saved.push(...json) }),
  });
  const bridge = await inProcess({ data: scratchFolder() });
  const paginate = {
    type: 'cursor',
    param: 'token',
    start: '${since}',
    items: '${response.body.rows}',
    next: '${response.body.token}',
    while: '${response.body.more}',
  };
  const perBatch = [
    post('save', `${up.url}/save`, { input: { body: '${batch}' } }),
    state('keep', 'put', 'token', { value: '${response.body.token}' }),
  ];
  await bridge.put('w', {
    steps: [
      state('since', 'get', 'token'),
      { id: 'copy', type: 'http', target: { url: `${up.url}/changes` }, paginate, perBatch },
    ],
  });
  expect((await bridge.execute('w', {})).json).toEqual({ batches: 2, items: 2 });
  expect((await bridge.execute('w', {})).json).toEqual({ batches: 1, items: 1 });
  expect(saved).toEqual([1, 2, 3]);
});

test('bad input and other roles are refused', async () => {
  const viewer = keyOf('looker', 'viewer');
  const bridge = await inProcess({ config: { auth: { keys: [viewer] } } });
  const status = async (...call) => (await bridge.api(...call)).status;
  expect(await status('GET', '/api/state/w', { key: viewer.key })).toBe(403);
  expect(await status('DELETE', '/api/state/w?owner=acme')).toBe(400);
  expect(await status('PUT', '/api/state/w/n', { body: {} })).toBe(400);
  expect(await status('PUT', `/api/state/w/${'k'.repeat(256)}`, { body: { value: 1 } })).toBe(400);
  expect(await status('PUT', '/api/state/w/n', { body: { value: 'x'.repeat(2 ** 20) } })).toBe(413);
  const { findings } = bridge.service.catalog.check(
    JSON.stringify({ steps: [state('a', 'put', 'n', { default: 1 })] }),
  );
  expect(findings.map(({ message }) => message).sort()).toEqual([
    'A state put has no use for "default".',
    'A state put needs "value".',
  ]);
});

test('a draft reads the stored state and changes none, and its test file replays it', async () => {
  const bridge = await inProcess();
  await bridge.api('PUT', '/api/state/count/n', { body: { value: 7 } });
  const source = JSON.stringify(counter);
  const admin = { id: 'host', name: 'host', claims: {}, roles: ['admin'] };
  const { reply, testFile } = await bridge.service.drafts.test(admin, { source, name: 'count' });
  expect(reply.body).toBe('8');
  expect((await bridge.api('GET', '/api/state/count/n')).json.value).toBe(7);
  const ending = (value) =>
    JSON.stringify({
      cases: [{ name: 'counts', state: [{ key: 'n', value: 1 }], expect: { state: [{ key: 'n', value }] } }],
    });
  const cwd = scratchFolder({
    'count.json': source,
    'count.test.yaml': testFile,
    'right/count.json': source,
    'right/count.test.yaml': ending(2),
    'wrong/count.json': source,
    'wrong/count.test.yaml': ending(3),
  });
  expect(await cli(['test', 'count.test.yaml', 'right'], { cwd })).toMatchObject({ code: 0 });
  const wrong = await cli(['test', 'wrong'], { cwd });
  expect(wrong.stdout + wrong.stderr).toContain('"state" is not as expected');
});

test('api-bridge run keeps state in a data folder, and refuses to run with none', async () => {
  const cwd = scratchFolder({ 'count.json': JSON.stringify(counter) });
  const refused = await cli(['run', 'count.json'], { cwd });
  expect(refused).toMatchObject({ code: 1, stderr: expect.stringContaining('--data') });
  expect(existsSync(join(cwd, 'bridge-data'))).toBe(false);
  expect((await cli(['run', 'count.json', '--data', 'bridge-data'], { cwd })).stdout).toBe('1');
  expect((await cli(['run', 'count.json'], { cwd })).stdout).toBe('2');
});

test.runIf(hasPostgres)('copy-store takes state along', async () => {
  const [data, store] = [scratchFolder(), await scratchDatabase()];
  const first = await inProcess({ data });
  await first.put('count', counter);
  await first.execute('count', {});
  await first.close();
  await copyStore(data, store, silentLog);
  expect((await (await inProcess({ config: { store } })).execute('count', {})).json).toBe(2);
});

test.runIf(hasPostgres)(
  'while the store is away, a run that has written waits for its state, and a new one is refused',
  async () => {
    const link = await tcpProxy(await scratchDatabase());
    const up = await mockUpstream({ '/pay': () => ({ cut: link.cut() ?? true }) });
    const bridge = await inProcess({ config: { store: link.url } });
    await bridge.put('count', counter);
    await bridge.put('pay', { steps: [post('pay', `${up.url}/pay`), ...counter.steps] });
    const reply = bridge.execute('pay', {});
    await eventually(() => expect(bridge.log()).toContain('PostgreSQL cannot be reached'));
    expect((await bridge.execute('count', {})).status).toBe(503);
    link.restore();
    expect([(await reply).json, up.calls.length]).toEqual([1, 1]);
  },
);

test("a plugin's step type and a workflow's route keep the names that they had first", async () => {
  const own = defineStep({ type: 'state', summary: 'Its own.', fields: {}, compile: () => ({ run: () => 'own' }) });
  const bridge = await startBridge({ extensions: [own] });
  for (const [name, path] of Object.entries({ a: '/api/state/ca', b: '/api/schedules' })) {
    await bridge.put(name, {
      route: `GET ${path}`,
      steps: [{ id: 'run', type: 'state', output: { saveas: 'result' } }],
    });
    expect((await bridge.api('GET', path)).json).toBe('own');
  }
});
