import { expect, test } from 'vitest';
import { mockUpstream, reset, respond } from '../support/mock-upstream.ts';
import { eventually } from '../support/server.ts';
import { fail, get, latch, post } from '../support/steps.ts';
import { lastingBridge, later, ledgerRoute, sends } from './support.ts';

const keyed = (key, headers) => ({ headers: { 'idempotency-key': key, ...headers } });
const pays = (upstream, more) => post('pay', `${upstream.url}/pay`, sends('${request.body}', more));

test.each(['', 'k'.repeat(256)])('a key of %# is refused, and nothing is sent', async (key) => {
  const upstream = await mockUpstream({ '/pay': {} });
  const reply = await (await lastingBridge()).run([pays(upstream)], {}, keyed(key));
  expect([reply.status, reply.json.detail, upstream.calls]).toEqual([400, expect.stringMatching(/1 to 255/), []]);
});

test('a key belongs to one caller and one workflow', async () => {
  const pay = ledgerRoute();
  const upstream = await mockUpstream({ '/pay': pay });
  const keys = ['ann', 'bob'].map((name) => ({ name, key: `${name}-key-0123456789abcdef`, role: 'caller' }));
  const bridge = await lastingBridge({ config: { auth: { keys } } });
  for (const name of ['a', 'b']) await bridge.put(name, [pays(upstream)]);
  const ids = [];
  for (const [name, { key }] of [
    ['a', keys[0]],
    ['a', keys[1]],
    ['b', keys[0]],
    ['a', keys[0]],
  ])
    ids.push((await bridge.execute(name, {}, { key, ...keyed('1') })).json.id);
  expect(ids).toEqual([1, 2, 3, 1]);
});

test('a header that the workflow reads makes it another request, and any other does not', async () => {
  const upstream = await mockUpstream({ '/pay': ledgerRoute() });
  const bridge = await lastingBridge();
  await bridge.put('w', [post('pay', `${upstream.url}/pay`, sends({ user: '${context.user}' }))]);
  const status = async (headers) => (await bridge.execute('w', {}, keyed('1', headers))).status;
  expect([
    await status({ user: 'ann' }),
    await status({ user: 'ann', 'x-request-id': '2' }),
    await status({ user: 'bob' }),
  ]).toEqual([200, 200, 422]);
  expect(upstream.calls).toHaveLength(1);
});

test("under the workflow's own key, a webhook that is signed anew gets 204, and a new version changes nothing", async () => {
  const upstream = await mockUpstream({ '/pay': ledgerRoute() });
  const bridge = await lastingBridge();
  const gate = fail('gate', { when: '${request.headers.signature == "wrong"}' });
  const definition = { idempotencyKey: '${context.event}', steps: [gate, pays(upstream)] };
  await bridge.put('w', definition);
  const send = (signature, more) => bridge.execute('w', { event: 7, ...more }, { headers: { signature } });
  const statuses = [];
  for (const signature of ['wrong', 'a', 'b']) statuses.push((await send(signature)).status);
  await bridge.put('w', { ...definition, steps: [pays(upstream)] });
  const again = await send('a');
  expect([...statuses, again.status, (await send('a', { amount: 1 })).status]).toEqual([422, 200, 204, 200, 422]);
  expect([again.headers['idempotent-replayed'], upstream.calls.length]).toEqual(['true', 1]);
});

test('a repeat after a clean rollback is the next attempt, under new derived keys', async () => {
  let isShipping = false;
  const [charge, refund] = [ledgerRoute(), ledgerRoute()];
  const upstream = await mockUpstream({
    '/pay': charge,
    '/refund': refund,
    '/ship': () => (isShipping ? {} : respond(422)),
  });
  const bridge = await lastingBridge();
  const compensate = post('refund', `${upstream.url}/refund`, { idempotencyKey: true });
  await bridge.put('w', [pays(upstream, { idempotencyKey: true, compensate }), post('ship', `${upstream.url}/ship`)]);
  const first = await bridge.execute('w', {}, keyed('1'));
  await bridge.execute('w', {}, keyed('1'));
  isShipping = true;
  const last = await bridge.execute('w', {}, keyed('1'));
  expect([last.status, last.headers['bridge-run-id'], charge.made.length, refund.made.length]).toEqual([
    200,
    first.json.runId,
    3,
    2,
  ]);
  const run = await bridge.get(first.json.runId);
  expect([run.attempt, run.earlierAttempts.map(({ state }) => state)]).toEqual([3, ['failed', 'failed']]);
  expect((await bridge.act(run.id, 'rerun')).status).toBe(409);
});

test("the author's key is not sent again once its write was undone", async () => {
  const charge = ledgerRoute();
  const upstream = await mockUpstream({
    '/pay': charge,
    '/refund': {},
    '/ship': (_, count) => (count > 1 ? {} : respond(422)),
  });
  const bridge = await lastingBridge();
  const compensate = post('refund', `${upstream.url}/refund`);
  await bridge.put('w', [
    pays(upstream, { idempotencyKey: 'order-1', compensate }),
    post('ship', `${upstream.url}/ship`),
  ]);
  await bridge.execute('w', {}, keyed('1'));
  for (const _ of [1, 2]) expect((await bridge.execute('w', {}, keyed('1'))).json.code).toBe('idempotency_key_reused');
  expect(upstream.paths()).toEqual(['/pay', '/ship', '/refund']);
});

test('a success that did not meet `expect` is not made again for a repeat, and keeps its key in a rerun', async () => {
  const pay = ledgerRoute();
  const upstream = await mockUpstream({ '/pay': pay });
  const bridge = await lastingBridge();
  await bridge.put('w', [pays(upstream, { idempotencyKey: true, expect: '${response.body.id == 0}' })]);
  const { runId } = (await bridge.execute('w', {}, keyed('1'))).json;
  expect((await bridge.execute('w', {}, keyed('1'))).headers['idempotent-replayed']).toBe('true');
  await bridge.act(runId, 'rerun');
  await eventually(() => expect(upstream.calls).toHaveLength(2));
  expect(pay.made).toHaveLength(1);
});

test('a repeat joins a run whose first caller has hung up, and respond-async gets the same 202', async () => {
  const { opened, open } = latch();
  const upstream = await mockUpstream({ '/read': () => opened.then(() => ({})), '/pay': ledgerRoute() });
  const bridge = await lastingBridge();
  await bridge.put('w', [get('read', `${upstream.url}/read`), pays(upstream)]);
  const hangUp = new AbortController();
  const first = bridge.execute('w', {}, { ...keyed('1'), signal: hangUp.signal }).catch(() => 'hung up');
  await eventually(() => expect(upstream.calls).toHaveLength(1));
  hangUp.abort();
  const accepted = await bridge.execute('w', {}, keyed('1', later.headers));
  const second = bridge.execute('w', {}, keyed('1'));
  open();
  expect([await first, accepted.status, (await second).json]).toEqual(['hung up', 202, { id: 1 }]);
  expect([(await second).headers['bridge-run-id'], upstream.paths()]).toEqual([accepted.json.runId, ['/read', '/pay']]);
});

test("`start` honours a workflow's key, and `call`, which cannot, refuses it", async () => {
  const pay = ledgerRoute();
  const upstream = await mockUpstream({ '/pay': pay });
  const bridge = await lastingBridge();
  await bridge.put('child', { idempotencyKey: '${context.id}', steps: [pays(upstream)] });
  const step = (type) => [{ id: 'a', type, workflow: 'child', input: { id: 1 } }];
  const [first, second] = [await bridge.run(step('start')), await bridge.execute('w')];
  await bridge.reaches(first.json.runId, 'completed');
  expect([second.json, pay.made.length, (await bridge.run(step('call'))).json.code]).toEqual([
    first.json,
    1,
    'call_refused',
  ]);
});

test.each([
  ['a 409 to a retry is tried again', [reset, () => respond(409), () => ({})], 200, undefined],
  ['a 402 to a repeat shows that the first was not made', [reset, () => respond(402)], 502, undefined],
  ['a 404 to a repeat shows nothing', [reset, () => respond(404)], 502, ['pay']],
  ['a 409 to a derived key on its first use is a refusal', [() => respond(409)], 502, undefined],
])('%s', async (_, answers, status, uncertain) => {
  const upstream = await mockUpstream({ '/pay': (call, count) => answers[count - 1](call) });
  const steps = [pays(upstream, { idempotencyKey: true, retry: { attempts: 4, delay: '1ms' } })];
  const reply = await (await lastingBridge()).run({ steps, response: { body: {} } });
  expect([reply.status, reply.json.uncertain, upstream.calls.length]).toEqual([status, uncertain, answers.length]);
});

test.each([
  [{ idempotencyKey: true }, 200],
  [{}, 502],
])('a write that meets a closing keep-alive socket is sent again only if it has a key: %o', async (more, status) => {
  const upstream = await mockUpstream({ '/pay': (call, count) => (count === 2 ? reset(call) : {}) });
  const bridge = await lastingBridge();
  await bridge.run([pays(upstream, more)]);
  expect((await bridge.execute('w')).status).toBe(status);
});

test.each([
  ['${uuid()}', /must come from its request/],
  ['fixed', /must come from its request/],
  ['${pay.id}', /before the run starts/],
])("a workflow's key of %s is a finding", async (idempotencyKey, message) => {
  const body = { idempotencyKey, steps: [post('pay', 'https://bank.example.com/pay')] };
  expect((await (await lastingBridge()).api('PUT', '/api/workflows/w', { body })).text).toMatch(message);
});

test('a key of "true" in quotes is a finding', async () => {
  const { api } = await lastingBridge();
  const body = { steps: [post('pay', 'https://bank.example.com/pay', { idempotencyKey: 'true' })] };
  expect((await api('POST', '/api/check', { body })).json.findings).toMatchObject([
    { path: 'steps[0].idempotencyKey' },
  ]);
});
