import { describe, expect, test } from 'vitest';
import { entryStep, startBank, transferSteps } from '../support/bank.ts';
import { hang, mockUpstream, respond } from '../support/mock-upstream.ts';
import { eventually, startBridge } from '../support/server.ts';
import { overHttp, sdks } from './mcp-clients.ts';
import { startAdapter } from './transports.ts';

const giving = (value, more) => ({ steps: [{ id: 'a', type: 'transform', value }], ...more });
const reading = (url, more) => ({ steps: [{ id: 'a', type: 'http', target: { url } }], ...more });
const problemOf = (result) => result.isError && JSON.parse(result.content[0].text);
const notesOf = (result) =>
  result.content
    .slice(1)
    .map(({ text }) => text)
    .join(' ');
const sdk = sdks['1.x'];

function post(bridge, body, options) {
  const headers = { 'content-type': 'application/json', accept: 'application/json, text/event-stream' };
  return bridge.api('POST', '/mcp', { body, headers, ...options });
}

describe.each(Object.entries(sdks))('the %s client', (name, sdk) => {
  test.each(['the bridge', 'the adapter'])('lists and calls tools through %s', async (way) => {
    const bridge = await startBridge();
    const bank = await startBank();
    const inputSchema = { type: 'object', properties: { name: { type: 'string' } }, required: ['name'] };
    await bridge.put('greet', giving({ text: 'Hello, ${context.name}' }, { description: 'Greets.', inputSchema }));
    await bridge.put('hidden', giving(1, { access: 'internal' }));
    await bridge.put('list', giving([1, 2]));
    await bridge.put('pay', [entryStep(bank, 'debit')]);
    const front = way === 'the bridge' ? bridge : await startAdapter(bridge.grpcUrl);
    await eventually(async () => expect((await front.api('GET', '/readyz')).status).toBe(200));
    const agent = await overHttp(sdk, front.url);
    if (name.endsWith('negotiating')) expect(agent.client.getNegotiatedProtocolVersion()).toMatch(/^2026/);

    const tools = await agent.list();
    expect(tools.map((tool) => [tool.name, tool.annotations.readOnlyHint])).toEqual([
      ['greet', true],
      ['list', true],
      ['pay', false],
    ]);
    expect(tools[0]).toEqual({
      name: 'greet',
      description: 'Greets.',
      inputSchema,
      annotations: { readOnlyHint: true },
    });
    expect(Object.keys(tools[2].inputSchema.properties)).toEqual(['name', 'amount', 'idempotencyKey']);

    const greeted = await agent.call('greet', { name: 'Zoë' });
    expect(greeted.structuredContent).toEqual({ text: 'Hello, Zoë' });
    expect(greeted.content).toEqual([{ type: 'text', text: '{"text":"Hello, Zoë"}' }]);
    expect((await bridge.api('GET', `/api/runs/${greeted._meta['api-bridge/runId']}`)).json.workflow).toBe('greet');
    expect((await agent.call('list')).structuredContent).toEqual({ result: [1, 2] });
    expect(problemOf(await agent.call('greet', { name: 5 }))).toMatchObject({ status: 400, code: 'invalid_input' });
    await expect(agent.call('hidden', {})).rejects.toThrow('no workflow "hidden"');
  });

  test('gives up on a payment and tries again, which pays once', async () => {
    const bridge = await startBridge();
    const bank = await startBank();
    await bridge.put('transfer', transferSteps(bank));
    const agent = await overHttp(sdk, bridge.url);
    const held = bank.hold('debit', 'ada');
    const giveUp = new AbortController();
    const first = agent.call('transfer', { name: 'ada', amount: 5 }, { signal: giveUp.signal });
    await held.reached;
    giveUp.abort();
    await expect(first).rejects.toThrow();
    await agent.list();

    const second = agent.call('transfer', { amount: 5, name: 'ada' });
    held.release();
    expect((await second).structuredContent).toEqual({ id: 2 });
    expect(notesOf(await second)).toMatch('earlier, equal call');
    expect(bank.booked('ada')).toEqual(['debit', 'credit']);
    // That one was answered, so the next is meant.
    await agent.call('transfer', { name: 'ada', amount: 5 });
    expect(bank.booked('ada')).toHaveLength(4);
  });

  test('cancels a payment that has not begun, and can make it later', async () => {
    const bridge = await startBridge();
    const bank = await startBank();
    const up = await mockUpstream({ '/check': (_call, count) => (count === 1 ? hang() : {}) });
    await bridge.put('pay', [...reading(`${up.url}/check`).steps, entryStep(bank, 'debit')]);
    const agent = await overHttp(sdk, bridge.url);
    const giveUp = new AbortController();
    const first = agent.call('pay', { name: 'ada' }, { signal: giveUp.signal }).catch(() => {});
    await eventually(() => expect(up.calls).toHaveLength(1));
    giveUp.abort();
    await first;
    await eventually(() => expect(up.calls[0].aborted).toBe(true));
    expect(bank.entries).toEqual([]);
    expect((await agent.call('pay', { name: 'ada' })).content).toHaveLength(1);
    expect(bank.booked('ada')).toEqual(['debit']);
  });

  test('accepts every result of a tool with an outputSchema', async () => {
    const bridge = await startBridge();
    const up = await mockUpstream({ '/good': { id: 1 }, '/odd': { id: 'x' }, '/list': [{ id: 1 }] });
    const item = { type: 'object', properties: { id: { type: 'integer' } }, required: ['id'] };
    const list = { type: 'array', items: { $ref: '#/$defs/item' }, $defs: { item } };
    await bridge.put('item', reading(`${up.url}/\${context.path}`, { outputSchema: item }));
    await bridge.put('items', reading(`${up.url}/list`, { outputSchema: list }));
    const agent = await overHttp(sdk, bridge.url);
    expect((await agent.list())[0].outputSchema).toEqual(item);
    expect((await agent.call('item', { path: 'good' })).structuredContent).toEqual({ id: 1 });
    expect((await agent.call('items', {})).structuredContent).toEqual({ result: [{ id: 1 }] });
    expect(problemOf(await agent.call('item', { path: 'none' }))).toEqual({ error: 'no route' });
    const odd = await agent.call('item', { path: 'odd' });
    expect([odd.content[0].text, notesOf(odd)]).toEqual(['{"id":"x"}', expect.stringMatching('did not fail')]);
  });
});

test('an idempotencyKey argument makes repeats one run, and is not passed to the workflow', async () => {
  const bridge = await startBridge();
  const bank = await startBank();
  const inputSchema = { properties: { name: {}, amount: true }, additionalProperties: false };
  await bridge.put('pay', { inputSchema, steps: [entryStep(bank, 'debit')] });
  const agent = await overHttp(sdk, bridge.url);
  await agent.list();
  const pay = (amount) => agent.call('pay', { name: 'ada', amount, idempotencyKey: 'k1' });
  expect((await Promise.all([pay(5), pay(5)])).map((each) => each.structuredContent)).toEqual([{ id: 1 }, { id: 1 }]);
  expect(problemOf(await pay(6)).code).toBe('idempotency_key_mismatch');
  expect(bank.entries).toHaveLength(1);
});

test('a failure says in words which writes stand, and which may', async () => {
  const bridge = await startBridge();
  const bank = await startBank();
  bank.after = ({ kind }) => (kind === 'credit' ? respond(500) : undefined);
  await bridge.put('transfer', [entryStep(bank, 'debit'), entryStep(bank, 'credit')]);
  const result = await (await overHttp(sdk, bridge.url)).call('transfer', { name: 'ada' });
  expect(result.structuredContent).toMatchObject({ written: ['debit'], uncertain: ['credit'] });
  expect(notesOf(result)).toMatch(/stand: debit\..*may have been made: credit\./);
});

test('numbers keep every digit, and replies their meaning', async () => {
  const bridge = await startBridge();
  const png = Buffer.from([0x89, 0x50, 0, 0xff]);
  const up = await mockUpstream({
    '/json': respond(200, '{\r\n "a": "$& $1"\n}', { 'content-type': 'application/json' }),
    '/text': respond(200, Buffer.from('caf\xe9', 'latin1'), { 'content-type': 'text/plain; charset=latin1' }),
    '/png': respond(200, png, { 'content-type': 'image/png' }),
    '/empty': respond(204),
  });
  await bridge.put(
    'echo',
    'inputSchema: {properties: {id: {maximum: 9223372036854775807}}}\nsteps: [{id: a, type: transform, value: "${context}"}]',
  );
  const given = '{"id":9007199254740993,"amount":10.50}';
  const call = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"echo","arguments":${given}}}`;
  expect((await post(bridge, call)).text).toContain(`"structuredContent":${given}`);
  expect((await post(bridge, { jsonrpc: '2.0', id: 1, method: 'tools/list' })).text).toContain('9223372036854775807');

  await bridge.put('get', reading(`${up.url}/\${context.path}`));
  const agent = await overHttp(sdk, bridge.url);
  expect((await agent.call('get', { path: 'json' })).structuredContent).toEqual({ a: '$& $1' });
  expect((await agent.call('get', { path: 'text' })).structuredContent).toEqual({ result: 'café' });
  expect((await agent.call('get', { path: 'empty' })).structuredContent).toEqual({ result: null });
  expect((await agent.call('get', { path: 'png' })).content).toEqual([
    { type: 'image', mimeType: 'image/png', data: png.toString('base64') },
  ]);
});

test('a file from the disk is embedded, unless it is too large', async () => {
  const bridge = await startBridge();
  const up = await mockUpstream({
    '*': ({ path }) => respond(200, Buffer.alloc(Number(path.slice(1)), 0xff), { 'content-type': 'application/pdf' }),
  });
  await bridge.put('get', reading(`${up.url}/\${context.size}`));
  const agent = await overHttp(sdk, bridge.url);
  expect((await agent.call('get', { size: 1.5e6 })).content[0].resource.blob).toHaveLength(2e6);
  const large = await agent.call('get', { size: 17e6 });
  expect(large.structuredContent).toMatchObject({ size: 17e6, omitted: expect.stringMatching('16MiB') });
});

test('arguments go where the workflow reads them, and headers stay with the client', async () => {
  const bridge = await startBridge();
  const value = {
    id: '${request.params.id}',
    tags: '${request.query.tag}',
    team: '${request.headers["x-team"]}',
    language: '${request.headers.accept-language}',
    path: '${request.path}',
    body: '${request.body}',
    key: '${request.headers.authorization?}',
  };
  await bridge.put('w', giving(value, { route: 'PUT /orders/{id}' }));
  const agent = await overHttp(sdk, bridge.url, { headers: { 'x-team': 'red', 'accept-language': 'de' } });
  expect((await agent.list())[0].inputSchema).toEqual({
    type: 'object',
    properties: { id: {}, tag: {} },
    required: ['id', 'tag'],
  });
  const result = await agent.call('w', { id: 'a/b', tag: ['x&y', 2], 'x-team': 'blue' });
  expect(result.structuredContent).toEqual({
    id: 'a/b',
    tags: ['x&y', '2'],
    team: 'red',
    language: 'de',
    path: '/orders/a%2Fb',
    body: { 'x-team': 'blue' },
  });
  expect(problemOf(await agent.call('w', { tag: 'x' })).detail).toMatch('"id" is missing');
  expect(problemOf(await agent.call('w', { id: {}, tag: 'x' })).detail).toMatch('"id" must be text');
});

test("a key's workflows and tenants, and a workflow's allow, hold", async () => {
  const [key, viewer] = ['agent-key-0123456789abcdef0123', 'viewer-key-0123456789abcdef012'];
  const keys = [
    { name: 'agent', key, role: 'caller', workflows: ['open-*'], tenants: ['acme'] },
    { name: 'viewer', key: viewer, role: 'viewer' },
  ];
  const bridge = await startBridge({ config: { auth: { keys }, tenants: { acme: {}, other: {} } } });
  await bridge.put('open-tenant', giving('${tenant.id}', { tenant: '${context.org}' }));
  await bridge.put('open-boss', giving(1, { allow: "${caller.name == 'boss'}" }));
  await bridge.put('closed', giving(1));
  const agent = await overHttp(sdk, bridge.url, { key });
  expect((await agent.list()).map(({ name, inputSchema }) => [name, inputSchema.required])).toEqual([
    ['open-tenant', ['org']],
  ]);
  expect((await agent.call('open-tenant', { org: 'acme' })).structuredContent).toEqual({ result: 'acme' });
  for (const name of ['open-tenant', 'open-boss', 'closed'])
    expect(problemOf(await agent.call(name, { org: 'other' })).status).toBe(403);
  const list = { jsonrpc: '2.0', id: 1, method: 'tools/list' };
  expect((await post(bridge, list, { key: null })).status).toBe(401);
  expect((await post(bridge, list, { key: viewer })).status).toBe(403);
});

test('bad messages are refused, and a route of the same path wins', async () => {
  const bridge = await startBridge({ config: { limits: { requestBody: '2KiB' } } });
  const ping = { jsonrpc: '2.0', id: 1, method: 'ping' };
  expect((await post(bridge, '{"jsonrpc"')).json.error.code).toBe(-32700);
  expect((await post(bridge, [ping, ping])).json.error.code).toBe(-32600);
  expect((await post(bridge, { ...ping, method: 'subscriptions/listen' })).json.error.code).toBe(-32601);
  expect((await post(bridge, { ...ping, params: { a: 'x'.repeat(3000) } })).status).toBe(413);
  expect((await bridge.api('GET', '/mcp')).status).toBe(405);
  await bridge.put('mine', giving('mine', { route: 'POST /mcp' }));
  expect((await post(bridge, ping)).json).toBe('mine');
});
