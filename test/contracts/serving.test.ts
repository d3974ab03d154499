import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Validator } from '@seriousme/openapi-schema-validator';
import { expect, test } from 'vitest';
import { silentLog } from '../../src/base/log.ts';
import { cli } from '../support/cli.ts';
import { mockUpstream } from '../support/mock-upstream.ts';
import { scratchFolder } from '../support/scratch.ts';
import { ADMIN_KEY, eventually, startBridge } from '../support/server.ts';
import { documentFile, list, number, object, SHOP, shop, text, transform } from './shop.ts';

const customer = {
  id: 'customer',
  type: 'http',
  target: { connection: 'shop', operation: 'getCustomer' },
  input: { params: { id: '${context.id}' } },
};
const email = { steps: [shop('customer', '/customers/1')], response: { body: '${customer.email}' } };
const giving = (value) => ({ steps: [transform('t', value)] });
const reading = (key) => ({
  steps: [{ id: 'c', type: 'call', workflow: 'child' }],
  response: { body: `\${c.${key}}` },
});

async function shopBridge({ document = SHOP, config, ...options } = {}) {
  const upstream = await mockUpstream({ '*': { id: 'c1', email: 'a@example.com', nick: null } });
  const connections = { shop: { baseUrl: upstream.url, openapi: documentFile(document) } };
  return { upstream, ...(await startBridge({ config: { connections, ...config }, ...options })) };
}
const listed = async ({ api }) => (await api('GET', '/api/workflows')).json.workflows;

test('a named operation is sent to its path, with its values escaped', async () => {
  const { run, upstream } = await shopBridge();
  const file = {
    ...customer,
    id: 'file',
    target: { connection: 'shop', operation: 'getFile' },
    input: { params: { 'file.path': 'a b' } },
  };
  expect((await run([customer, file], { id: 'c/1' })).status).toBe(200);
  expect(upstream.calls.map(({ method, path }) => `${method} ${path}`)).toEqual([
    'GET /customers/c%2F1',
    'GET /files/a%20b',
  ]);
});

test('a new document stops no stored workflow, and no rollback', async () => {
  const dataFolder = scratchFolder();
  const before = await shopBridge({ dataFolder });
  await before.put('email', email);
  await before.put('named', [customer]);
  await before.close();
  const logged = [];
  const log = { ...silentLog, warn: (facts) => logged.push(facts.workflow) };
  const document = JSON.parse(JSON.stringify(SHOP).replaceAll('"email"', '"mail"').replace('getCustomer', 'renamed'));
  const bridge = await shopBridge({ dataFolder, document, log });
  await eventually(() => expect(logged).toEqual(expect.arrayContaining(['email', 'named'])));
  expect(await listed(bridge)).toMatchObject([
    { name: 'email', served: true, findings: [{ code: 'unknown_field', suggestion: 'mail' }] },
    { name: 'named', served: true, findings: [{ code: 'unknown_operation' }] },
  ]);
  expect((await bridge.execute('named', { id: 1 })).json).toMatchObject({ code: 'unavailable', step: 'customer' });
  expect(bridge.upstream.calls).toEqual([]);
  expect((await bridge.api('PUT', '/api/workflows/email', { body: email })).status).toBe(422);
  await bridge.put('email', giving(1));
  expect((await bridge.api('POST', '/api/workflows/email/rollback', { body: { version: 1 } })).status).toBe(200);
  expect((await bridge.execute('email')).json).toBe('a@example.com');
});

test("a file in the watched folder is served with its findings, which follow its child's changes", async () => {
  const workflows = scratchFolder({
    'parent.json': JSON.stringify(reading('b ?? 0')),
    'child.json': JSON.stringify(giving({ a: 1 })),
  });
  const bridge = await startBridge({ config: { workflows } });
  expect((await bridge.execute('parent')).json).toBe(0);
  expect((await listed(bridge))[1].findings).toMatchObject([{ code: 'unknown_field' }]);
  writeFileSync(join(workflows, 'child.json'), JSON.stringify(giving({ b: 1 })));
  await eventually(async () => expect((await listed(bridge))[1].findings).toBeUndefined());
});

test('a warning changes no status, and a workflow says what it uses', async () => {
  const { api, put } = await shopBridge();
  expect(await put('parent', reading('id'))).toMatchObject({
    status: 201,
    json: { warnings: [{ code: 'unknown_name' }] },
  });
  await put('child', [customer]);
  expect((await api('GET', '/api/workflows/parent/uses')).json.workflows).toEqual(['child']);
  expect((await api('GET', '/api/workflows/child/uses')).json).toEqual({
    connections: ['shop'],
    operations: [{ connection: 'shop', operation: 'getCustomer', method: 'GET', path: '/customers/{id}' }],
    workflows: [],
    usedBy: ['parent'],
  });
});

test("check and apply judge files against each other's new versions", async () => {
  const { put, url, execute } = await startBridge();
  await put('child', giving({ old: 1 }));
  await put('a-parent', reading('old'));
  const cwd = scratchFolder({
    'a-parent.json': JSON.stringify(reading('renamed')),
    'child.json': JSON.stringify(giving({ renamed: 2 })),
    'stale.json': JSON.stringify(reading('old')),
    'specs/shop.json': JSON.stringify(SHOP),
  });
  const apply = (...files) => cli(['apply', ...files, '--url', url], { cwd, env: { BRIDGE_KEY: ADMIN_KEY } });
  expect(await cli(['check', 'stale.json'], { cwd })).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('Warning: '),
  });
  expect(await cli(['check', '.'], { cwd })).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/^stale.json.*unknown_field.*1 finding in 3 files/s),
  });
  expect(await apply('.')).toMatchObject({ code: 1, stderr: expect.stringMatching(/stale.json.*unknown_field/) });
  expect(await apply('a-parent.json', 'child.json')).toMatchObject({ code: 0 });
  expect((await execute('a-parent')).json).toBe(2);
});

test('the editor is told the shapes and operations of a draft with mistakes', async () => {
  const { api } = await shopBridge();
  const body = { steps: [customer, shop('orders', '/orders', { expect: '${response.body.' })] };
  const { steps } = (await api('POST', '/api/check/shapes', { body })).json;
  expect(steps.customer.output.properties.email).toEqual(text);
  expect(steps.orders.locals.response.properties.body).toEqual(list(object({ id: text, total: number })));
  expect(steps.orders.operation.parameters[0]).toEqual({ name: 'customer', in: 'query', required: true, schema: text });
  const { operations } = (await api('GET', '/api/check/operations?connection=shop')).json;
  expect(operations).toContainEqual({ id: 'placeOrder', method: 'POST', path: '/orders' });
});

test('the API docs give the types of each reply, and none of its values', async () => {
  const { api, put } = await shopBridge();
  const early = { id: 'e', type: 'status', status: 'completed', when: '${context.quit}', response: { status: 204 } };
  await put('reads', {
    steps: [early, customer],
    response: { body: { email: '${customer.email}', note: 'private literal' } },
  });
  await put('waits', [{ id: 'w', type: 'await', key: 'k', timeout: '1h' }]);
  await put('calls', [{ id: 'c', type: 'call', workflow: 'waits' }]);
  await put('writes', [{ id: 's', type: 'state', action: 'delete', key: 'k' }]);
  await put('declared', {
    ...giving('${context.x}'),
    outputSchema: { ...list({ $ref: '#/$defs/n' }), $defs: { n: number } },
  });
  const { json: document, text: written } = await api('GET', '/openapi.json');
  const operation = (name) => document.paths[`/execute/${name}`].post;
  const reply = (name, status) => operation(name).responses[status].content?.['application/json'].schema;
  expect(written).not.toContain('private literal');
  expect([reply('reads', 200), reply('reads', 204)]).toEqual([object({ email: text, note: text }), undefined]);
  expect([reply('waits', 202), reply('calls', 202)]).toEqual([object({ runId: text }), object({ runId: text })]);
  expect(reply('declared', 200).type).toBe('array');
  const keyed = ['reads', 'waits', 'writes'].filter(
    (name) => operation(name).parameters?.[0].name === 'Idempotency-Key',
  );
  expect(keyed).toEqual(['waits', 'writes']);
  const validator = new Validator();
  expect(await validator.validate(document)).toEqual({ valid: true });
  expect(() => validator.resolveRefs()).not.toThrow();
});
