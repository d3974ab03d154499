import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { addConnection } from '../../src/cli/import-openapi/add-connection.ts';
import { importOpenApi } from '../../src/cli/import-openapi/command.ts';
import { loadConfig } from '../../src/config/load.ts';
import { cli } from '../support/cli.ts';
import { mockUpstream } from '../support/mock-upstream.ts';
import { scratchFolder } from '../support/scratch.ts';

const text = { type: 'string' };
const list = { type: 'array', items: text };
const customer = { $ref: '#/components/schemas/Customer' };
const content = (schema, type = 'application/json') => ({ content: { [type]: { schema } } });
const taking = (operationId, schema, type) => ({
  operationId,
  requestBody: { required: true, ...content(schema, type) },
  responses: { 204: {} },
});
const file = { type: 'string', format: 'binary' };

const shop = (more) =>
  JSON.stringify({
    openapi: '3.0.3',
    info: { title: 'Shop API' },
    servers: [{ url: '/v2' }],
    security: [{ key: [] }],
    paths: {
      '/customers/{customer.id}': {
        parameters: [{ name: 'customer.id', in: 'path', schema: { type: 'integer' } }],
        get: {
          operationId: 'getCustomer',
          parameters: [
            { name: '$select', in: 'query', required: true, explode: false, schema: list },
            { name: 'select', in: 'query', schema: list },
            { name: 'expand', in: 'query', required: true, style: 'deepObject', explode: true, schema: list },
            { name: 'X-Key', in: 'header', required: true, schema: text },
            { name: 'X-Shop', in: 'header', required: true, schema: text },
            { name: 'theme', in: 'cookie', schema: text },
          ],
          responses: { 200: content(customer) },
        },
        patch: taking('changeCustomer', customer, 'application/merge-patch+json'),
        delete: { responses: { 204: {} } },
      },
      '/forms': { post: taking('sendForm', customer, 'application/x-www-form-urlencoded') },
      '/photos': {
        post: taking('upload', { required: ['photo'], properties: { photo: file, note: text } }, 'multipart/form-data'),
        put: taking('putPhoto', file, 'image/png'),
      },
    },
    components: {
      securitySchemes: { key: { type: 'apiKey', in: 'header', name: 'X-Key' } },
      schemas: {
        Customer: {
          required: ['name'],
          properties: { name: text, phone: { ...text, nullable: true }, referrer: customer },
        },
      },
    },
    ...more,
  });

const importIn = (cwd, operation) =>
  importOpenApi(join(cwd, 'shop.json'), { operation, config: join(cwd, 'bridge.yaml') });
const read = (...path) => readFileSync(join(...path), 'utf8');

test('what is written passes check and test, and makes the right call', async () => {
  const cwd = scratchFolder({ 'shop.json': shop() });
  expect(await cli(['import', 'openapi', 'shop.json', '--operation', 'getCustomer'], { cwd })).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('Wrote workflows/get-customer.yaml and workflows/get-customer.test.yaml.'),
    stderr: 'note: The cookie parameter "theme" is left out.\nnote: To serve or run it, set SHOP_URL, SHOP_KEY.\n',
  });
  for (const id of ['changeCustomer', 'delete /customers/{customer.id}', 'sendForm', 'upload', 'putPhoto'])
    importIn(cwd, id);
  expect(read(cwd, 'workflows/get-customer.yaml')).toContain('expand[]: ${context.expand}');
  const upstream = await mockUpstream({ '*': {} });
  const input = JSON.stringify({ customer_id: 7, body: { name: 'Ada', phone: null } });
  const env = { SHOP_URL: upstream.url, SHOP_KEY: 'the-key' };
  const [checked, tested] = await Promise.all([
    cli(['check', 'workflows'], { cwd }),
    cli(['test', 'workflows'], { cwd }),
    cli(['run', 'workflows/change-customer.yaml', '--input', input], { cwd, env }),
  ]);
  expect([checked.stdout, tested.stdout]).toEqual([
    'No findings in 6 files.\n',
    expect.stringContaining('6 passed, 0 failed.'),
  ]);
  expect(upstream.calls).toMatchObject([
    {
      method: 'PATCH',
      url: '/v2/customers/7',
      headers: { 'x-key': 'the-key', 'content-type': expect.stringContaining('application/merge-patch+json') },
      text: '{"name":"Ada","phone":null}',
    },
  ]);
});

test.each([
  [{ 'workflows/get-customer.test.yml': 'mine' }, 'getCustomer', 'is there already, so nothing was written'],
  [
    { 'bridge.yaml': 'connections: { shop: { baseUrl: "http://h" } }' },
    'getCustomer',
    'name another with --connection',
  ],
  [{ 'bridge.yaml': 'x-all: &all {}\nconnections: *all' }, 'getCustomer', 'Add this, and import again'],
  [{}, 'getCustomers', 'Did you mean "getCustomer"?'],
])('with %j, %s is refused and nothing changes', (files, operation, message) => {
  const cwd = scratchFolder({ 'shop.json': shop(), ...files });
  const before = readdirSync(cwd, { recursive: true });
  expect(() => importIn(cwd, operation)).toThrow(message);
  expect(readdirSync(cwd, { recursive: true })).toEqual(before);
  for (const [name, written] of Object.entries(files)) expect(read(cwd, name)).toBe(written);
});

test('an operation on a server of its own gets a connection of its own', () => {
  const paths = {
    '/a': { get: { operationId: 'usual' } },
    '/b': { get: { operationId: 'apart', servers: [{ url: 'https://uploads.shop.test' }] } },
  };
  const cwd = scratchFolder({ 'shop.json': shop({ paths, servers: [{ url: 'https://shop.test' }] }) });
  for (const id of ['apart', 'usual']) importIn(cwd, id);
  expect(read(cwd, 'workflows/apart.yaml')).toContain('{ connection: shop-uploads, operation: apart }');
  expect(read(cwd, 'workflows/usual.yaml')).toContain('connection: shop,');
});

test("a document's text cannot read a variable through the configuration", () => {
  const flows = { clientCredentials: { tokenUrl: 'https://h.test/${env.HOME}' } };
  const components = { securitySchemes: { key: { type: 'oauth2', flows } } };
  const servers = [{ url: 'https://h.test/${env.HOME}' }];
  const cwd = scratchFolder({ 'shop.json': shop({ servers, components, security: [{ key: ['${env.HOME}'] }] }) });
  importIn(cwd, 'getCustomer');
  const env = { SHOP_URL: 'http://h', SHOP_TOKEN_URL: 'http://h', SHOP_CLIENT_ID: 'a', SHOP_CLIENT_SECRET: 'b' };
  expect(loadConfig(join(cwd, 'bridge.yaml'), env).connections.shop.auth.scope).toEqual(['${env.HOME}']);
});

test.each([
  ['', 'connections:\n  new:\n    a: 1\n'],
  ['# Mine', '# Mine\nconnections:\n  new:\n    a: 1\n'],
  ['\uFEFFvars: {} # Mine\r\n', '\uFEFFvars: {} # Mine\r\nconnections:\r\n  new:\r\n    a: 1\r\n'],
  [
    'connections:\n    old: {}\n\n# Mine\nvars: {}',
    'connections:\n    old: {}\n    new:\n      a: 1\n\n# Mine\nvars: {}',
  ],
  ['connections: {}', 'connections: {"new":{"a":1}}'],
  ['{ "vars": {} }', '{"connections":{"new":{"a":1}},  "vars": {} }'],
])('a connection is inserted into %j', (written, changed) => {
  expect(addConnection(written, 'new', { a: 1 })).toBe(changed);
});
