import Ajv from 'ajv/dist/2020.js';
import { describe, expect, test } from 'vitest';
import { knownNames } from '../../src/config/load.ts';
import { limitsSchema } from '../../src/engine/limits.ts';
import { createCompiler } from '../../src/service/create-compiler.ts';
import { fail, foreach, get, parallel, post, sequence, transform } from '../support/steps.ts';

const known = knownNames({
  connections: { shop: {} },
  brokers: { rabbit: { type: 'rabbitmq' }, stream: { type: 'kafka' } },
  secrets: { hook: '' },
});
const compiler = createCompiler(known, limitsSchema.parse({ steps: 50, definitionSize: '64KiB' }));
const compile = (definition) =>
  compiler.compile(
    typeof definition === 'string'
      ? definition
      : JSON.stringify(Array.isArray(definition) ? { steps: definition } : definition),
  );
const URL = 'https://a.example/x';
const one = transform('one', 1);

describe('each mistake gives exactly one finding', () => {
  test.each([
    ['unknown_key', 'steps[0].timout', [get('a', URL, { timout: '1s' })], 'timeout'],
    ['unknown_key', 'steps[0].target.metod', [{ id: 'a', type: 'http', target: { url: URL, metod: 'GET' } }], 'method'],
    ['unknown_type', 'steps[0].type', [{ id: 'a', type: 'htpp' }, transform('b', '${a}')], 'http'],
    ['missing_key', 'steps[0].value', [{ id: 'a', type: 'transform' }]],
    ['missing_key', 'steps[0].children', [{ id: 'a', type: 'sequence' }]],
    ['missing_key', 'steps[0].id', [{ type: 'transform', value: 1 }]],
    ['missing_key', 'steps[0].value', [{ id: 'a', type: 'cache', action: 'put', key: 'k' }]],
    ['missing_key', 'steps[0].paginate.next', [get('a', URL, { paginate: { type: 'cursor', param: 'c' } })]],
    ['invalid_value', 'steps[0].timeout', [get('a', URL, { timeout: 4 })]],
    ['invalid_value', 'steps[0].timeout', [get('a', URL, { timeout: '0s' })]],
    ['invalid_value', 'steps[0].duration', [{ id: 'a', type: 'wait', duration: '5' }]],
    ['invalid_value', 'steps[0].retry.delay', [get('a', URL, { retry: { delay: 100 } })]],
    ['invalid_value', 'steps[0].target.url', [get('a', '/orders')]],
    ['invalid_value', 'steps[0].target.url', [get('a', 'https://user:password@a.example/')]],
    ['invalid_value', 'steps[0].target.url', [{ id: 'a', type: 'http', target: { connection: 'shop', url: URL } }]],
    [
      'invalid_value',
      'steps[0].target.method',
      [{ id: 'a', type: 'http', target: { url: URL, method: 'post' } }],
      'POST',
    ],
    ['invalid_value', 'steps[0].input.query.q', [get('a', URL, { input: { query: { q: null } } })]],
    [
      'invalid_value',
      'steps[0].input.headers.Content-Length',
      [get('a', URL, { input: { headers: { 'Content-Length': 1 } } })],
    ],
    ['invalid_value', 'steps[0].cache', [post('a', URL, { cache: { ttl: '1m' } })]],
    ['invalid_value', 'response.status', { steps: [one], response: { status: 99 } }],
    ['invalid_value', 'route', { route: 'GET /{id}', steps: [one] }],
    ['invalid_value', 'steps', []],
    ['invalid_value', 'steps[0].target.url', [get('a', `${URL}?id={{context.id}}`)]],
    [
      'not_available',
      'steps[1].code',
      [get('a', URL, { paginate: { type: 'link' } }), { id: 'b', type: 'script', code: 'data = response.body' }],
    ],
    ['invalid_value', 'steps[0].workflow', [{ id: 'a', type: 'call', workflow: '${context.name}' }]],
    [
      'invalid_value',
      'steps[0].paginate.param',
      [get('a', URL, { input: { query: { at: 50 } }, paginate: { type: 'offset', param: 'at' } })],
    ],
    ['route_clash', 'route', { route: 'GET /api/{anything}/x', steps: [one] }],
    ['route_clash', 'route', { route: 'POST /_bridge/x', steps: [one] }],
    ['expression_syntax', 'steps[0].value', [transform('a', '${1 +}')]],
    ['script_syntax', 'steps[0].code', [{ id: 'a', type: 'script', code: 'data = {' }]],
    ['script_syntax', 'steps[0].code', [{ id: 'a', type: 'script', code: '(async () => { data = 1; })()' }]],
    ['duplicate_name', 'steps[1].id', [one, one]],
    ['duplicate_name', 'steps[1].output.saveas', [one, transform('b', 1, { output: { saveas: 'one' } })]],
    ['name_in_scope', 'steps[0].id', [transform('context', 1)]],
    ['name_in_scope', 'steps[0].children[0].id', [foreach('all', [1], [transform('item', 1)])]],
    [
      'name_in_scope',
      'steps[1].children[0].value',
      [transform('item', 1), foreach('all', [1], [transform('b', '${item}')])],
    ],
    ['unknown_name', 'steps[1].value', [transform('customer', 1), transform('b', '$.custmer.id')], 'customer'],
    [
      'unknown_name',
      'steps[1].value',
      [transform('a', 1, { output: { saveas: 'total' } }), transform('b', '${a}')],
      'total',
    ],
    ['unknown_name', 'steps[1].value', [get('a', URL), transform('b', '${steps.a.stat}')], 'state'],
    ['unknown_name', 'steps[0].value', [transform('a', '${secrets.hok}')], 'hook'],
    ['unknown_name', 'steps[0].value', [transform('a', '${request.header.x}')], 'headers'],
    ['unknown_name', 'steps[0].input.body', [post('a', URL, { input: { body: '${response.body}' } })]],
    [
      'unknown_name',
      'steps[0].value',
      {
        inputSchema: { additionalProperties: false, properties: { name: {} } },
        steps: [transform('a', '${context.nam}')],
      },
      'name',
    ],
    ['not_available', 'steps[0].value', [transform('a', '${one}'), one]],
    ['not_available', 'steps[0].value', [transform('a', '${a}')]],
    ['not_available', 'steps[1].value', [foreach('all', [1], [one]), transform('b', '${one}')]],
    ['not_available', 'steps[0].children[0].value', [sequence('all', [transform('a', '${all}')])]],
    [
      'not_available',
      'steps[0].default[0].value',
      [{ id: 's', type: 'switch', cases: [{ when: true, children: [one] }], default: [transform('b', '${one}')] }],
    ],
    ['not_available', 'steps[1].value', [post('a', URL, { compensate: one }), transform('b', '${one}')]],
    ['not_available', 'steps[0].code', [{ id: 'a', type: 'script', code: 'nextLinks = null' }]],
    [
      'dependency_cycle',
      'steps[0].children[0].id',
      [parallel('p', [transform('a', '${b}'), sequence('s', [transform('b', 1, { dependsOn: ['a'] })])])],
    ],
    ['unfilled_placeholder', 'steps[0].target.url', [get('a', `${URL}/{id}`)]],
    [
      'unfilled_placeholder',
      'steps[0].input.params.status',
      [get('a', URL, { input: { params: { status: 'open' } } })],
    ],
    [
      'unknown_connection',
      'steps[0].target.connection',
      [{ id: 'a', type: 'http', target: { connection: 'shp' } }],
      'shop',
    ],
    ['unknown_broker', 'steps[0].broker', [{ id: 'a', type: 'publish', broker: 'rabit', to: 'q', body: {} }], 'rabbit'],
    [
      'invalid_value',
      'steps[0].exchange',
      [{ id: 'a', type: 'publish', broker: 'stream', exchange: 'x', to: 'q', body: {} }],
    ],
    ['unsafe_retry', 'steps[0].retry', [post('a', URL, { retry: { attempts: 2 } })]],
    ['unsafe_retry', 'steps[0].poll', [post('a', URL, { poll: { until: '${response.body.done}' } })]],
    ['limit_exceeded', 'steps[50]', Array.from({ length: 60 }, (_, n) => transform(`s${n}`, n))],
    ['limit_exceeded', '', [transform('a', 'x'.repeat(70_000))]],
  ])('%s at %s', (code, path, definition, suggestion = undefined) => {
    const { findings, plan } = compile(definition);
    expect(findings.map((finding) => [finding.code, finding.path, finding.suggestion])).toEqual([
      [code, path, suggestion],
    ]);
    expect(plan).toBeUndefined();
  });
});

describe('an idempotency key in a loop', () => {
  const pay = (idempotencyKey) => post('pay', URL, { idempotencyKey });
  const codes = (...children) =>
    compile([foreach('outer', '${context.orders}', children, { as: 'order' })]).findings.map(({ code }) => code);

  test('must differ from pass to pass', () => {
    expect(codes(pay('${context.id}'))).toEqual(['unsafe_retry']);
    expect(codes(transform('key', 'k-${run.id}'), pay('${key}'))).toEqual(['unsafe_retry']);
    expect(codes(foreach('inner', '${order.lines}', [pay('${index}')]))).toEqual(['unsafe_retry']);
    expect(codes(foreach('inner', '${order.lines}', [pay('${order.id}')]))).toEqual(['unsafe_retry']);
  });

  test('may come from the item, however indirectly', () => {
    expect(codes(pay(true))).toEqual([]);
    expect(codes(transform('key', 'k-${order.id}'), pay('${key}'))).toEqual([]);
    expect(codes(get('quote', URL), pay('${quote.id}'))).toEqual([]);
    expect(codes(foreach('inner', '${order.lines}', [pay('${item.id}')]))).toEqual([]);
  });
});

test('one step with many mistakes has them all reported, in the order of the text', () => {
  const { findings } = compile(
    [
      'steps:',
      '  - id: a',
      '    type: http',
      '    target: { connection: crm, url: "/x/{id}", method: POST }',
      '    timeout: 4',
      '    retry: { attempts: 2, dely: 1s }',
      '    input: { body: "${nope}" }',
    ].join('\n'),
  );
  expect(findings.map(({ line, column, code }) => `${line}:${column} ${code}`)).toEqual([
    '4:27 unknown_connection',
    '4:37 unfilled_placeholder',
    '5:14 invalid_value',
    '6:5 unsafe_retry',
    '6:27 unknown_key',
    '7:20 unknown_name',
  ]);
});

describe('text as people save it', () => {
  const yaml = 'steps:\n  - id: a\n    type: transform\n    value: |\n      one\n      two\n';

  test.each([
    ['a BOM', `\uFEFF${yaml}`],
    ['CRLF', yaml.replaceAll('\n', '\r\n')],
    ['blank lines around it', `\n\n${yaml}\n\n`],
  ])('with %s it reads the same', (_, text) => {
    expect(compile(text).definition).toEqual(compile(yaml).definition);
  });

  test.each([
    ['{"steps": [{"id": "a", "type": "transform", "value": tru}]}', /not a JSON value/],
    ['steps: []\nsteps: []', /given twice/],
    ['steps:\n  - { id: a, type: transform, value: 001 }', /Write "001"/],
    ['steps:\n  - { id: a, type: transform, value: ${context.a} }', /quotes/],
    ['a: &a [*a]', /anchor/],
    ['a: &a { b: 1 }\nc: { <<: *a }', /merge key/],
    [`a: ${'['.repeat(5000)}${']'.repeat(5000)}`, /deeper than 256/],
    [
      [
        'a0: &a0 [1, 1, 1, 1]',
        ...Array.from({ length: 20 }, (_, n) => `a${n + 1}: &a${n + 1} [*a${n}, *a${n}, *a${n}, *a${n}]`),
      ].join('\n'),
      /unfold/,
    ],
  ])('what is ambiguous or hostile is refused: %#', (text, message) => {
    expect(compile(text).findings[0]).toMatchObject({ code: 'syntax', message: expect.stringMatching(message) });
  });
});

test('a plan knows what it reads, and which of that it cannot do without', () => {
  const { plan } = compile([
    fail('gate', { when: [{ 'is-blank': '${context.own}' }] }),
    post('a', URL, {
      input: { body: ['${context.id}', '${context.note?}', '${context.own}', '${request.headers.x-tenant}'] },
    }),
    transform('b', '${context.extra}', { when: '${context.more}' }),
  ]);
  expect(plan.inputs.map(({ source, name, required }) => `${source}.${name}${required ? '!' : ''}`).sort()).toEqual([
    'context.extra',
    'context.id!',
    'context.more!',
    'context.note',
    'context.own',
    'headers.x-tenant!',
  ]);
  expect(plan.writes).toEqual(['a']);
});

test('the editor schema accepts a valid definition and refuses a slip, at any depth', () => {
  const validate = new Ajv({ strict: false }).compile(compiler.editorSchema());
  const nested = (step) => ({ steps: [parallel('p', [post('a', URL, { compensate: step })])] });
  expect(validate(nested(get('b', URL, { timeout: '1s', retry: { on: [503] } })))).toBe(true);
  expect(validate(nested(get('b', URL, { timeout: '1' })))).toBe(false);
  expect(validate(nested(get('b', URL, { timout: '1s' })))).toBe(false);
  expect(validate(nested({ id: 'b', type: 'transform' }))).toBe(false);
});
