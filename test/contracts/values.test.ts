import { expect, test } from 'vitest';
import { schemaOfShape } from '../../src/shapes/to-schema.ts';
import { builtInFunctions } from '../../src/values/functions/index.ts';
import { signatures } from '../../src/values/shapes/function-shapes.ts';
import { found, list, number, object, review, shop, text, transform } from './shop.ts';

const steps = [
  shop('customer', '/customers/${context.id}'),
  shop('orders', '/orders?customer=c1'),
  ...['pets', 'odd', 'circle'].map((name) => shop(name, `/${name}`)),
];
const replying = (body) => ({ steps, response: { body } });

test.each([
  ['${customer.referrer.emial}', /^unknown_field.*`customer.referrer` has no "emial".*"email"/],
  ['${customer.emial?}', /^unknown_field/],
  ["${customer.?emial.orValue('')}", /^unknown_field/],
  ['${customer.email.domain}', /^unknown_field.*is text/],
  ['${orders.length}', /^unknown_field.*size\(orders\)/],
  ['${customer.email[0]}', /^wrong_type/],
  ['${orders.filter(o, o.total > 1).map(o, o.totl)}', /^unknown_field.*"total"/],
  ["${indexBy(orders, 'id')['o1'].totl}", /^unknown_field.*"total"/],
  ["${groupBy(orders, 'totl')}", /^unknown_field.*"total"/],
  ["${merge(customer, {'a': 1}).b}", /^unknown_field/],
  ["${omit(customer, ['email']).email}", /^unknown_field/],
  ['${cel.bind(c, customer, c.emial)}', /^unknown_field/],
  ['${pets.meows}', /^unknown_field.*name, barks, purrs/],
  ['$.orders[*].amount', /^unknown_field.*id, total/],
  ['$.orders[?@.totl > 1]', /^unknown_field.*"total"/],
  ['$.orders..nothing', /^unknown_field/],
  ['${sum(orders.map(o, o.id))}', /^wrong_type: sum\(\) needs a number, but `orders.map\(o, o.id\)\[\*\]` is text/],
  ['${customer.id + 1}', /^wrong_type.*number\(\)/],
  ['${orders.filter(o, o.id)}', /^wrong_type/],
  ['${upper(orders)}', /^wrong_type/],
  ["${file('a').nmae}", /^unknown_field.*"name"/],
])('%s is refused', (value, finding) => {
  expect(found(replying({ value }))).toEqual([expect.stringMatching(finding)]);
});

test.each([
  '${customer.extra.anything.at[0].all}',
  "${has(customer.age) ? customer.age + 1 : 'age' in customer}",
  '${customer.?age.hasValue() && customer.age > 1}',
  '$.orders[?@.gift && @.gift == true].gift',
  '${pets.barks?}${pets.purrs?}${pets.name?}',
  '${odd.fromElsewhere}${circle.anything}',
  '${type(orders) == list ? orders : [orders.id]}',
  "${omit(customer, ['password'])}",
  '${merge(customer, context).anything}',
  '${(size(orders) > 0 ? customer : context).anything}',
  "${timestamp(customer.id) - duration('1h') < now() && customer.id + duration('1h') > now()}",
  '${customer.map(key, upper(key))}',
  '${dyn(customer).undocumented}',
  '${orders.map(customer, customer.total)}',
  '${[].map(x, x.y)}',
])('%s is accepted', (value) => {
  expect(found(replying({ value }))).toEqual([]);
});

test('a blank test is no finding, and guards the reads of its field', () => {
  const when = [{ 'is-not-blank': '${customer.age}' }, '${customer.age > 17}'];
  expect(found([...steps, transform('age', '${customer.age}', { when })])).toEqual([]);
});

test('the input schema is closed only where it says so', () => {
  const inputSchema = object({
    open: object({ a: text }),
    closed: { ...object({ a: text }), additionalProperties: false },
  });
  expect(
    found({ inputSchema, steps: [transform('x', ['${context.more}', '${context.open.b}', '${context.closed.b}'])] }),
  ).toEqual([expect.stringMatching(/`context.closed` has no "b"/)]);
});

test.each([
  ['${customer.nick}', { type: ['string', 'null'] }],
  ["${customer.nick ?? 'none'}", text],
  [{ a: '${customer.nick?}', b: '${size(orders)}' }, object({ a: text, b: { type: 'integer' } }, ['b'])],
  ['$.orders[*].total', list(number)],
  ["${orders.map(o, {'n': o.total * 2})}", list(object({ n: number }))],
  ["${indexBy(orders, 'id').map(id, id)}", list(text)],
  ['${context.anything}', {}],
])('%j gives its schema', (body, schema) => {
  expect(schemaOfShape(review(replying(body)).contract.output)).toEqual(schema);
});

test('the schema of a circular shape ends', () => {
  const { properties } = schemaOfShape(review(replying('${customer}')).contract.output);
  expect(properties.referrer).toEqual({ type: 'object', additionalProperties: true });
});

test('each signature is that of a built-in function', () => {
  expect(builtInFunctions.map(({ name }) => name)).toEqual(expect.arrayContaining([...signatures.keys()]));
});
