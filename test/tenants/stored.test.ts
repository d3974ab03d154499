import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { silentLog } from '../../src/base/log.ts';
import { copyStore } from '../../src/store/copy-store.ts';
import { gate, places } from '../background/bridges.ts';
import { testStore } from '../store/stores.ts';
import { makeCertificates } from '../support/certificates.ts';
import { serveProcess } from '../support/cli.ts';
import { hang, mockUpstream, respond } from '../support/mock-upstream.ts';
import { hasPostgres, runSql, scratchDatabase } from '../support/postgres.ts';
import { scratchFolder } from '../support/scratch.ts';
import { eventually, restClient } from '../support/server.ts';
import { bridgeFor, byCustomer, env, onCrm, sharedHost, via, whoIs } from './support.ts';

const ASYNC = { headers: { prefer: 'respond-async' } };

/** Everything that the store holds, as text. */
async function dump({ data, config: { store } }) {
  if (data) {
    const files = readdirSync(data, { recursive: true }).map((name) => join(data, name));
    return files.flatMap((file) => (statSync(file).isFile() ? readFileSync(file, 'latin1') : [])).join();
  }
  const tables = await runSql(store, "select tablename from pg_tables where schemaname = 'api_bridge'");
  const all = tables.map(({ tablename }) => `select t::text as row from api_bridge.${tablename} t`);
  const rows = await runSql(
    store,
    [...all, "select encode(data, 'escape') from api_bridge.journal"].join(' union all '),
  );
  return rows.map(({ row }) => row).join();
}

test('a tenant with a wrong setting is refused whole, and the old one keeps serving', async () => {
  const host = await sharedHost();
  const bridge = await bridgeFor({ config: { tenants: { fixed: {} } } });
  await bridge.add('acme', onCrm(host, 'acme-token'));
  const ca = join(scratchFolder({ 'ca.pem': (await makeCertificates()).ca }), 'ca.pem');
  for (const [id, body, status, detail] of [
    ['acme', { connections: { crm: { baseUrl: 'crm.test' } } }, 400, /connections\.crm\.baseUrl/],
    ['acme', { connections: { crm: { baseUrl: host.url, tls: { ca } } } }, 400, /a file path works only in/],
    ['acme', { connections: { cmr: { baseUrl: host.url } } }, 400, /no connection "cmr"/],
    ['acme', { ...onCrm(host, 'other-token'), secret: {} }, 400, /Did you mean "secrets"/],
    ['.hidden', {}, 400, /id must have/],
    ['fixed', {}, 409, /in the configuration/],
  ]) {
    const { json } = await bridge.api('PUT', `/api/tenants/${id}`, { body });
    expect(json).toMatchObject({ status, detail: expect.stringMatching(detail) });
  }
  expect((await bridge.run(byCustomer([via('me', '/me')]), { customer: 'acme' })).json).toEqual({ name: 'acme' });
  await bridge.add('acme', onCrm(host, '${env.BRIDGE_STORE_KEY}'));
  await bridge.execute('w', { customer: 'acme' });
  expect(host.calls[1].headers.authorization).toBe('Bearer ${env.BRIDGE_STORE_KEY}');
});

test('replacing a tenant lets its write in flight end, and its next call has the new credentials', async () => {
  const held = gate();
  const host = await sharedHost({ '/pay': (call) => held.opened.then(() => whoIs(call)) });
  const bridge = await bridgeFor();
  await bridge.add('acme', onCrm(host, 'old-token'));
  const steps = [via('pay', '/pay', {}, 'POST'), via('me', '/me')];
  const reply = bridge.run(byCustomer(steps, { response: { body: ['${pay.name}', '${me.name}'] } }), {
    customer: 'acme',
  });
  await eventually(() => expect(host.calls).toHaveLength(1));
  expect((await bridge.add('acme', onCrm(host, 'new-token'))).status).toBe(200);
  held.open();
  expect((await reply).json).toEqual(['old', 'new']);
});

describe.each(places)('on $store', ({ place }) => {
  test('credentials are written but never read back, and another key stops the start and destroys nothing', async () => {
    const [host, options] = [await sharedHost(), await place()];
    const first = await bridgeFor(options);
    const more = { values: { region: 'eu' }, secrets: { hook: 'hook-secret' } };
    expect((await first.add('acme', onCrm(host, 'acme-token', more))).status).toBe(201);
    expect((await first.api('GET', '/api/tenants/acme')).json).toEqual({
      id: 'acme',
      source: 'api',
      connections: { crm: { baseUrl: host.url, auth: { type: 'bearer' }, headers: [], tls: [] } },
      values: { region: 'eu' },
      secrets: ['hook'],
    });
    expect(first.lines).toContainEqual(
      expect.objectContaining({ audit: 'tenant.put', caller: 'admin', tenant: 'acme' }),
    );
    await first.close();
    expect((await dump(options)) + JSON.stringify(first.lines)).not.toMatch(/acme-token|hook-secret/);
    for (const other of [{}, { BRIDGE_STORE_KEY: 'x'.repeat(32) }])
      await expect(bridgeFor({ ...options, env: other })).rejects.toThrow(/encrypted.*BRIDGE_STORE_KEY/);
    const clashing = { ...options, config: { ...options.config, tenants: { acme: {} } } };
    await expect(bridgeFor(clashing)).rejects.toThrow(/also added through the API/);
    const second = await bridgeFor(options);
    expect((await second.run(byCustomer([via('me', '/me')]), { customer: 'acme' })).json).toEqual({ name: 'acme' });
  });

  test('the key can be changed, and the old one then opens and stores nothing', async () => {
    const [host, options] = [await sharedHost(), await place()];
    const first = await bridgeFor(options);
    await first.add('acme', onCrm(host, 'acme-token'));
    await first.close();
    const where = { dataFolder: options.data, url: options.config.store };
    const old = await testStore({ ...where, key: env.BRIDGE_STORE_KEY });
    await old.tokens.set('chain', 'refresh-1');
    if (!where.url) await old.close();

    const key = 'n'.repeat(32);
    const changing = (previous) =>
      bridgeFor({ ...options, env: { BRIDGE_STORE_KEY: key, BRIDGE_PREVIOUS_STORE_KEY: previous } });
    await expect(changing('x'.repeat(32))).rejects.toThrow(/encrypted/);
    for (const second of await Promise.all((where.url ? [1, 2] : [1]).map(() => changing(env.BRIDGE_STORE_KEY)))) {
      expect((await second.run(byCustomer([via('me', '/me')]), { customer: 'acme' })).json).toEqual({ name: 'acme' });
      await second.close();
    }
    if (where.url) await expect(old.tokens.set('chain', 'refresh-2')).rejects.toThrow(/BRIDGE_STORE_KEY/);
    await expect(bridgeFor(options)).rejects.toThrow(/encrypted/);
    expect(await (await testStore({ ...where, key })).tokens.get('chain')).toBe('refresh-1');
  });

  test('a refresh token that was stored in the clear opens, and the next one is encrypted', async () => {
    const { data, config } = await place();
    const store = await testStore({ dataFolder: data, url: config.store, key: env.BRIDGE_STORE_KEY });
    await store.state.set('chain', '{"refreshToken":"first"}');
    expect(await store.tokens.get('chain')).toBe('{"refreshToken":"first"}');
    await store.tokens.set('chain', '{"refreshToken":"second"}');
    expect(await store.state.get('chain')).not.toContain('second');
    expect(await store.tokens.get('chain')).toBe('{"refreshToken":"second"}');
  });

  test('a run keeps its tenant and its values through a kill, and stores none of its secrets', async () => {
    const host = await sharedHost();
    const options = await place();
    const config = { ...options.config, connections: { crm: { perTenant: true } } };
    const file = join(scratchFolder({ 'bridge.yaml': JSON.stringify(config) }), 'bridge.yaml');
    const server = await serveProcess(['--config', file, '--data', options.data ?? scratchFolder()], { env });
    const first = restClient(server.url);
    const settings = (region, hook) => onCrm(host, 'acme-token', { values: { region }, secrets: { hook } });
    await first.api('PUT', '/api/tenants/acme', { body: settings('eu', 'first-secret') });
    const sent = { input: { query: { region: '${tenant.values.region}', proof: '${kept}' } } };
    const steps = [
      { id: 'kept', type: 'script', code: 'data = input.hook', input: { hook: '${tenant.secrets.hook}' } },
      via('one', '/one', sent, 'POST'),
      { id: 'ok', type: 'await', key: 'go', timeout: '1d' },
      via('two', '/two', sent, 'POST'),
    ];
    const { runId } = (await first.run(byCustomer(steps), { customer: 'acme' })).json;
    await eventually(async () => expect((await first.api('GET', `/api/runs/${runId}`)).json.state).toBe('waiting'));
    await server.stop('SIGKILL');
    const stored = await dump(options);
    expect(stored).toContain('"region":"eu"');
    expect(stored).not.toMatch(/first-secret|acme-token/);

    const second = await bridgeFor(options);
    await second.add('acme', settings('us', 'second-secret'));
    await second.api('POST', '/api/signals', { body: { key: 'go', tenant: 'acme' } });
    await eventually(async () => expect(await second.runs('tenant=acme')).toMatchObject([{ state: 'completed' }]));
    expect(host.calls.map(({ url }) => url)).toEqual([
      '/one?region=eu&proof=first-secret',
      '/two?region=eu&proof=second-secret',
    ]);
  });

  test("removal undoes a tenant's runs and erases it, so that the next one with its id starts with nothing", async () => {
    const host = await sharedHost({
      '/token': { access_token: 'acme-token', refresh_token: 'r1' },
      '/fail': respond(400),
    });
    const options = await place();
    const bridge = await bridgeFor(options);
    const auth = { type: 'oauth2', tokenUrl: `${host.url}/token`, clientId: 'id', refreshToken: 'r0' };
    await bridge.add('leaver', { connections: { crm: { baseUrl: host.url, auth } } });
    await bridge.add('birch', onCrm(host, 'birch-token'));
    const kinds = ['state', 'cache'];
    await bridge.put(
      'w',
      byCustomer([
        ...kinds.map((type) => ({ id: type, type, action: 'put', key: 'k', value: 'of ${tenant.id}' })),
        { id: 'tell', type: 'signal', key: 'early', value: 'of ${tenant.id}' },
        via('pay', '/pay', { compensate: via('refund', '/refund', {}, 'POST') }, 'POST'),
        { id: 'ok', type: 'await', key: '${uuid()}', timeout: '1d' },
      ]),
    );
    const reads = kinds.map((type) => ({ id: type, type, action: 'get', namespace: 'w', key: 'k' }));
    await bridge.put('peek', byCustomer(reads, { response: { body: ['${state}', '${cache}'] } }));
    await bridge.put('fails', byCustomer([via('me', '/fail')]));
    for (const customer of ['leaver', 'birch'])
      for (const name of ['w', 'peek', 'fails']) await bridge.execute(name, { customer });

    expect((await bridge.api('DELETE', '/api/tenants/leaver')).status).toBeLessThan(300);
    expect((await bridge.execute('peek', { customer: 'leaver' })).status).toBe(403);
    await eventually(async () => {
      expect((await bridge.api('GET', '/api/tenants')).json.tenants).toEqual([{ id: 'birch', source: 'api' }]);
      expect(await bridge.runs('tenant=leaver')).toEqual([]);
      expect(await dump(options)).not.toContain('leaver');
    });
    expect(host.calls.filter(({ path }) => path === '/refund').map(whoIs)).toEqual([{ name: 'acme' }]);
    await eventually(async () => expect(await bridge.runs('tenant=birch&state=waiting')).toHaveLength(1));
    await bridge.add('leaver');
    expect((await bridge.execute('peek', { customer: 'leaver' })).json).toEqual([null, null]);
    expect((await bridge.execute('peek', { customer: 'birch' })).json).toEqual(['of birch', 'of birch']);
  });
});

describe.runIf(hasPostgres)('with PostgreSQL', () => {
  test('every instance follows an addition, a replacement and a removal', async () => {
    const host = await sharedHost({ '/slow': hang });
    const options = { config: { store: await scratchDatabase() } };
    const [one, two] = [await bridgeFor(options), await bridgeFor(options)];
    await two.put('w', byCustomer([via('me', '/${context.path}')]));
    const ask = (path, more) => two.execute('w', { customer: 'acme', path }, more);
    await one.add('acme', onCrm(host, 'old-token'));
    expect((await ask('me')).json).toEqual({ name: 'old' });
    await one.add('acme', onCrm(host, 'new-token'));
    await eventually(async () => expect((await ask('me')).json).toEqual({ name: 'new' }));
    const waiting = ask('slow');
    await ask('slow', ASYNC);
    await eventually(() => expect(host.paths().filter((path) => path === '/slow')).toHaveLength(2));
    await one.api('DELETE', '/api/tenants/acme');
    expect([(await waiting).json.code, (await ask('me')).status]).toEqual(['cancelled', 403]);
    await eventually(async () => expect(await dump(options)).not.toContain('acme'));
  });

  test('two instances start one run for each tenant at a tick', async () => {
    const sink = await mockUpstream({ '*': {} });
    const ids = Array.from({ length: 60 }, (_, n) => `t${n}`);
    const tenants = Object.fromEntries(ids.map((id) => [id, onCrm(sink, id)]));
    const options = { config: { store: await scratchDatabase(), tenants } };
    const bridges = [await bridgeFor(options), await bridgeFor(options)];
    for (const { service } of bridges) service.startSchedules();
    const read = via('me', '/${tenant.id}', { input: { query: { at: '${run.scheduledAt}' } } });
    await bridges[0].put('w', { schedule: { every: '2s', tenants: 'all' }, steps: [read] });
    await eventually(() => expect(new Set(sink.paths()).size).toBe(ids.length));
    await Promise.all(bridges.map(({ close }) => close()));
    expect(new Set(sink.calls.map(({ url }) => url)).size).toBe(sink.calls.length);
    expect(sink.calls.filter(({ path, headers }) => headers.authorization !== `Bearer ${path.slice(1)}`)).toEqual([]);
  });

  test('with no key, storing a tenant is refused by name; a copied folder opens with its own key', async () => {
    const host = await sharedHost();
    const keyless = await bridgeFor({ config: { store: await scratchDatabase() }, env: {} });
    expect((await keyless.api('PUT', '/api/tenants/acme', { body: {} })).json.detail).toContain('BRIDGE_STORE_KEY');

    const [data, store] = [scratchFolder(), await scratchDatabase()];
    const local = await bridgeFor({ data, env: {} });
    await local.add('acme', onCrm(host, 'acme-token'));
    await local.close();
    await copyStore(data, store, silentLog);
    const BRIDGE_STORE_KEY = readFileSync(join(data, 'store.key'), 'utf8').trim();
    const moved = await bridgeFor({ config: { store }, env: { BRIDGE_STORE_KEY } });
    expect((await moved.run(byCustomer([via('me', '/me')]), { customer: 'acme' })).json).toEqual({ name: 'acme' });
  });
});
