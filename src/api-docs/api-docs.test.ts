import { execFileSync } from 'node:child_process';
import { Validator } from '@seriousme/openapi-schema-validator';
import { describe, expect, it } from 'vitest';
import { anonymous, host } from '../access/caller.ts';
import { docsPage, openApiDocument } from './api-docs.ts';
import { curlExample } from './curl-example.ts';
import { endpointOf } from './endpoint.ts';

function workflow(name, { route = '', reads = [], ...plan } = {}) {
  const [method, path] = route.split(' ');
  const segments = path
    ?.split('/')
    .map((part) => (part[0] === '{' ? { parameter: part.slice(1, -1) } : { literal: part }));
  const inputs = reads.map(([source, key, required = true]) => ({ source, name: key, required }));
  const program = { requiredInputs: [], reads: {} };
  const footprint = { children: [], upstreams: [], claims: { named: [] }, countWrites: () => 0 };
  const base = {
    definition: {},
    footprint,
    access: 'authenticated',
    inputs,
    program,
    route: path && { method, path, segments },
  };
  return { name, version: 3, plan: { ...base, ...plan } };
}

const hostile = `<script>alert(1)</script>"'$(echo x)`;
const workflows = [
  workflow('dashboard', {
    description: 'The account page\nAnd more.',
    route: 'GET /customers/{id}',
    inputSchema: { properties: { id: { type: 'integer' }, limit: { type: 'integer', default: 20 } } },
    reads: [
      ['context', 'id'],
      ['context', 'limit'],
      ['context', 'region'],
      ['headers', 'x-tenant', false],
    ],
  }),
  workflow('forget', { route: 'DELETE /customers/{customerId}' }),
  workflow('order', {
    route: 'POST /shops/{shop}/orders',
    inputSchema: {
      $id: 'https://example.com/order',
      $defs: { line: { type: 'object', properties: { sku: { type: 'string' } } } },
      properties: { shop: { type: 'string' }, lines: { type: 'array', items: { $ref: '#/$defs/line' } } },
      required: ['shop', 'lines'],
      additionalProperties: false,
    },
    reads: [['query', 'dry', false]],
  }),
  workflow('hook', { access: 'anonymous', reads: [['body', '']] }),
  workflow('hostile', {
    description: hostile,
    inputSchema: { properties: { [hostile]: { enum: [hostile] } }, required: [hostile] },
  }),
  workflow('helper', { access: 'internal' }),
];
const catalog = { all: () => workflows, reviews: { of: () => undefined } };

describe('the OpenAPI document', async () => {
  const document = await openApiDocument(host, catalog);

  it.each([[workflows], [[]]])('passes a validator, and all its references resolve', async (all) => {
    const validator = new Validator();
    expect(
      await validator.validate(structuredClone(await openApiDocument(host, { ...catalog, all: () => all }))),
    ).toEqual({
      valid: true,
    });
    expect(validator.version).toBe('3.1');
    expect(() => validator.resolveRefs()).not.toThrow();
  });

  it('lists each workflow that is not internal, at its route or else under /execute', () => {
    expect(Object.keys(document.paths)).toEqual([
      '/customers/{id}',
      '/execute/hook',
      '/execute/hostile',
      '/shops/{shop}/orders',
    ]);
    expect(document.paths['/execute/hook'].post).toMatchObject({ security: [], requestBody: { required: false } });
  });

  it('takes the inputs of a GET from the path, the query and headers', () => {
    const { get, delete: forget } = document.paths['/customers/{id}'];
    expect(get).toMatchObject({ operationId: 'dashboard', summary: 'The account page' });
    expect(get.parameters).toEqual([
      { name: 'id', in: 'path', required: true, schema: { type: 'integer' } },
      { name: 'x-tenant', in: 'header', required: false, schema: { type: 'string' } },
      { name: 'limit', in: 'query', required: false, schema: { type: 'integer', default: 20 } },
      { name: 'region', in: 'query', required: true, schema: { type: 'string' } },
    ]);
    expect(forget.parameters).toMatchObject([{ name: 'id', in: 'path' }]);
  });

  it('puts the rest of an inputSchema in the body of a POST', () => {
    const { parameters, requestBody } = document.paths['/shops/{shop}/orders'].post;
    expect(parameters.map(({ name }) => name)).toEqual(['shop', 'dry']);
    expect(requestBody.content['application/json'].schema).toEqual({
      type: 'object',
      properties: { lines: { type: 'array', items: { $ref: '#/components/schemas/order/$defs/line' } } },
      required: ['lines'],
      additionalProperties: false,
    });
  });
});

describe('the page', () => {
  it('shows what authors wrote as text', async () => {
    const { html } = await docsPage(host, catalog, 'http://bridge');
    expect(html).toContain('&#60;script&#62;alert(1)');
    expect(html).not.toMatch(/<script|helper/);
  });

  it('gives a command whose words a shell takes as they are', () => {
    const command = curlExample(endpointOf(workflows[4]), 'http://bridge');
    const env = { BRIDGE_KEY: 'k' };
    const words = execFileSync('/bin/sh', ['-c', `curl() { printf '%s\\n' "$@"; }; ${command}`], { env }).toString();
    expect(words.trim().split('\n')).toEqual([
      ...['-X', 'POST', 'http://bridge/execute/hostile', '-H', 'Bridge-Key: k'],
      ...['-H', 'Content-Type: application/json', '-d', JSON.stringify({ [hostile]: hostile })],
    ]);
  });
});

it.each([openApiDocument, docsPage])('%o shows a key only what it may call', async (describeApi) => {
  const shown = JSON.stringify(
    await describeApi({ ...host, roles: ['caller'], mayExecute: (name) => name === 'order' }, catalog, ''),
  );
  expect(shown).toMatch(/execute\/hook.*\/orders/);
  expect(shown).not.toMatch(/dashboard|hostile/);
  await expect(describeApi(anonymous, catalog)).rejects.toMatchObject({ status: 401 });
  await expect(describeApi({ ...host, roles: ['worker'] }, catalog)).rejects.toMatchObject({ status: 403 });
});
