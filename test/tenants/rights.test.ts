import { expect, test } from 'vitest';
import { parseConfig } from '../../src/config/load.ts';
import { AUDIENCE, startProvider } from '../access/provider.ts';
import { keyOf } from '../background/bridges.ts';
import { cli } from '../support/cli.ts';
import { scratchFolder } from '../support/scratch.ts';
import { eventually } from '../support/server.ts';
import { bridgeFor, byCustomer, onCrm, sharedHost, via } from './support.ts';

const tenants = {
  'acme-eu': { secrets: { hook: 'acme-hook-secret' } },
  birch: { secrets: { hook: 'birch-hook-secret' } },
};
const portal = { ...keyOf('portal', 'caller'), tenants: ['acme-*'] };
const plain = keyOf('plain', 'caller');
const say = [{ id: 'say', type: 'transform', value: '${tenant.id}' }];
const start = (workflow, more) => ({ id: 'child', type: 'start', workflow, ...more });
const open = (auth) => bridgeFor({ config: { tenants, auth: { keys: [portal, plain], ...auth } } });

test('a key causes runs for its own tenants only, and cannot tell which others exist', async () => {
  const bridge = await open();
  await bridge.put('w', byCustomer(say));
  const ask = (customer, { key }) => bridge.execute('w', { customer }, { key });
  expect((await ask('acme-eu', portal)).json).toBe('acme-eu');
  const refusals = [await ask('birch', portal), await ask('acme-us', portal), await ask('acme-eu', plain)];
  expect(refusals.map(({ status, text }) => [status, text])).toEqual(Array(3).fill([403, refusals[0].text]));
  expect((await ask({ id: 'birch' }, portal)).status).toBe(400);
  expect((await bridge.api('GET', '/api/tenants', portal)).status).toBe(403);
});

test("a key's limit holds for the children of its stored runs", async () => {
  const bridge = await open();
  await bridge.put('leaf', { access: 'internal', steps: say });
  await bridge.put('middle', { access: 'internal', steps: [start('leaf', { tenant: '${context.next}' })] });
  await bridge.put('w', byCustomer([start('middle', { input: { next: '${context.next}' } })]));
  for (const next of ['birch', 'acme-eu']) await bridge.execute('w', { customer: 'acme-eu', next }, portal);
  await bridge.service.backgroundIdle();
  const middles = (await bridge.runs('workflow=middle')).map(({ tenant, error }) => [tenant, error?.code]);
  expect(middles).toEqual([
    ['acme-eu', undefined],
    ['acme-eu', 'forbidden'],
  ]);
  expect(await bridge.runs('workflow=leaf')).toMatchObject([{ tenant: 'acme-eu', state: 'completed' }]);
});

test("a child's input cannot move it to another tenant, but a start step can", async () => {
  const bridge = await open();
  await bridge.put('child', byCustomer(say));
  const input = { customer: 'birch' };
  const codeOf = async (step) => (await bridge.run({ tenant: 'acme-eu', steps: [step] })).json.code;
  expect(await codeOf({ ...start('child', { input }), type: 'call' })).toBe('forbidden');
  expect(await codeOf(start('child', { input }))).toBe('forbidden');
  expect(await codeOf(start('child', { input, tenant: 'birch' }))).toBeUndefined();
  await eventually(async () =>
    expect(await bridge.runs('workflow=child')).toMatchObject([{ tenant: 'birch', state: 'completed' }]),
  );
});

test('a token causes runs only for a tenant that its claims name', async () => {
  const provider = await startProvider();
  const bridge = await open({ issuers: [{ issuer: provider.issuer, audience: AUDIENCE, workflows: ['*'] }] });
  provider.open(bridge.url);
  await bridge.put('leaf', { access: 'internal', steps: say });
  const statusOf = async (definition, claims = { org: 'birch' }) => {
    const headers = { authorization: `Bearer ${await provider.sign(claims)}` };
    return (await bridge.run(definition, { customer: 'birch' }, { key: null, headers })).status;
  };
  const tenant = '${caller.claims.org}';
  expect(await statusOf({ tenant, steps: [start('leaf')] })).toBe(200);
  expect(await statusOf([start('leaf', { tenant })])).toBe(200);
  expect(await statusOf({ tenant, steps: say }, {})).toBe(403);
  expect(await statusOf(byCustomer(say))).toBe(403);
  expect(await statusOf({ tenant: '${context.?customer.orValue(caller.claims.org)}', steps: say })).toBe(403);
  expect(await statusOf([start('leaf', { tenant: '${context.customer}' })])).toBe(403);
});

test("an anonymous workflow checks for itself, with the tenant's secrets", async () => {
  const bridge = await open();
  await bridge.put('w', byCustomer(say, { access: 'anonymous', allow: '${context.proof == tenant.secrets.hook}' }));
  const ask = (customer) => bridge.execute('w', { customer, proof: 'acme-hook-secret' }, { key: null });
  expect([(await ask('acme-eu')).json, (await ask('birch')).status]).toEqual(['acme-eu', 403]);
});

test('a step may be named tenant', async () => {
  const bridge = await open();
  const steps = [{ id: 'tenant', type: 'transform', value: { name: 'own' } }];
  expect((await bridge.run({ steps, response: { body: '${tenant.name}' } })).json).toBe('own');
});

test.each([
  [{ steps: [via('me', '/me')] }, 'steps[0].target.connection'],
  [{ access: 'internal', schedule: { every: '1h' }, steps: [via('me', '/me')] }, 'steps[0].target.connection'],
  [{ steps: say }, 'steps[0].value'],
  [{ tenant: 'acme', steps: [{ ...say[0], value: '${tenant.name}' }] }, 'steps[0].value'],
  [{ tenant: '${say}', steps: say }, 'tenant'],
  [{ tenant: '${uuid()}', steps: say }, 'tenant'],
  [{ tenant: 'no spaces', steps: say }, 'tenant'],
  [byCustomer(say, { schedule: { every: '1h', tenants: 'all' } }), 'tenant'],
  [{ schedule: { every: '1h', tenants: 'acme' }, steps: say }, 'schedule.tenants'],
])('%j has a finding at %s', async (body, path) => {
  const { json } = await (await open()).api('PUT', '/api/workflows/w', { body });
  expect(json.findings.map((finding) => finding.path)).toEqual([path]);
});

test.each([
  [{ connections: { crm: { perTenant: true, baseUrl: 'https://crm.test' } } }, /crm\.baseUrl.*from each tenant alone/],
  [{ connections: { crm: {} } }, /"baseUrl" is required/],
  [{ tenants: { acme: onCrm({ url: 'https://crm.test' }, 't') } }, /no connection "crm" with "perTenant: true"/],
  [{ auth: { keys: [{ ...keyOf('e', 'editor'), tenants: ['acme'] }] } }, /does not restrict a editor/],
])('the configuration %j is refused', (config, message) => {
  expect(() => parseConfig(config)).toThrow(message);
});

test("a draft runs for a real tenant, shows none of its secrets, and its test file replays as that tenant's", async () => {
  const host = await sharedHost();
  const bridge = await bridgeFor();
  await bridge.add(
    'acme',
    onCrm(host, 'acme-token', { values: { region: 'eu' }, secrets: { hook: 'acme-hook-secret' } }),
  );
  const steps = [via('me', '/${tenant.values.region}', { input: { query: { proof: '${tenant.secrets.hook}' } } })];
  const source = JSON.stringify({ access: 'internal', steps });
  const { json, text } = await bridge.api('POST', '/api/test-runs', { body: { source, tenant: 'acme' } });
  expect([json.reply.body, host.calls[0].url]).toEqual(['{"name":"acme"}', '/eu?proof=acme-hook-secret']);
  expect(text).not.toMatch(/acme-token|acme-hook-secret/);
  const cwd = scratchFolder({ 'w.json': source, 'w.test.yaml': json.testFile });
  expect((await cli(['test', '.'], { cwd })).stdout).toContain('1 passed, 0 failed.');
});

test('the run command takes a tenant of the configuration', async () => {
  const host = await sharedHost();
  const config = { connections: { crm: { perTenant: true } }, tenants: { acme: onCrm(host, 'acme-token') } };
  const definition = { access: 'internal', steps: [via('me', '/me')] };
  const cwd = scratchFolder({ 'bridge.yaml': JSON.stringify(config), 'w.json': JSON.stringify(definition) });
  expect((await cli(['run', 'w.json', '--tenant', 'acme'], { cwd })).stdout).toBe('{"name":"acme"}');
});
