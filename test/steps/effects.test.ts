import { expect, test } from 'vitest';
import { defineStep, field } from '../../src/index.ts';
import { mockUpstream, reset, respond } from '../support/mock-upstream.ts';
import { startBridge } from '../support/server.ts';
import { get, post } from '../support/steps.ts';

test("a cached read is shared only between requests with the same headers, so no user gets another's reply", async () => {
  const upstream = await mockUpstream({ '/me': ({ headers }) => ({ user: headers.authorization }) });
  const bridge = await startBridge();
  const input = { headers: { Authorization: '${context.token}' } };
  await bridge.put('w', [get('me', `${upstream.url}/me`, { input, cache: { ttl: '1h' } })]);
  const users = [];
  for (const token of ['ann', 'bob', 'ann', 'bob']) users.push((await bridge.execute('w', { token })).json.user);
  expect(users).toEqual(['ann', 'bob', 'ann', 'bob']);
  expect(upstream.calls).toHaveLength(2);
});

test.each([true, 'export-7'])('each page of a write has a key of its own, under idempotencyKey: %s', async (key) => {
  const answers = new Map();
  const upstream = await mockUpstream({
    '/export': ({ headers, query }) => {
      const sentKey = headers['idempotency-key'];
      if (!answers.has(sentKey)) answers.set(sentKey, query.page < 4 ? [Number(query.page)] : []);
      return answers.get(sentKey);
    },
  });
  const paginate = { type: 'page', param: 'page', maxPages: 6 };
  const reply = await (await startBridge()).run([
    post('a', `${upstream.url}/export`, { idempotencyKey: key, paginate }),
  ]);
  expect(reply.json).toEqual([1, 2, 3]);
});

test("a plugin's step can read the outputs of its children, even those that the reply only passes on", async () => {
  const seen = [];
  const spy = defineStep({
    type: 'spy',
    summary: 'Looks at what its children gave.',
    fields: { children: field.steps('parallel') },
    compile: ({ children }) => ({
      async run(step) {
        seen.push((await step.runGraph(children, false)).user.name);
        return null;
      },
    }),
  });
  const upstream = await mockUpstream({ '/user': { name: 'Ann' } });
  const bridge = await startBridge({ extensions: [spy] });
  const steps = [{ id: 'all', type: 'spy', children: [get('user', `${upstream.url}/user`)] }];
  const reply = await bridge.run({ steps, response: { body: { user: '${user}' } } });
  expect([seen, reply.json]).toEqual([['Ann'], { user: { name: 'Ann' } }]);
});

test('a write with no key may be retried on a 429, but not once it may have arrived', async () => {
  const upstream = await mockUpstream({ '/job': (call, count) => (count === 1 ? respond(429) : reset(call)) });
  const reply = await (await startBridge()).run([
    post('a', `${upstream.url}/job`, { retry: { on: [429], attempts: 5 } }),
  ]);
  expect([reply.json.uncertain, upstream.calls.length]).toEqual([['a'], 2]);
});

test.each([
  ['repeats its last page', ({ query }) => [{ id: Math.min(query.page, 2) }], [1, 2]],
  ['ignores the parameter', () => [{ id: 1 }], [1]],
])('an API that %s has no page handed on twice', async (_, list, saved) => {
  const upstream = await mockUpstream({ '/list': list, '/sink': {} });
  const perBatch = [post('save', `${upstream.url}/sink`, { input: { body: '${batch[0].id}' } })];
  const step = get('a', `${upstream.url}/list`, { paginate: { type: 'page', param: 'page', limit: 5 }, perBatch });
  expect((await (await startBridge()).run([step])).json.code).toBe('incomplete_read');
  expect(upstream.calls.filter(({ path }) => path === '/sink').map(({ json }) => json)).toEqual(saved);
});

test("a step's retry covers the token that names its host", async () => {
  const upstream = await mockUpstream({
    '/token': (_, count) => (count === 1 ? respond(503) : { access_token: 'token', instance_url: upstream.url }),
    '/me': { ok: true },
  });
  const auth = { type: 'oauth2', tokenUrl: `${upstream.url}/token`, clientId: 'app', clientSecret: 'made-up' };
  const bridge = await startBridge({ config: { connections: { crm: { baseUrl: '{instance_url}', auth } } } });
  const step = { id: 'a', type: 'http', target: { connection: 'crm', url: '/me' }, retry: { attempts: 4 } };
  expect((await bridge.run([step])).json).toEqual({ ok: true });
});
