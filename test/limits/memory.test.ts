import { gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { mockUpstream, respond } from '../support/mock-upstream.ts';
import { eventually, startBridge } from '../support/server.ts';
import { fail, foreach, get, latch, post, transform } from '../support/steps.ts';

const MEBIBYTE = 2 ** 20;
const TEXT = { 'content-type': 'text/plain' };
const LATER = { headers: { prefer: 'respond-async' } };
const text = (mebibytes) => respond(200, 'x'.repeat(mebibytes * MEBIBYTE), TEXT);
const sizeOf = (id) => transform('size', `\${size(${id})}`);

async function smallBridge(more) {
  const warnings = [];
  const log = { info() {}, error() {}, warn: (_, message) => warnings.push(message) };
  const bridge = await startBridge({ config: { limits: { memory: '8MiB' } }, log, ...more });
  const { memory } = bridge.service;
  /** Takes the whole budget, until the account that it gives is closed. */
  const fill = () => {
    const account = memory.open();
    account.add(9 * MEBIBYTE);
    return account;
  };
  const stateOf = async ({ json }) => (await bridge.api('GET', `/api/runs/${json.runId}`)).json;
  const ended = (accepted) =>
    eventually(async () => {
      const run = await stateOf(accepted);
      expect(run.state).not.toMatch(/queued|running/);
      return run;
    });
  return { ...bridge, memory, fill, warnings, stateOf, ended };
}

describe('when memory is short', () => {
  test("a caller's large read gets 503, a small one goes on, and the log says why", async () => {
    const up = await mockUpstream({ '/large': text(1), '/small': { a: 1 } });
    const { put, execute, fill, memory, warnings } = await smallBridge();
    await put('large', [get('a', `${up.url}/large`), sizeOf('a')]);
    await put('small', [get('a', `${up.url}/small`)]);
    const full = fill();
    const { status, headers, json } = await execute('large');
    expect([status, headers['retry-after'], json.code]).toEqual([503, '1', 'overloaded']);
    expect(warnings).toContain('Refusing runs. The bridge is short of limits.memory (8MiB).');
    expect((await execute('small')).json).toEqual({ a: 1 });
    full.close();
    expect([(await execute('large')).json, memory.used]).toEqual([MEBIBYTE, 0]);
  });

  test('a background run waits, outlasts its timeout, and lets small runs by', async () => {
    const up = await mockUpstream({ '/large': text(1), '/small': 1 });
    const { put, execute, fill, stateOf, ended } = await smallBridge();
    await put('large', [get('first', `${up.url}/small`), get('a', `${up.url}/large`, { timeout: '2s' }), sizeOf('a')]);
    await put('small', [transform('a', 1)]);
    const full = fill();
    const accepted = await execute('large', {}, LATER);
    await eventually(async () => expect([up.calls.length, (await stateOf(accepted)).state]).toEqual([2, 'queued']));
    expect((await ended(await execute('small', {}, LATER))).state).toBe('completed');
    full.close();
    expect((await ended(accepted)).reply.body).toBe(MEBIBYTE);
    expect(up.paths()).toEqual(['/small', '/large', '/large']);
  });

  test('a read whose upstream hangs up on the waiting bridge is sent again', async () => {
    const up = await mockUpstream({ '*': text(1) });
    const { put, execute, fill, memory, ended } = await smallBridge();
    await put('w', [get('a', up.url), sizeOf('a')]);
    const full = fill();
    const waiting = latch();
    memory.onWait = waiting.open;
    const accepted = await execute('w', {}, LATER);
    await waiting.opened;
    up.calls[0].socket.resetAndDestroy();
    full.close();
    expect((await ended(accepted)).reply.body).toBe(MEBIBYTE);
  });

  test("a write's answer and a rollback go on", async () => {
    const up = await mockUpstream({ '/pay': text(2), '/refund': text(2) });
    const { run, fill } = await smallBridge();
    fill();
    const { json } = await run([
      post('pay', `${up.url}/pay`, { compensate: post('refund', `${up.url}/refund`) }),
      fail('no'),
    ]);
    expect([json.uncertain, up.paths()]).toEqual([undefined, ['/pay', '/refund']]);
    expect(json.code).toBe('workflow_failed');
  });

  test('a run that has written waits instead of getting 503', async () => {
    const up = await mockUpstream({ '/pay': {}, '/receipt': text(1) });
    const { run, fill, memory } = await smallBridge();
    const full = fill();
    memory.onWait = () => setImmediate(() => full.close());
    const reply = await run([post('pay', `${up.url}/pay`), get('a', `${up.url}/receipt`), sizeOf('a')]);
    expect([reply.json, full.held]).toEqual([MEBIBYTE, 0]);
  });

  test('the cache makes way', async () => {
    const up = await mockUpstream({ '*': text(1) });
    const { put, execute, fill } = await smallBridge();
    await put('w', [get('a', up.url, { cache: { ttl: '1h' } }), sizeOf('a')]);
    await execute('w');
    await execute('w');
    expect(up.calls).toHaveLength(1);
    fill().close();
    await execute('w');
    expect(up.calls).toHaveLength(2);
  });
});

test.each([
  ['of known length', (body) => respond(200, body, { ...TEXT, 'content-length': body.length })],
  ['in chunks', (body) => respond(200, body, TEXT)],
  ['on a connection that closes', (body) => respond(200, body, { ...TEXT, connection: 'close' })],
  ['packed', (body) => respond(200, gzipSync(body), { ...TEXT, 'content-encoding': 'gzip' })],
])('background runs that each need most of the budget all complete, with replies %s', async (_, reply) => {
  const up = await mockUpstream({ '*': reply(Buffer.alloc(0.75 * MEBIBYTE, 'x')) });
  const { put, execute, memory, ended } = await smallBridge();
  let most = 0;
  memory.onGrown = () => {
    most = Math.max(most, memory.used);
  };
  await put('w', [get('a', up.url), get('b', up.url), transform('size', '${size(a) + size(b)}')]);
  const accepted = await Promise.all(Array.from({ length: 20 }, () => execute('w', {}, LATER)));
  for (const run of accepted) expect((await ended(run)).reply.body).toBe(1.5 * MEBIBYTE);
  expect([up.calls.length, memory.used]).toEqual([40, 0]);
  expect(most).toBeLessThan(14 * MEBIBYTE);
});

test.each([
  ['JSON of many small objects', 'application/json', `[${'{},'.repeat(200_000)}{}]`],
  ['XML', 'application/xml', `<r>${'<a/>'.repeat(100_000)}</r>`],
  ['CSV', 'text/csv', `a\n${'1\n'.repeat(200_000)}`],
  ['gzip', 'text/plain', gzipSync(Buffer.alloc(20 * MEBIBYTE)), { 'content-encoding': 'gzip' }],
])('%s under a megabyte that can never fit is refused by name', async (_, type, body, more) => {
  const up = await mockUpstream({ '*': respond(200, body, { 'content-type': type, ...more }) });
  const { run, execute, ended, memory } = await smallBridge();
  const refusal = { code: 'upstream_too_large', detail: expect.stringContaining('limits.memory (8MiB)') };
  expect((await run([get('a', up.url), sizeOf('a')])).json).toMatchObject(refusal);
  expect((await ended(await execute('w', {}, LATER))).error).toMatchObject(refusal);
  expect(memory.used).toBe(0);
});

test('a loop holds only what its passes give', async () => {
  const up = await mockUpstream({ '*': ({ query }) => (query.page > 30 ? [] : [`${query.page}`.padEnd(500_000)]) });
  const { run } = await smallBridge();
  const passes = Array.from({ length: 30 }, (_, n) => n);
  const loop = (last) => [
    foreach('each', passes, [get('a', up.url), last], { concurrency: 1 }),
    transform('n', '${size(each)}'),
  ];
  expect((await run(loop(sizeOf('a')))).json).toBe(30);
  expect((await run(loop(transform('all', '${a}')))).json.detail).toContain('limits.memory');
  const paging = { paginate: { type: 'page', param: 'page' }, perBatch: [transform('drop', 1)] };
  expect((await run([get('a', up.url, paging)])).json).toEqual({ batches: 30, items: 30 });
});
