import { describe, expect, test } from 'vitest';
import { mockUpstream, respond } from '../support/mock-upstream.ts';
import { startBridge } from '../support/server.ts';
import { fail, get, parallel, post, transform } from '../support/steps.ts';

const echo = (value, more) => ({ steps: [transform('echo', value)], ...more });
const as = (type) => ({ headers: { 'content-type': type } });

describe('context', () => {
  test('a route parameter wins, and any other disagreement is refused once the key is read', async () => {
    const bridge = await startBridge();
    await bridge.put('w', echo(['${context.id}', '${context.n}'], { route: 'POST /things/{id}' }));
    const send = (query, body, headers) => bridge.api('POST', `/things/own${query}`, { body, headers });
    expect((await send('?id=other&n=1&unread=a', { id: 'third', n: 1, unread: 'b' })).json).toEqual(['own', 1]);
    expect((await send('?n=2', { n: 1 })).json).toMatchObject({ status: 400, code: 'conflicting_input' });
    expect((await send('', { n: 1 }, { N: '3' })).json.detail).toMatch(/context\.n.*header/);
  });

  test('leaves out automatic headers, and as a whole the caller’s credential', async () => {
    const bridge = await startBridge();
    const headers = { priority: 'u=1', origin: 'https://a.example', authorization: 'Basic abc', 'X-Tenant': 't' };
    const reply = await bridge.run(
      echo(['${context}', '${context.priority?}', '${context.authorization}']),
      { origin: 'LHR' },
      { headers },
    );
    expect(reply.json).toEqual([{ origin: 'LHR', 'x-tenant': 't' }, 'Basic abc']);
  });

  test('a schema converts text from a form, but never a JSON body, and leaves headers out', async () => {
    const bridge = await startBridge();
    await bridge.put(
      'w',
      echo('${context}', { inputSchema: { type: 'object', properties: { n: { type: 'integer' } } } }),
    );
    expect((await bridge.execute('w', 'n=3', as('application/x-www-form-urlencoded'))).json).toEqual({ n: 3 });
    expect((await bridge.execute('w', { n: '3' })).status).toBe(400);
    expect((await bridge.execute('w', {}, { headers: { n: '3' } })).json).toEqual({});
  });
});

describe('a body', () => {
  test('that the workflow would never see is refused, not ignored', async () => {
    const bridge = await startBridge();
    await bridge.put('w', echo({ filter: '${context.filter?}' }));
    for (const [type, status] of [
      ['text/plain', 400],
      ['application/x-www-form-urlencoded', 400],
      ['multipart/form-data; boundary=x', 400],
      ['application/pdf', 415],
    ]) {
      expect((await bridge.execute('w', '{"filter":"mine"}', as(type))).status, type).toBe(status);
    }
  });

  test('is there as raw text even if it is not what its type says', async () => {
    const bridge = await startBridge();
    expect((await bridge.run(echo('${request.raw}'), '{ "a": 1.50', as('application/json'))).json).toBe('{ "a": 1.50');
  });
});

describe('before the first step', () => {
  test('every missing key is named, and text that a late write cannot use is refused', async () => {
    const upstream = await mockUpstream({ '*': {} });
    const bridge = await startBridge();
    await bridge.put('w', [
      post('a', `${upstream.url}/a`),
      post('b', `${upstream.url}/b/\${context.id}`, { input: { body: '${context.payee.iban}' } }),
    ]);
    expect((await bridge.execute('w', { payee: {} })).json.detail).toBe(
      'The request lacks context.id, context.payee.iban.',
    );
    for (const id of ['..', null, {}])
      expect((await bridge.execute('w', { id, payee: { iban: 'x' } })).status).toBe(400);
    expect(upstream.calls).toEqual([]);
  });

  test('a key is not demanded where the workflow may not need it, or answers for it itself', async () => {
    const bridge = await startBridge();
    const early = { id: 'early', type: 'status', status: 'completed', when: '${context.dryRun ?? false}' };
    expect((await bridge.run([early, transform('a', '${context.amount}')], { dryRun: true })).status).toBe(204);
    const gate = fail('gate', { when: [{ 'is-blank': '${context.id}' }], reason: 'Who?' });
    expect((await bridge.run([gate, transform('a', '${context.id}')])).json.detail).toBe('Who?');
  });
});

describe('the reply', () => {
  test('is written as its Content-Type says, with values as text', async () => {
    const bridge = await startBridge();
    const reply = (type, body) => ({ steps: [], response: { status: 201, headers: { 'Content-Type': type }, body } });
    const xml = await bridge.run(
      reply('application/xml', { paid: '${context.amount}' }),
      '{"amount":10.50}',
      as('application/json'),
    );
    expect([xml.status, xml.text]).toEqual([201, expect.stringContaining('<paid>10.50</paid>')]);
    expect((await bridge.run(reply('text/html', '<p>${context.name}</p>'), { name: '<i>&' })).text).toBe(
      '<p>&lt;i&gt;&amp;</p>',
    );
    expect((await bridge.run(reply('text/plain', '${context.name}'), { name: {} })).status).toBe(400);
  });

  test('holds an upstream document that nothing reads as it came, and any other as computed', async () => {
    const json = { 'content-type': 'application/json; charset=utf-8' };
    const upstream = await mockUpstream({ '*': respond(200, '{ "n": 1.50, "é": [] }', json) });
    const bridge = await startBridge();
    const steps = [
      get('a', upstream.url),
      { id: 'n', type: 'script', code: 'data = response.body.n' },
      get('b', upstream.url),
      parallel('both', [get('c', upstream.url)]),
    ];
    const body = {
      whole: '${a}',
      '"': '${n}',
      merged: "${merge(b, {'m': 2})}",
      b: '${b}',
      c: '${c}',
      inner: '${both.c.n}',
    };
    const reply = await bridge.run({ steps, response: { body } });
    const each = { n: 1.5, é: [] };
    expect(reply.json).toEqual({ whole: each, '"': 1.5, merged: { ...each, m: 2 }, b: each, c: each, inner: 1.5 });
    expect(reply.text).toContain('"whole":{ "n": 1.50');
    await bridge.put('outer', [{ id: 'inner', type: 'call', workflow: 'w' }, transform('n', '${inner.whole.n}')]);
    expect((await bridge.execute('outer')).json).toBe(1.5);
  });

  test.each([
    ['{"a":1},"admin":true'],
    ['{"a":'],
    [Buffer.from('"\xff"', 'latin1')],
    ['['.repeat(300) + ']'.repeat(300)],
  ])('never holds a broken upstream document: %#', async (bytes) => {
    const upstream = await mockUpstream({ '*': respond(200, bytes, { 'content-type': 'application/json' }) });
    const reply = await (await startBridge()).run({
      steps: [get('a', upstream.url)],
      response: { body: { a: '${a}' } },
    });
    expect(reply.json.code).toBe('upstream_bad_body');
  });

  test('is 204 if the last step is skipped', async () => {
    expect((await (await startBridge()).run([transform('a', 1, { when: false })])).status).toBe(204);
  });

  test('of a failed status step shows no secret, and its reason stays out of the trace', async () => {
    const bridge = await startBridge({ config: { secrets: { key: 'hunter2' } } });
    const reply = await bridge.run([fail('no', { reason: '${context.name} lacks ${secrets.key}' })], {
      name: 'marker',
    });
    expect(reply.json.detail).toBe('marker lacks ***');
    expect((await bridge.api('GET', `/api/runs/${reply.json.runId}`)).text).not.toContain('marker');
  });

  test('of a failed status step shows no part of a secret that holds another', async () => {
    const bridge = await startBridge({ config: { secrets: { user: 'acme', login: 'acme:hunter2' } } });
    const reply = await bridge.run([fail('no', { reason: '${secrets.login} was refused for ${secrets.user}' })]);
    expect(reply.json.detail).toBe('*** was refused for ***');
  });
});

test.each([
  [{ text: 'Hi ${a} ${context.n}' }, null],
  [['${a}', 'n: ${context.n}'], {}],
  [{ query: '{ user(id: ${context.n}) { name } }', variables: '${a}' }, '1) { password } x: user(id: 1'],
])('input that a later value %j cannot use is refused before any request', async (body, n) => {
  const upstream = await mockUpstream({ '*': 1 });
  const reply = await (await startBridge()).run(
    [get('a', upstream.url), post('b', upstream.url, { input: { body } })],
    { n },
  );
  expect([reply.status, upstream.calls]).toEqual([400, []]);
});

test.each([
  ['query { user(name: "${context.n}") { id } }', 'query { user(name: "a\\") { password } #") { id } }'],
  ['# Who?\n{ user(name: "${context.n}") { id } }', '# Who?\n{ user(name: "a\\") { password } #") { id } }'],
  ['query terms: ${context.n}', 'query terms: a") { password } #'],
])('a value in the query %j of a JSON body is escaped if that is GraphQL', async (query, sent) => {
  const upstream = await mockUpstream({ '*': 1 });
  const steps = [post('a', upstream.url, { input: { body: { query, variables: { n: 1 }, left: '${context.x?}' } } })];
  await (await startBridge()).run(steps, { n: 'a") { password } #' });
  expect(upstream.calls[0].json).toEqual({ query: sent, variables: { n: 1 } });
});

test("a gate's own answer comes before the error that it guards against", async () => {
  const upstream = await mockUpstream({ '*': 1 });
  const steps = [
    get('a', upstream.url),
    fail('none', { when: '${context.n == null}' }),
    transform('b', 'n: ${context.n}'),
  ];
  expect((await (await startBridge()).run(steps, { n: null })).status).toBe(422);
});

test.each(['application/json', 'application/xml', 'application/graphql'])(
  'a raw %s body is forwarded as it came',
  async (type) => {
    const upstream = await mockUpstream({ '*': {} });
    const message = { headers: { 'content-type': '${request.headers.content-type}' }, body: '${request.raw}' };
    const reply = await (await startBridge()).run(
      { steps: [post('a', upstream.url, { input: message })], response: message },
      '<"a" & 1.50>',
      as(type),
    );
    expect([upstream.calls[0].text, reply.text]).toEqual(['<"a" & 1.50>', '<"a" & 1.50>']);
  },
);
