import { expect, test } from 'vitest';
import { knownNames } from '../../src/config/load.ts';
import { limitsSchema } from '../../src/engine/limits.ts';
import { createCompiler } from '../../src/service/create-compiler.ts';
import { callStep, proto } from './support.ts';

const compiler = createCompiler(knownNames({ connections: { bank: { proto }, web: {} } }), limitsSchema.parse({}));
const noOthers = { has: () => false, names: () => [], signatureOf: () => undefined };
const to = (method, connection = 'bank') => ({ target: { connection, method } });
const mirror = (message, more) => ({
  id: 'a',
  type: 'grpc',
  ...to('shop.v1.Mirror/Reflect'),
  input: { message },
  readOnly: true,
  ...more,
});
const reading = (expression) => ({
  steps: [mirror({})],
  response: { body: `\${${expression.replaceAll('m.', 'a.message.')}}` },
});
const steps = (...all) => ({ steps: all });

function findingsOf(definition) {
  return compiler
    .review(JSON.stringify(definition), noOthers)
    .findings.map(({ code, message, suggestion }) => `${code}: ${message} ${suggestion}`);
}

test.each([
  [steps(callStep('Get', to('shop.v1.Bank/Gett'))), /^unknown_operation.*Bank\/Get$/],
  [steps(callStep('Get', to('Bank.Get'))), /^unknown_operation.*shop.v1.Bank\/Get$/],
  [steps(callStep('Watch')), /^unknown_operation.*streams/],
  [steps(callStep('Get', to('a/b', 'web'))), /^unknown_operation.*no "proto"/],
  [steps(callStep('Get', to('a/b', 'bnak'))), /^unknown_connection/],
  [steps({ id: 'a', type: 'http', target: { connection: 'bank', url: '/' } }), /type: grpc/],
  [steps(mirror({ parts: [{}, { partNme: '${context.a?}' }] })), /^unknown_field.*parts\[1\]\.partNme.*partName$/],
  [steps(mirror({ colour: 'REDD', text: '${context.a}' })), /^wrong_type.*RED$/],
  [steps(mirror({ word: 'a', count: 1 })), /^wrong_type.*beside "word"/],
  [steps(mirror({ text: '${size(context.a)}' })), /^wrong_type.*needs text/],
  [steps(mirror({}, { input: { headers: { 'Grpc-Timeout': '1S' } } })), /set by gRPC itself/],
  [steps(mirror({}, { acceptStatus: ['NOTFOUND'] })), /NOT_FOUND/],
  [
    steps(
      callStep('List', {
        input: {},
        paginate: {
          type: 'cursor',
          param: 'pageTokn',
          items: '${response.body.receipts}',
          next: '${response.body.nextPageToken}',
        },
      }),
    ),
    /^unknown_field.*pageToken$/,
  ],
  [{ ...reading(''), response: { body: '$.a.message.longs[?@ > 5]' } }, /^wrong_type.*64-bit/],
  [reading('m.by_text'), /^unknown_field.*byText$/],
  [reading('m.part.inner.inner.partNam'), /^unknown_field.*partName$/],
  ...[
    'm.int64 > m.uint64',
    'm.wrapped >= context.least',
    'm.int64 + m.int64',
    'm.int64 * 2',
    'm.int64 == 0',
    'max(m.longs)',
    'sum(m.longs)',
    'sort(m.longs)',
    'm.longs.sortBy(x, x)',
  ].map((expression) => [reading(expression), /^wrong_type.*64-bit.*number\(\)/]),
])('%j has one finding', (definition, finding) =>
  expect(findingsOf(definition)).toEqual([expect.stringMatching(finding)]),
);

test.each([
  steps(
    mirror({
      int64: 5,
      uint64: '${context.a}',
      by_text: { any: '1' },
      at: '${now()}',
      struct: { a: [null, '${context.b}'] },
      text: null,
      word: '${context.c?}',
      count: '${context.d?}',
    }),
  ),
  steps(mirror({ any: { '@type': 'x/shop.v1.Part', partName: '${context.a}' }, longs: ['${context.b}'], part: {} })),
  steps(mirror({}), mirror('${a.message}', { id: 'b' })),
  steps(
    mirror(
      {},
      {
        acceptStatus: ['NOT_FOUND'],
        output: { select: '${response.status == 404 ? response.body.code : response.body.json}' },
      },
    ),
  ),
  reading("number(m.int64) > number(m.uint64) && 'id-' + m.int64 == m.struct.free && m.int64 == '1' && m.int32 > 0"),
])('%j has none', (definition) => expect(findingsOf(definition)).toEqual([]));
