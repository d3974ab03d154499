import { expect, test } from 'vitest';
import { lastingBridge, later } from '../runs/support.ts';
import { hang, mockUpstream, respond } from '../support/mock-upstream.ts';
import { ADMIN_KEY, eventually } from '../support/server.ts';

const via = (id, url, { target, ...more } = {}) => ({
  id,
  type: 'http',
  target: { connection: 'shop', url, ...target },
  ...more,
});
const write = (id, url) => via(id, url, { target: { method: 'POST' } });
const call = { id: 'child', type: 'call', workflow: 'child' };
const as = (token, more) => ({ headers: { authorization: `Bearer ${token}`, ...more } });

async function shop(routes) {
  const upstream = await mockUpstream({ '*': ({ headers }) => [headers.authorization ?? null], ...routes });
  const forwardHeaders = ['Authorization', 'Accept-Language', 'X-Key', 'Cookie'];
  const config = {
    connections: { shop: { baseUrl: upstream.url, forwardHeaders, headers: { 'Accept-Language': 'en' } } },
    auth: { keys: [{ name: 'short', key: 'tiny', role: 'caller' }] },
  };
  return { upstream, bridge: await lastingBridge({ config }) };
}

test("only the listed headers are sent on, over the connection's own and under the step's", async () => {
  const { upstream, bridge } = await shop();
  const own = via('own', '/own', { input: { headers: { AUTHORIZATION: '${context.absent?}', 'x-key': 'mine' } } });
  await bridge.run([via('a', '/a'), own], {}, as('ada', { 'accept-language': 'de', 'x-key': 'k', 'x-other': '1' }));
  await bridge.execute('w');
  const sent = upstream.calls.map(({ headers: h }) => [
    h.authorization,
    h['accept-language'],
    h['x-key'],
    h['x-other'],
  ]);
  expect(sent.slice(0, 3)).toEqual([
    ['Bearer ada', 'de', 'k', undefined],
    [undefined, 'de', 'mine', undefined],
    [undefined, 'en', undefined, undefined],
  ]);
});

test('they do not follow a link or a redirect to another origin', async () => {
  const other = await mockUpstream({ '*': {} });
  const { upstream, bridge } = await shop({
    '/link': { url: `${other.url}/linked` },
    '/near': respond(302, '', { location: '/far' }),
    '/far': respond(302, '', { location: `${other.url}/moved` }),
  });
  const abroad = { target: { allowOrigins: [other.url] } };
  await bridge.run([via('a', '/link'), via('b', '${a.url}', abroad), via('c', '/near', abroad)], {}, as('ada'));
  const tokens = ({ calls }) => calls.map(({ headers }) => headers.authorization);
  expect([tokens(upstream), tokens(other)]).toEqual([Array(3).fill('Bearer ada'), [undefined, undefined]]);
});

test('a key of the bridge is never sent on, however it came', async () => {
  const { upstream, bridge } = await shop();
  await bridge.put('w', [via('a', '/a')]);
  const basic = Buffer.from(`admin:${ADMIN_KEY}`).toString('base64');
  for (const options of [
    { key: null, ...as(ADMIN_KEY) },
    { headers: { authorization: ADMIN_KEY, 'x-key': ADMIN_KEY, cookie: `a=1; key=${ADMIN_KEY}` } },
    { key: 'tiny', headers: { authorization: `Basic ${basic}`, 'x-key': 'tiny', cookie: 'bridge_session=s' } },
  ])
    expect((await bridge.execute('w', {}, options)).status).toBe(200);
  const sent = upstream.calls.map(({ headers }) => headers.authorization ?? headers['x-key'] ?? headers.cookie);
  expect(sent).toEqual([undefined, undefined, undefined]);
});

test("callers share no cached response, and none gets another's reply under an idempotency key", async () => {
  const { upstream, bridge } = await shop();
  await bridge.put('w', [via('a', '/a', { cache: { ttl: '1h' } })]);
  for (const name of ['ada', 'bob', 'ada'])
    expect((await bridge.execute('w', {}, as(name))).json).toEqual([`Bearer ${name}`]);
  expect(upstream.calls).toHaveLength(2);

  await bridge.put('child', [write('pay', '/pay')]);
  await bridge.put('w', [call]);
  const pay = (name) => bridge.execute('w', {}, as(name, { 'idempotency-key': 'k' }));
  expect((await pay('ada')).json).toEqual(['Bearer ada']);
  expect((await pay('bob')).json.code).toBe('idempotency_key_mismatch');
  expect((await pay('ada')).json).toEqual(['Bearer ada']);
  expect(upstream.calls).toHaveLength(3);
});

test('a called workflow forwards them after a restart too, and a started one has none', async () => {
  const { upstream, bridge } = await shop({ '/gap': (_, count) => (count === 1 ? hang() : {}) });
  await bridge.put('apart', [via('a', '/apart')]);
  await bridge.put('child', [write('debit', '/debit'), via('gap', '/gap'), write('credit', '/credit')]);
  await bridge.run([call, { id: 's', type: 'start', workflow: 'apart' }], {}, as('ada', later.headers));
  await eventually(() => expect(upstream.paths()).toContain('/gap'));
  await bridge.restart();
  await eventually(() => expect(upstream.paths()).toEqual(['/debit', '/gap', '/gap', '/credit', '/apart']));
  expect(upstream.calls.map(({ headers }) => headers.authorization)).toEqual([
    ...Array(4).fill('Bearer ada'),
    undefined,
  ]);
});
