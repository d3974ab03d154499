import { describe, expect, test } from 'vitest';
import { gate, keyed, places } from '../background/bridges.ts';
import { hang, mockUpstream, respond } from '../support/mock-upstream.ts';
import { eventually } from '../support/server.ts';
import { bridgeFor, byCustomer, onCrm, sharedHost, via, whoIs } from './support.ts';

/** Both tenants are on one host, so only their credentials tell their requests apart. */
async function twoTenants(options, routes) {
  const host = await sharedHost(routes);
  const bridge = await bridgeFor(options);
  for (const id of ['acme', 'birch']) await bridge.add(id, onCrm(host, `${id}-token`));
  const ask = (name, customer, more, settings) => bridge.execute(name, { customer, ...more }, settings);
  return { host, bridge, ask };
}

test('a cached reply, and one in flight, go to their own tenant only', async () => {
  const held = gate();
  const { host, bridge, ask } = await twoTenants({}, { '/me': (call) => held.opened.then(() => whoIs(call)) });
  await bridge.put('w', byCustomer([via('me', '/me', { cache: { ttl: '1h' } })]));
  const both = () => Promise.all(['acme', 'birch'].map(async (id) => (await ask('w', id)).json.name));
  const first = both();
  await eventually(() => expect(host.calls).toHaveLength(2));
  held.open();
  expect([await first, await both()]).toEqual(Array(2).fill(['acme', 'birch']));
  expect(host.calls).toHaveLength(2);
  expect(host.calls[0].socket).not.toBe(host.calls[1].socket);
});

test("a cache search finds neither another tenant's entries nor those with no tenant", async () => {
  const { bridge, ask } = await twoTenants();
  const steps = [
    { id: 'keep', type: 'cache', action: 'put', key: '${tenant.id ?? "none"}', value: 1 },
    { id: 'all', type: 'cache', action: 'search' },
  ];
  await bridge.put('w', { tenant: '${context.customer?}', steps });
  for (const id of ['acme', undefined, 'birch'])
    expect((await ask('w', id)).json).toEqual([{ key: id ?? 'none', value: 1 }]);
});

test('a breaker and a rate limit hold back only the tenant that ran into them', async () => {
  const crm = { breaker: { failures: 1, openFor: '1h' }, rateLimit: '2/h' };
  const { bridge, ask } = await twoTenants({ crm }, { '/down': respond(503, {}) });
  await bridge.put(
    'w',
    byCustomer([via('me', '/${context.path}', { timeout: '5s' })], { response: { body: '${me}' } }),
  );
  const codes = [];
  for (const call of ['acme down', 'acme me', 'birch me', 'birch me', 'birch me']) {
    const [id, path] = call.split(' ');
    const { json } = await ask('w', id, { path });
    codes.push(json.code ?? json.name);
  }
  expect(codes).toEqual(['upstream_status', 'circuit_open', 'birch', 'birch', 'timeout']);
});

test('a connection that a tenant lacks falls back to nothing', async () => {
  const { host, bridge, ask } = await twoTenants();
  await bridge.add('cedar');
  await bridge.put('w', { tenant: '${context.customer?}', steps: [via('pay', '/pay', {}, 'POST')] });
  for (const id of ['cedar', undefined]) {
    const { json } = await ask('w', id);
    expect([json.code, json.uncertain]).toEqual(['connection_missing', undefined]);
  }
  expect(host.calls).toEqual([]);
});

test('a tenant whose host hangs leaves room for the others in the same workflow', async () => {
  const stuck = await mockUpstream({ '*': hang });
  const { bridge, ask } = await twoTenants({ config: { limits: { runsInFlight: 8 } } });
  await bridge.add('acme', onCrm(stuck, 'acme-token'));
  await bridge.put('w', byCustomer([via('me', '/me')]));
  const refusal = await Promise.race(Array.from({ length: 8 }, () => ask('w', 'acme')));
  expect(refusal.json.code).toBe('overloaded');
  expect((await ask('w', 'birch')).json).toEqual({ name: 'birch' });
});

test('an idle tenant lets go of a socket that its host would keep, but not of its token', async () => {
  const host = await sharedHost({ '/token': { access_token: 'acme-token', expires_in: 3600 } });
  host.server.keepAliveTimeout = 600_000;
  const bridge = await bridgeFor();
  const auth = { type: 'oauth2', tokenUrl: `${host.url}/token`, clientId: 'id', clientSecret: 'hush' };
  await bridge.add('acme', { connections: { crm: { baseUrl: host.url, auth } } });
  await bridge.run(byCustomer([via('me', '/me')]), { customer: 'acme' });
  await eventually(() => expect(host.calls.map(({ socket }) => socket.destroyed)).toEqual([true, true]));
  expect((await bridge.execute('w', { customer: 'acme' })).json).toEqual({ name: 'acme' });
  expect(host.paths()).toEqual(['/token', '/me', '/me']);
});

describe.each(places)('on $store', ({ place }) => {
  test("state is each tenant's own, for steps and for editors", async () => {
    const { bridge, ask } = await twoTenants(await place());
    const steps = [
      { id: 'seen', type: 'state', action: 'get', key: 'n', default: 0 },
      { id: 'keep', type: 'state', action: 'put', key: 'n', value: '${seen + 1}' },
    ];
    await bridge.put('w', { tenant: '${context.customer?}', steps });
    await bridge.api('PUT', '/api/state/w/n?tenant=birch', { body: { value: 10 } });
    const counts = [];
    for (const id of ['acme', 'birch', undefined, 'acme']) counts.push((await ask('w', id)).json);
    expect(counts).toEqual([1, 11, 1, 2]);
    await bridge.api('DELETE', '/api/state/w?tenant=acme');
    const valuesOf = async (query) =>
      (await bridge.api('GET', `/api/state/w${query}`)).json.entries?.map(({ value }) => value);
    const queries = ['?tenant=acme', '?tenant=birch', '', '?tenant=nobody', '?tenant='];
    expect(await Promise.all(queries.map(valuesOf))).toEqual([[], [11], [1], undefined, undefined]);
  });

  test('runs take turns within a tenant, and not with another', async () => {
    const held = gate();
    const { host, bridge, ask } = await twoTenants(await place(), {
      '/me': (call) => held.opened.then(() => whoIs(call)),
    });
    await bridge.put('w', byCustomer([via('me', '/me')], { oneAtATime: true }));
    for (const id of ['acme', 'acme', 'birch']) await ask('w', id, {}, { headers: { prefer: 'respond-async' } });
    const names = () => host.calls.map((call) => whoIs(call).name).sort();
    await eventually(() => expect(names()).toEqual(['acme', 'birch']));
    held.open();
    await eventually(() => expect(names()).toEqual(['acme', 'acme', 'birch']));
  });

  test("a signal wakes only its own tenant's run", async () => {
    const { bridge, ask } = await twoTenants(await place());
    await bridge.put('w', byCustomer([{ id: 'ok', type: 'await', key: 'approval', timeout: '1d' }]));
    await bridge.put('hook', byCustomer([{ id: 'pass', type: 'signal', key: 'approval', value: 'yes' }]));
    const { runId } = (await ask('w', 'acme')).json;
    const send = async (tenant) =>
      (await bridge.api('POST', '/api/signals', { body: { key: 'approval', value: 'by hand', tenant } })).json;
    await ask('hook', 'birch');
    expect([await send(), await send('acme')]).toEqual([{ outcome: 'kept' }, { outcome: 'delivered', runId }]);
    expect((await ask('w', 'birch')).json).toBe('yes');
  });

  test('one idempotency key is a run for each tenant, and runs are listed by tenant', async () => {
    const { host, bridge } = await twoTenants(await place());
    const tenant = '${request.headers["x-customer"]}';
    await bridge.put('pay', { tenant, steps: [via('pay', '/pay', {}, 'POST')] });
    await bridge.put('read', { tenant, steps: [via('me', '/me')] });
    const call = (name, id) => bridge.execute(name, {}, { headers: { ...keyed('k').headers, 'x-customer': id } });
    for (const id of ['acme', 'birch', 'acme']) expect((await call('pay', id)).json).toEqual({ name: id });
    expect(host.calls).toHaveLength(2);
    for (const id of ['acme', 'birch']) await call('read', id);
    expect((await bridge.runs('tenant=birch')).map((run) => [run.workflow, run.tenant])).toEqual([
      ['read', 'birch'],
      ['pay', 'birch'],
    ]);
  });

  test("each tenant's refresh tokens are a chain of their own, which outlives a restart", async () => {
    const used = [];
    const host = await sharedHost({
      '/token': ({ text }, count) => {
        used.push(new URLSearchParams(text).get('refresh_token'));
        return { access_token: `a${count}-token`, refresh_token: `r${count}`, expires_in: 0.001 };
      },
    });
    const auth = { type: 'oauth2', tokenUrl: `${host.url}/token`, clientId: 'id', refreshToken: 'r0' };
    const options = await place();
    const first = await bridgeFor(options);
    await first.put('w', byCustomer([via('me', '/me')]));
    for (const customer of ['acme', 'birch']) {
      await first.add(customer, { connections: { crm: { baseUrl: host.url, auth } } });
      await first.execute('w', { customer });
    }
    await first.close();
    await (await bridgeFor(options)).execute('w', { customer: 'acme' });
    expect(used).toEqual(['r0', 'r0', 'r1']);
  });

  test('a schedule runs for each tenant that has its connection, skips only one that hangs, and pauses as a whole', async () => {
    const { host, bridge } = await twoTenants(await place());
    const stuck = await mockUpstream({ '*': hang });
    await bridge.add('acme', onCrm(stuck, 'acme-token'));
    await bridge.add('cedar');
    bridge.service.startSchedules();
    await bridge.put('w', { schedule: { every: '1s', tenants: 'all' }, steps: [via('me', '/${tenant.id}')] });
    await eventually(() => expect(host.calls.length).toBeGreaterThan(1));
    const paused = (await bridge.api('POST', '/api/schedules/w/pause')).json;
    expect(paused).toMatchObject({ tenants: 'all', paused: true });
    expect([stuck.paths(), [...new Set(host.paths())], await bridge.runs('tenant=cedar')]).toEqual([
      ['/acme'],
      ['/birch'],
      [],
    ]);
    await eventually(async () => {
      const { json } = await bridge.api('POST', '/api/schedules/w/run');
      expect(json).toMatchObject({ runs: [{ tenant: 'birch' }], skipped: [{ tenant: 'acme' }] });
    });
    const statusOf = async (id) => (await bridge.api('POST', `/api/schedules/w/run?tenant=${id}`)).status;
    expect([await statusOf('acme'), await statusOf('cedar')]).toEqual([409, 404]);
    expect((await bridge.api('GET', '/api/schedules')).json.schedules[0].skipped).toBeGreaterThan(0);
  });
});
