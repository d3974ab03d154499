import { describe, expect, it } from 'vitest';
import { inProcess, keyOf, places, post } from '../background/bridges.ts';
import { entryStep, startBank, transferSteps } from '../support/bank.ts';
import { mockUpstream, respond } from '../support/mock-upstream.ts';
import { scratchFolder } from '../support/scratch.ts';
import { eventually } from '../support/server.ts';

const editor = keyOf('eddie', 'editor');
const SECRET = 'a-secret-of-the-configuration';
const get = async (bridge, path, key) => (await bridge.api('GET', path, { key })).json;
const runOf = async (bridge, name, body, options) =>
  (await bridge.execute(name, body, options)).headers['bridge-run-id'];

describe('the report of writes', () => {
  it('says what stands and what is unknown, what each remedy would send, and who settled it', async () => {
    const [bank, bridge] = await Promise.all([startBank(), inProcess({ data: scratchFolder() })]);
    bank.after = ({ kind }) => (kind === 'credit' ? respond(500) : undefined);
    await bridge.put('transfer', [
      transferSteps(bank)[0],
      entryStep(bank, 'credit', { idempotencyKey: undefined }),
      post('receipt', `${bank.url}/debit`, { input: { body: { name: '${credit.id}' } } }),
    ]);
    const id = await runOf(bridge, 'transfer', { name: 'ada' });
    expect(await get(bridge, `/api/runs/${id}/writes`)).toMatchObject({
      writes: [
        { step: 'debit', state: 'stands', method: 'POST', url: `${bank.url}/debit` },
        { step: 'credit', state: 'uncertain', outputFields: ['id'] },
      ],
      ahead: [{ step: 'receipt' }],
      owed: [{ undoes: 'debit', call: { step: 'refund', url: `${bank.url}/refund` } }],
      refusals: { rerun: expect.stringContaining('Settle it first'), undo: expect.stringContaining('Settle it first') },
    });

    await bridge.api('POST', `/api/runs/${id}/settle`, { body: { step: 'credit', happened: false } });
    const run = await bridge.becomes(id, 'failed');
    expect(run.settled).toEqual([{ step: 'credit', happened: false, by: 'admin' }]);
    expect(run.steps.map((step) => [step.id, step.replayed])).toEqual([
      ['debit', true],
      ['credit', true],
      ['refund', undefined],
    ]);
    const report = await get(bridge, `/api/runs/${id}/writes`);
    expect(report.writes.map(({ step, state, undoes }) => [step, state, undoes])).toEqual([
      ['debit', 'undone', undefined],
      ['credit', 'failed', undefined],
      ['refund', 'stands', 'debit'],
    ]);
    expect([report.owed, report.refusals, report.ahead.length]).toEqual([[], {}, 3]);
  });

  it('asks for no output that a settlement would then miss, once the workflow is deleted', async () => {
    const [bank, bridge] = await Promise.all([startBank(), inProcess({ data: scratchFolder() })]);
    bank.after = ({ kind }) => (kind === 'credit' ? respond(500) : undefined);
    await bridge.put('transfer', { steps: transferSteps(bank), response: { body: 'done' } });
    const id = await runOf(bridge, 'transfer', { name: 'ada' });
    await bridge.api('DELETE', '/api/workflows/transfer');
    expect((await get(bridge, `/api/runs/${id}/writes`)).writes[1].outputFields).toBeUndefined();
    const reply = await bridge.api('POST', `/api/runs/${id}/settle`, { body: { step: 'credit', happened: true } });
    expect(reply.status, reply.text).toBeLessThan(300);
    await bridge.becomes(id, 'completed');
  });

  it('is also given for a run that kept no journal', async () => {
    const [upstream, bridge] = await Promise.all([mockUpstream({ '/pay': respond(500) }), inProcess()]);
    await bridge.put('pay', [post('pay', `${upstream.url}/pay`)]);
    const id = await runOf(bridge, 'pay');
    await eventually(async () =>
      expect(await get(bridge, `/api/runs/${id}/writes`)).toMatchObject({
        hasJournal: false,
        writes: [{ step: 'pay', state: 'uncertain', method: 'POST' }],
        refusals: { rerun: expect.stringContaining('no journal') },
      }),
    );
  });
});

describe('payloads', () => {
  const config = { secrets: { signing: SECRET }, auth: { keys: [editor] } };
  const refusal = respond(402, {
    error: 'card_expired',
    echo: SECRET,
    password: 'hunter2hunter2',
    more: 'x'.repeat(5000),
  });

  it('of a journal are masked, for admins only, and audited', async () => {
    const upstream = await mockUpstream({ '/hold': { id: 'h1', access_token: 'tok-0123456789' }, '/pay': refusal });
    const bridge = await inProcess({ config, data: scratchFolder() });
    await bridge.put('pay', [
      post('hold', `${upstream.url}/hold`, { input: { body: '${request.body}' } }),
      post('pay', `${upstream.url}/pay`),
    ]);
    const path = `/api/runs/${await runOf(bridge, 'pay', { order: 'A-1', api_key: 'key-0123456789' })}/payloads`;
    expect((await bridge.api('GET', path, { key: editor.key })).status).toBe(403);
    expect(bridge.log()).not.toContain('"audit":"payloads"');
    const { json, text } = await bridge.api('GET', path);
    expect(json.request.body).toContain('A-1');
    expect(json.answers).toMatchObject([
      { step: 'hold', status: 200, body: expect.stringContaining('h1') },
      { step: 'pay', status: 402, body: expect.stringContaining('card_expired'), error: { code: 'upstream_status' } },
    ]);
    expect(text).not.toMatch(new RegExp(`${SECRET}|hunter2|tok-0123456789|key-0123456789`));
    expect(bridge.log()).toContain('"audit":"payloads","caller":"admin"');
  });

  it.each([true, false])('of a run with no journal, with errorBodies: %s', async (errorBodies) => {
    const upstream = await mockUpstream({ '/quote': refusal });
    const bridge = await inProcess({ config: { ...config, traces: { errorBodies } } });
    await bridge.put('quote', [{ id: 'quote', type: 'http', target: { url: `${upstream.url}/quote` } }]);
    const id = await runOf(bridge, 'quote');
    await eventually(async () => expect((await get(bridge, `/api/runs/${id}`)).attempt).toBe(1));
    const run = await bridge.api('GET', `/api/runs/${id}`);
    expect(run.json.error.upstreamStatus).toBe(402);
    expect(run.text + bridge.log()).not.toContain('card_expired');
    const { status, json, text } = await bridge.api('GET', `/api/runs/${id}/payloads`);
    expect([status, text.includes('card_expired')]).toEqual(errorBodies ? [200, true] : [409, false]);
    expect(text).not.toMatch(new RegExp(`${SECRET}|hunter2`));
    if (errorBodies) expect([json.answers[0].body.length, json.answers[0].truncated]).toEqual([2000, true]);
  });
});

it('the overview counts calls and errors, and lists open breakers; traces show each retry', async () => {
  const upstream = await mockUpstream({ '/up': {}, '/down': respond(503) });
  const connections = { shop: { baseUrl: upstream.url, breaker: { failures: 2, openFor: '1h' } } };
  const bridge = await inProcess({ config: { connections } });
  const target = { connection: 'shop', url: '/${context.path}' };
  await bridge.put('read', [{ id: 'read', type: 'http', target, retry: { attempts: 2, delay: '1ms' } }]);
  await bridge.execute('read', { path: 'up' });
  const id = await runOf(bridge, 'read', { path: 'down' });
  expect((await get(bridge, `/api/runs/${id}`)).steps[0].retries).toMatchObject([{ outcome: 503 }]);
  const overview = await get(bridge, '/api/overview');
  expect(overview).toMatchObject({
    isShared: false,
    total: { calls: 2, errors: 1 },
    workflows: [{ name: 'read', calls: 2, errors: 1 }],
    connections: [{ name: 'shop', calls: 2, errors: 1 }],
    breakers: [{ connection: 'shop' }],
  });
  expect(overview.breakers[0].trialAt).toBeGreaterThan(Date.now());
});

it.each(places)('the namespaces of state and deleted workflows are listed, in $store', async ({ place }) => {
  const bridge = await inProcess(await place());
  for (const path of ['b/1', 'b/2', 'a%20%C3%A9/1'])
    await bridge.api('PUT', `/api/state/${path}`, { body: { value: 1 } });
  expect((await get(bridge, '/api/state')).namespaces).toEqual([
    { namespace: 'a é', entries: 1 },
    { namespace: 'b', entries: 2 },
  ]);
  for (const name of ['gone', 'kept']) await bridge.put(name, [{ id: 'a', type: 'transform', value: 1 }]);
  await bridge.api('DELETE', '/api/workflows/gone');
  expect((await get(bridge, '/api/workflows?deleted=true')).workflows).toMatchObject([{ name: 'gone', version: 1 }]);
});

it('a patch keeps the credentials of a tenant, but never sends them to another origin', async () => {
  const upstream = await mockUpstream({ '*': {} });
  const bridge = await inProcess({ config: { connections: { desk: { perTenant: true } } } });
  const patch = (body) => bridge.api('PATCH', '/api/tenants/birch', { body });
  expect((await patch({})).status).toBe(404);
  const desk = { baseUrl: upstream.url, auth: { type: 'bearer', token: 'the-first-token' } };
  await bridge.api('PUT', '/api/tenants/birch', { body: { connections: { desk }, secrets: { a: '1', b: '2' } } });
  const changes = await Promise.all([
    patch({ values: { plan: 'gold' }, connections: { desk: { baseUrl: `${upstream.url}/v2` } } }),
    patch({ secrets: { a: null, c: '3' } }),
  ]);
  expect(changes.map(({ status }) => status)).toEqual([200, 200]);
  expect(await get(bridge, '/api/tenants/birch')).toMatchObject({ values: { plan: 'gold' }, secrets: ['b', 'c'] });
  expect((await patch({ connections: { desk: { baseUrl: 'http://127.0.0.1:1' } } })).json.detail).toMatch(/auth again/);
  await bridge.run({
    tenant: 'birch',
    steps: [{ id: 'read', type: 'http', target: { connection: 'desk', url: '/t' } }],
  });
  expect(upstream.calls).toMatchObject([{ path: '/v2/t', headers: { authorization: 'Bearer the-first-token' } }]);
});
