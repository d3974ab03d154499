import { join } from 'node:path';
import { expect, test } from 'vitest';
import { readOpenApi } from '../../src/openapi/read-document.ts';
import { schemaOfShape } from '../../src/shapes/to-schema.ts';
import { mockUpstream } from '../support/mock-upstream.ts';
import { scratchFolder } from '../support/scratch.ts';
import { found, gives, object, openApi, shop, text, transform } from './shop.ts';

const read = (files) => readOpenApi(join(scratchFolder(files), Object.keys(files)[0]));
const replyOf = (document) => schemaOfShape(document.operations[0].responseShape('200'));
const YAML = `openapi: 3.1.0
x-base: &base { type: object, required: [id] }
paths:
  /a:
    get:
      responses:
        200:
          content:
            application/json:
              schema: { <<: *base, properties: { id: { type: string } } }
`;

test.each([
  ['api.json', '{\n  "openapi": "3.0.0",\n  "paths": {,}\n}', /api\.json:3:13: /],
  ['api.json', '{\n  "openapi": "3.0.0",\n  "paths": [', /api\.json:\d+:\d+: /],
  ['api.yaml', 'openapi: 3.1.0\npaths:\n  /a: [\n b: }', /api\.yaml:4:\d+: /],
  ['api.yaml', '', /api\.yaml:1:1: The file is empty/],
  ['api.yaml', 'swagger: "2.0"', /Swagger 2\.0/],
  ['api.yaml', '<html>Not found</html>', /must be an object/],
  ['api.yaml', 'openapi: { toString: 1 }', /not an OpenAPI/],
  ['api.yaml', 'steps: []', /not an OpenAPI/],
])('%s with %j cannot be read', (name, content, message) => {
  expect(() => read({ [name]: content })).toThrow(message);
});

test.each([
  ['YAML with anchors', YAML],
  ['a BOM and CRLF', `\uFEFF${YAML.replaceAll('\n', '\r\n')}`],
  ['UTF-16', Buffer.from(`\uFEFF${YAML}`, 'utf16le')],
  ['JSON with a BOM', `\uFEFF${JSON.stringify(openApi({ '/a': { get: gives(object({ id: text })) } }))}`],
])('a document is read as %s', (_, content) => {
  expect(replyOf(read({ 'api.yaml': content }))).toEqual(object({ id: text }));
});

test('references lead to other files, and never to the network', async () => {
  const upstream = await mockUpstream({ '*': text });
  const fields = { near: { $ref: '#/id' }, far: { $ref: `${upstream.url}/a.json` }, gone: { $ref: 'gone.json' } };
  const document = read({
    'api.json': JSON.stringify(openApi({ '/a': { $ref: 'parts/a.json' } })),
    'parts/a.json': JSON.stringify({ get: gives({ $ref: 'types.json#/thing' }) }),
    'parts/types.json': JSON.stringify({ thing: object(fields), id: text }),
  });
  expect(replyOf(document).properties).toEqual({ near: text, far: {}, gone: {} });
  expect(upstream.calls).toEqual([]);
});

test.each([
  { $ref: '#/nowhere' },
  { get: { $ref: '#/paths/~1a/get' } },
  { get: { parameters: 7, requestBody: [], responses: 'none' } },
  { get: { parameters: [null, { $ref: 5 }], responses: { 200: { content: { 'application/json': null } } } } },
  { get: { responses: { 200: { description: 'It says nothing of the body' } } } },
  ...[
    { type: 'file' },
    { allOf: 3 },
    { type: { toString: 1 } },
    { required: [{ toString: 1 }] },
    { oneOf: [object({ a: text }), 'x'] },
    { properties: [] },
    { $dynamicRef: '#a' },
    { ...object({ a: text }), patternProperties: { '^x': text } },
    { ...object({ a: text }), discriminator: { propertyName: 'a' } },
    { allOf: [text, object({ a: text })] },
  ].map((schema) => ({ get: gives(schema) })),
])('a part that is not understood gives no finding: %j', (item) => {
  const steps = [shop('a', '/a'), transform('b', '${a.anything}')];
  expect(found(steps, { document: openApi({ '/a': item }) })).toEqual([]);
});
