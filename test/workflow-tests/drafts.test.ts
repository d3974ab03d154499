import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { cli } from '../support/cli.ts';
import { hang, mockUpstream, respond } from '../support/mock-upstream.ts';
import { scratchFolder } from '../support/scratch.ts';
import { ADMIN_KEY, startBridge } from '../support/server.ts';

const step = (id, url, more) => ({ id, type: 'http', target: { url }, ...more });

async function drafting(config) {
  const bridge = await startBridge({ config });
  const testRun = (steps, more, key) =>
    bridge.api('POST', '/api/test-runs', { body: { source: JSON.stringify({ steps }), ...more }, ...(key && { key }) });
  return { ...bridge, testRun };
}

test('a check gives findings, or else inputs and writes', async () => {
  const { api } = await drafting();
  const check = async (steps) => (await api('POST', '/api/check', { body: { steps } })).json;
  expect(await check([{ id: 'a', type: 'htp' }])).toMatchObject({ findings: [{ code: 'unknown_type' }], writes: [] });
  expect(
    await check([{ id: 'pay', type: 'http', target: { url: 'https://a.example/${context.id}', method: 'POST' } }]),
  ).toEqual({
    findings: [],
    warnings: [],
    inputs: [{ source: 'context', name: 'id', required: true }],
    writes: ['pay'],
  });
});

test('a test run needs an editor, a valid request and a draft with no findings', async () => {
  const key = 'viewer-key-0123456789abcdef0123456789';
  const { testRun } = await drafting({ auth: { keys: [{ name: 'v', key, role: 'viewer' }] } });
  const steps = [{ id: 'a', type: 'transform', value: 1 }];
  expect((await testRun(steps, {}, key)).status).toBe(403);
  expect((await testRun(steps, { upstream: [] })).json.detail).toContain('Unknown key "upstream"');
  expect((await testRun([{ id: 'a' }])).json).toMatchObject({ status: 422, findings: [expect.anything()] });
});

test('with canned replies nothing real is reached, and the cache is left alone', async () => {
  const up = await mockUpstream({ '*': {} });
  const { testRun, run, api } = await drafting();
  const { json } = await testRun(
    [
      { id: 'put', type: 'cache', action: 'put', namespace: 'n', key: 'k', value: 1 },
      { id: 'work', type: 'task', name: 'review' },
      { id: 'child', type: 'start', workflow: 'w' },
      { id: 'pause', type: 'wait', duration: '29s' },
      step('canned', `${up.url}/a`),
      step('other', `${up.url}/b`),
    ],
    { upstreams: [{ request: { url: '/a' }, response: { body: { n: 1 } } }] },
  );
  expect(json.trace.steps.map(({ state }) => state)).toEqual([...Array(5).fill('completed'), 'failed']);
  expect(json.trace.steps[4].inspection).toMatchObject({
    output: { n: 1 },
    exchanges: [{ response: { body: '{"n":1}' } }],
  });
  expect(json.unanswered).toEqual([{ method: 'GET', url: `${up.url}/b` }]);
  expect([up.calls, (await api('GET', '/api/runs')).json.runs]).toEqual([[], []]);
  expect((await run([{ id: 'get', type: 'cache', action: 'get', namespace: 'n', key: 'k' }])).text).toBe('null');
});

test('a real run shows no credential anywhere, and its test file replays it', async () => {
  const echo = ({ headers, url, text }) =>
    respond(
      200,
      { authorization: headers.authorization, url, text, cookie: headers.cookie },
      { 'set-cookie': 'sid=MARK-cookie; Path=/' },
    );
  const up = await mockUpstream({
    '/token': { access_token: 'MARK-access' },
    '/v1/echo': echo,
    '/exact': respond(200, '{"id":9007199254740993,"price":10.50}', { 'content-type': 'application/json' }),
    '/latin': respond(200, Buffer.from('café', 'latin1'), { 'content-type': 'text/plain; charset=iso-8859-1' }),
    '/flaky': (_, count) => (count === 1 ? respond(503) : []),
  });
  const auth = { type: 'oauth2', tokenUrl: `${up.url}/token`, clientId: 'id', clientSecret: 'MARK-client' };
  const { testRun } = await drafting({
    connections: { crm: { baseUrl: `${up.url}/v1`, auth } },
    secrets: { pin: 'MARK "p&n"/é' },
  });
  const steps = [
    {
      id: 'echo',
      type: 'http',
      target: { connection: 'crm', url: '/echo', method: 'POST' },
      idempotencyKey: true,
      input: {
        query: { pin: '${secrets.pin}' },
        headers: { Cookie: 'k=${request.headers["x-api-key"]}' },
        body: { coded: "${base64('a' + secrets.pin)}", id: '${uuid()}' },
      },
    },
    {
      id: 'logged',
      type: 'script',
      input: { pin: '${secrets.pin}' },
      code: 'console.log(input, response.body); data = input.pin',
    },
    step('exact', `${up.url}/exact`),
    step('latin', `${up.url}/latin`),
    step('flaky', `${up.url}/flaky`, { retry: { attempts: 2, delay: '1ms' } }),
    {
      id: 'all',
      type: 'transform',
      value: ['${logged}', '${echo.authorization}', '${exact}', '${latin}', '${run.id}'],
    },
  ];
  const { text, json } = await testRun(steps, { request: { headers: { 'X-Api-Key': 'MARK-header' } } });

  expect(JSON.parse(json.reply.body).slice(0, 2)).toEqual(['[masked]', 'Bearer [masked]']);
  expect(up.calls[1].text).toContain(Buffer.from('aMARK "').toString('base64').slice(2, 8));
  expect(text).not.toContain('MARK');
  expect(text).not.toContain(Buffer.from('aMARK "').toString('base64').slice(2, 8));
  expect(json.testFile).toContain('id: 9007199254740993');

  const calls = up.calls.length;
  const replay = (definition) =>
    cli(['test', '.'], { cwd: scratchFolder({ 'w.json': definition, 'w.test.yaml': json.testFile }) });
  expect((await replay(JSON.stringify({ steps }))).stdout).toContain('1 passed, 0 failed.');
  expect((await replay(JSON.stringify({ steps }).replace('/exact', '/other'))).code).toBe(1);
  expect(up.calls).toHaveLength(calls);
});

test('masked cursors, schemes and numbers keep their form, so that a replay goes the same way', async () => {
  const cursors = { first: 'MARK/one+', 'MARK/one+': 'MARK/two+' };
  const up = await mockUpstream({
    '/login': {
      access_token: 'Bearer MARK-access',
      sessionId: 123456789012,
      pwd: 'MARK',
      maps: 'AIzaMARK0123456789ab',
    },
    '/list': ({ query: { token = 'first' } }) => ({ items: [token.length], token: cursors[token] ?? null }),
  });
  const { testRun } = await drafting();
  const paginate = { type: 'cursor', param: 'token', next: '${response.body.token}', items: '${response.body.items}' };
  const steps = [
    step('login', `${up.url}/login`, { expect: "${response.body.access_token.startsWith('Bearer ')}" }),
    step('list', `${up.url}/list`, { paginate, input: { headers: { Authorization: '${login.access_token}' } } }),
    { id: 'all', type: 'transform', value: ['${list}', '${login.sessionId > 0}', '${login}'] },
  ];
  const { text, json } = await testRun(steps);
  expect(text).not.toMatch(/MARK|123456789012/);
  expect(JSON.parse(json.reply.body)).toMatchObject([[5, 9, 9], true, { sessionId: expect.any(Number) }]);
  const sent = parse(json.testFile).cases[0].upstreams.map(({ request }) => request.query?.token);
  expect(new Set(sent.slice(2)).size).toBe(2);
  const files = { 'w.json': JSON.stringify({ steps }), 'w.test.yaml': json.testFile };
  expect((await cli(['test', '.'], { cwd: scratchFolder(files) })).stdout).toContain('1 passed, 0 failed.');
});

test('a test file holds a workflow to the signals that it sent and the state that it left', async () => {
  const { testRun, run } = await drafting();
  const state = (id, action, key, more) => ({ id, type: 'state', namespace: 'n', action, key, ...more });
  await run([state('a', 'put', 'read', { value: 1 }), state('b', 'put', 'gone', { value: 2 })]);
  const steps = [
    state('read', 'get', 'read'),
    state('gone', 'delete', 'gone'),
    state('put', 'put', 'cursor', { value: { at: '${now()}', page: 'third' } }),
    { id: 'tell', type: 'signal', key: 'done', value: { id: '${uuid()}', word: 'paid' } },
    { id: 'end', type: 'transform', value: 0 },
  ];
  const { testFile } = (await testRun(steps)).json;
  const source = JSON.stringify({ steps });
  const replay = (definition) =>
    cli(['test', '.'], { cwd: scratchFolder({ 'w.json': definition, 'w.test.yaml': testFile }) });
  expect((await replay(source)).stdout).toContain('1 passed, 0 failed.');
  for (const word of ['third', 'paid']) expect((await replay(source.replace(word, 'other'))).code).toBe(1);
});

test('a request shows what its connection added, masked', async () => {
  const up = await mockUpstream({ '*': {} });
  const connection = (auth) => ({ baseUrl: up.url, auth, headers: { 'X-Region': 'eu' } });
  const { testRun } = await drafting({
    connections: {
      a: connection({ type: 'bearer', token: 'MARK-1' }),
      b: connection({ type: 'apiKey', query: 'k', value: 'MARK-2' }),
    },
  });
  const { json, text } = await testRun(
    ['a', 'b'].map((id) => ({ id, type: 'http', target: { connection: id, url: '/x' } })),
  );
  expect(json.trace.steps.map(({ inspection }) => inspection.exchanges[0].request)).toMatchObject([
    { headers: { authorization: 'Bearer [masked]', 'x-region': 'eu' } },
    { url: `${up.url}/x?k=[masked]` },
  ]);
  expect(text).not.toContain('MARK');
});

test('hanging up stops a test run, also after a write, which is then undone', async () => {
  const up = await mockUpstream({ '/hang': hang, '*': {} });
  const { url } = await drafting();
  const post = (id) => ({ id, type: 'http', target: { url: `${up.url}/${id}`, method: 'POST' } });
  const steps = [{ ...post('pay'), compensate: post('refund') }, step('hang', `${up.url}/hang`), post('ship')];
  const stop = new AbortController();
  const body = JSON.stringify({ source: JSON.stringify({ steps }) });
  const headers = { 'bridge-key': ADMIN_KEY, 'content-type': 'application/json' };
  const reply = fetch(`${url}/api/test-runs`, { method: 'POST', headers, body, signal: stop.signal });
  await expect.poll(up.paths, { timeout: 20_000 }).toContain('/hang');
  stop.abort();
  await expect(reply).rejects.toThrow('aborted');
  await expect.poll(up.paths, { timeout: 20_000 }).toEqual(['/pay', '/hang', '/refund']);
});

test('a run whose output is a file can be shown', async () => {
  const up = await mockUpstream({ '*': respond(200, Buffer.from([0, 1, 2]), { 'content-type': 'image/png' }) });
  const { testRun } = await drafting();
  const { status, text } = await testRun([step('a', up.url), { id: 'b', type: 'transform', value: '${a.size}' }]);
  expect([status, JSON.parse(text).reply?.body], text).toEqual([200, '3']);
});

test('a run too long to record says so in its test file', async () => {
  const up = await mockUpstream({ '*': ({ query }) => (query.page > 6 ? [] : [query.page.repeat(900_000)]) });
  const { testRun } = await drafting();
  const perBatch = [{ id: 'drop', type: 'transform', value: 1 }];
  const { json } = await testRun([step('a', up.url, { paginate: { type: 'page', param: 'page' }, perBatch })]);
  expect(JSON.parse(json.reply.body)).toEqual({ batches: 6, items: 6 });
  expect(json.testFile).toMatch(/^# Only the first 1MiB/);
});

test('a test run with a misspelt key is refused, and the right one is named', async () => {
  const { testRun } = await drafting();
  const { status, json } = await testRun([], { upstream: [] });
  expect(status).toBe(400);
  expect(json.detail).toContain('At upstream: Unknown key "upstream". Did you mean "upstreams"?');
});
