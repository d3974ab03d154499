import { describe, expect, test } from 'vitest';
import { schemaOfShape } from '../../src/shapes/to-schema.ts';
import { found, number, object, review, shop, text, transform } from './shop.ts';

const one = (pattern) => [expect.stringMatching(pattern)];
const read = (value) => transform('read', value);
const customer = (more, target) => shop('customer', '/customers/c1', more, target);
const paginate = { type: 'cursor', param: 'after', items: '${response.body.orders}', next: '${response.body.next}' };
const order = (input, more) =>
  shop(
    'order',
    '/orders',
    { input: { headers: { 'x-shop': 's' }, ...input }, idempotencyKey: true, ...more },
    { method: 'POST' },
  );
const lines = [{ sku: 'a' }];

describe('shapes flow through steps', () => {
  const loop = (next, more) => ({
    id: 'l',
    type: 'loop',
    start: { n: 0 },
    children: [transform('t', 1)],
    next,
    while: false,
    ...more,
  });
  test.each([
    [[shop('all', '/pages', { paginate }), read('${all[0].totl}')], /"total"/],
    [[shop('all', '/pages', { paginate: { ...paginate, next: '${response.body.nxt}' } })], /"next"/],
    [[shop('all', '/pages', { paginate: { type: 'page', param: 'after' } })], /^wrong_type.*response.body.orders/],
    [[shop('all', '/pages', { paginate, perBatch: [read('${batch[0].totl}')] })], /"total"/],
    [[customer({ output: { select: { mail: '${response.body.email}' } } }), read('${customer.email}')], /"mail"/],
    [[customer(), { id: 'f', type: 'foreach', items: '${customer}', children: [] }], /^wrong_type.*must be a list/],
    [[{ id: 'f', type: 'foreach', items: lines, as: 'line', children: [read('${line.skew}')] }], /"sku"/],
    [[{ id: 'p', type: 'parallel', children: [read('${later.b}'), transform('later', { a: 1 })] }], /no "b"/],
    [[loop({ n: '${carry.m + 1}' })], /no "m"/],
    [[loop({ n: 1 }), read('${l.m}')], /no "m"/],
    [[customer(), transform('t', 1, { when: '${customer.email}' })], /^wrong_type: A condition/],
    [[customer(), read('Dear ${customer}')], /^wrong_type: A value within text/],
    [[shop('all', '/orders?customer=1', { perBatch: [read('${batch[0].totl}')] })], /"total"/],
    [[customer({ output: { format: 'file' } }), read('${customer.bytes}')], /name, contentType, size/],
    [
      [customer({ output: { format: 'csv' } }), read('${sum(customer.map(row, row.amount))}')],
      /^wrong_type.*number\(\)/,
    ],
    [[customer({ compensate: read('${customer.di}') })], /no "di"/],
    [[customer(), read('${customer.reason}')], /no "reason"/],
    [[{ id: 's', type: 'script', code: 'data = 1', outputSchema: object({ a: text }) }, read('${s.b}')], /no "b"/],
    [[transform('t', 1, { outputSchema: { propertees: {} } })], /"properties"/],
  ])('refused: %#', (steps, pattern) => expect(found(steps)).toEqual(one(pattern)));

  test.each([
    [[customer({ acceptStatus: [404] }), read('${customer.reason?}${customer.email?}')]],
    [[customer({ acceptStatus: [500] }), read('${customer.oops?}')]],
    [[customer({ retry: { on: '${response.body.busy == true}' } })]],
    [[customer({ optional: true, fallback: { guest: true } }), read('${customer.guest?}')]],
    [[customer({ catch: [{ children: [transform('c', { why: '${error.body.x}' })] }] }), read('${customer.why?}')]],
    [[customer({ outputSchema: {}, expect: '${response.body.ok}' }), read('${customer.undocumented}')]],
    [[customer({ output: { format: 'xml' } }), read('${customer.Customer}')]],
    [[customer({ input: { headers: { Accept: 'application/xml' } } }), read('${customer.Customer}')]],
    [[loop({ n: 1, last: '${carry.last?}', seen: '${t}' }, { while: '${carry.seen > 0}' }), read('${l.seen}')]],
    [[loop({ n: '${carry}' }), read('${l.n.n.n.n.n.n.n}')]],
  ])('accepted: %#', (steps) => expect(found(steps)).toEqual([]));

  test('a step that may not have run may be null', () => {
    const cases = [{ when: '${context.a}', children: [transform('inner', 'x')] }];
    const steps = [
      transform('first', 'x'),
      { id: 's', type: 'switch', cases },
      { id: 'e', type: 'status', status: 'completed', when: '${context.b}' },
      transform('late', 'x'),
    ];
    const { contract } = review({
      steps,
      response: { body: { first: '${first}', inner: '${inner}', late: '${late}' } },
    });
    const orNull = { type: ['string', 'null'] };
    expect(schemaOfShape(contract.output).properties).toEqual({ first: text, inner: orNull, late: orNull });
  });

  test('values that double at each step, and loops within loops, are soon reviewed', () => {
    const doubling = Array.from({ length: 200 }, (_, n) =>
      transform(`d${n}`, n ? { a: `\${d${n - 1}}`, b: `\${d${n - 1}}` } : 1),
    );
    const nest = (depth) => ({
      ...loop('${[carry, carry]}'),
      id: `l${depth}`,
      children: [depth ? nest(depth - 1) : read('${d199}')],
    });
    const { findings, contract } = review({ steps: [...doubling, nest(25)], response: { body: '${d199}' } });
    expect(findings).toEqual([]);
    expect(JSON.stringify(schemaOfShape(contract.output)).length).toBeLessThan(200_000);
  });
});

describe('a request', () => {
  const named = (operation, params, target) => ({
    id: 'a',
    type: 'http',
    target: { connection: 'shop', operation, ...target },
    input: { params },
  });
  test.each([
    [shop('a', '/costumers/1'), /^unknown_operation.*It has GET \/customers\/\{id\}/],
    [shop('a', '/customers/1/notse'), /^unknown_operation.*notes/],
    [shop('a', '/orders', {}, { method: 'DELETE' }), /^unknown_operation.*GET \/orders, POST \/orders/],
    [shop('a', '/orders'), /^missing_argument.*"customer"/],
    [shop('a', '/orders?customer=1', { input: { query: { staus: 'x' } } }), /^unknown_field.*"status"/],
    [order({}), /^missing_argument.*"lines"/],
    [order({ body: { lines: [{}] } }), /^missing_argument.*"lines\[\*\].sku"/],
    [order({ body: { lines, cuopon: 'x' } }), /^unknown_field.*"coupon"/],
    [order({ body: { lines }, headers: {} }), /^missing_argument.*"X-Shop"/],
    [named('getCustomers'), /^unknown_operation.*"getCustomer"/],
    [named('getCustomer'), /^missing_argument.*"id"/],
    [named('getCustomer', { id: 1 }, { method: 'POST' }), /^unknown_operation.*Leave "method" out/],
    [named('getCustomer', { id: 1 }, { url: '/x' }), /^invalid_value/],
    [{ ...named('placeOrder'), input: { headers: '${context.h}', body: { lines } }, retry: {} }, /^unsafe_retry/],
  ])('is refused: %#', (step, pattern) => expect(found([step])).toEqual(one(pattern)));

  test.each([
    [shop('a', '/files/docs/2026/${context.name}.pdf')],
    [shop('a', '${context.link}')],
    [shop('a', '/${context.kind}')],
    [shop('a', '/undocumented', { outputSchema: {} })],
    [shop('a', '/customers/1/', {}, { method: 'HEAD' })],
    [shop('a', '/v1/customers/1')],
    [shop('a', '/1'), { baseUrl: 'https://shop.example.com/v1/customers' }],
    [shop('a', '/notes'), { baseUrl: '${env.CUSTOMER_URL}' }],
    [shop('a', '/orders', { input: { query: '${context.filter}' } })],
    [shop('a', '/orders'), { auth: { type: 'apiKey', query: 'customer' } }],
    [order({ body: '${context.order}' })],
    [order({ body: "${file(context.text, 'order.json')}" })],
    [order({ body: { lines }, headers: {} }), { headers: { 'X-SHOP': 's' } }],
    [order({ body: { lines }, headers: {} }), { forwardHeaders: ['X-Shop'] }],
    [named('getFile', { 'file.path': 'a' })],
  ])('is accepted: %#', (step, connection) => {
    expect(review([step], { connection })).toMatchObject({ findings: [], warnings: [] });
  });

  test('only gets a warning for what the document may have left out', () => {
    const steps = [
      shop('a', '/orders?customer=1&expand=all'),
      shop('b', '/customers/1/avatar'),
      order({ body: { lines, gift: true } }),
    ];
    expect(review(steps)).toMatchObject({
      findings: [],
      warnings: [{ code: 'unknown_field' }, { code: 'unknown_operation' }, { code: 'unknown_field' }],
    });
  });
});

describe('a call', () => {
  const call = (workflow, input, more) => ({ id: 'c', type: 'call', workflow, input, ...more });
  const others = {
    typed: {
      inputSchema: object({ n: number, unit: { ...text, default: 'kg' } }),
      steps: [transform('t', { kg: '${context.unit}' })],
    },
    plain: { steps: [transform('t', ['${context.needed}', '${context.spare?}'])] },
    declared: { outputSchema: object({ sure: text }), steps: [transform('t', '${context}')] },
    back: { steps: [call('main')] },
  };
  test.each([
    [[call('typed')], /^missing_argument.*"n"/],
    [[call('typed', { n: 'one' })], /^wrong_type.*a number as "n"/],
    [[{ ...call('plain', {}), type: 'start' }], /^missing_argument.*"needed"/],
    [[call('typed', { n: 1 }), read('${c.kgs}')], /"kg"/],
    [[call('declared'), read('${c.shure}')], /"sure"/],
  ])('is refused: %#', (steps, pattern) => expect(found(steps, { others })).toEqual(one(pattern)));

  test.each([
    [[call('typed', '${context}')]],
    [[call('typed', { n: '${context.n?}', more: 1 })]],
    [[call('typed', {}, { version: 1 }), read('${c.old}')]],
    [[call('back'), read('${c.anything}')]],
  ])('is accepted: %#', (steps) => expect(review(steps, { others })).toMatchObject({ findings: [], warnings: [] }));

  test('to a name that does not exist is a warning', () => {
    expect(review([call('tpyed')], { others })).toMatchObject({ findings: [], warnings: [{ suggestion: 'typed' }] });
  });
});

test("a workflow's outputSchema is checked against its reply", () => {
  const outputSchema = object({ email: number, name: text, free: text });
  const body = { email: '${customer.email}', free: '${context.x}', more: 1 };
  expect(found({ outputSchema, steps: [customer()], response: { body } }).sort()).toEqual([
    expect.stringMatching(/^missing_argument.*"name"/),
    expect.stringMatching(/^wrong_type.*"email"/),
  ]);
});
