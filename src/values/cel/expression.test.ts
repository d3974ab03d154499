import { describe, expect, test } from 'vitest';
import { cel, celText, compile, evaluate, failureOf, mistakesOf } from '../../../test/values/support.ts';

const names = {
  orders: [
    { id: 'a', total: 5, user: 1 },
    { id: 'b', total: 20.5, user: 2, note: null },
  ],
  customer: { tier: 'gold', points: 3, constructor: 'own' },
  context: { items: [{ sku: 's' }, {}], key: 'private-key' },
  list: [1],
  map: { type: 2 },
};

test.each([
  ["size(orders) > 0 && customer.tier == 'gold'", true],
  ['customer.points + 1', 4],
  ['customer.constructor + "!"', 'own!'],
  ['list[0] + map.type', 3],
  [
    '[type(list) == list, type(map) != map, type(1) == int, type(1.5) == int, type(1) == double]',
    [true, false, true, false, true],
  ],
  [
    '["1" == 1, null == false, [1, {"a": 2}] == [1.0, {"a": 2}], {"a": 1} == {"a": 1, "b": null}]',
    [false, false, true, false],
  ],
  ['["\\uffff" < "😀", "a" < "ab", false < true]', [true, true, true]],
  ['["a" in ["a"], "tier" in customer, "toString" in customer, 7 in {"7": 1}]', [true, true, false, true]],
  ['[1] + [2]', [1, 2]],
  ['orders.filter(o, o.total > 10).map(o, o.id)', ['b']],
  ['orders.map(o, o.total > 10, o.id)', ['b']],
  [
    '[orders.all(o, o.total > 1), orders.exists(o, o.total > 99), orders.exists_one(o, o.user == 1)]',
    [true, false, true],
  ],
  ['map.map(key, key)', ['type']],
  [
    '[1, 2].map(x, [10].map(x, x) + [x])',
    [
      [10, 1],
      [10, 2],
    ],
  ],
  [
    '[has(customer.tier), has(customer.no.such), has(orders[1].note), has(customer["x-y"]), has(orders[2])]',
    [true, false, true, false, false],
  ],
  ['[customer.?no.such.orValue(1), customer.?tier.hasValue(), orders[?5].or(orders[?0]).value().id]', [1, true, 'a']],
  ['[optional.of(1).orValue(2), optional.none().orValue(2)]', [1, 2]],
  ['orders.map(o, {"id": o.id, "note": o.?note})', [{ id: 'a' }, { id: 'b', note: null }]],
  ['customer.?no', undefined],
  ['has(customer.no) && customer.no > 1', false],
  ['orders[size(orders)-1].id', 'b'],
  ['cel.bind(n, customer.points, n * n)', 9],
  ["'''it's }''' + r'\\d'", "it's }\\d"],
  ['0x10 + 1u + 1e1', 27],
])('%s', (code, expected) => expect(cel(code, names)).toEqual(expected));

test('__proto__ is an ordinary key', () => {
  expect(celText('merge({"__proto__": {"a": 1}}, indexBy([{"k": "__proto__"}], "k"))')).toBe(
    '{"__proto__":{"k":"__proto__"}}',
  );
});

describe('failures', () => {
  test.each([
    ['customer.no + 1', 'missing_value', '`customer.no`'],
    ['customer.no == null || true', 'missing_value', '`customer.no`'],
    ['context.limit + 1', 'missing_input', '`context.limit`'],
    ['context.items.filter(i, true).map(i, i.sku)', 'missing_input', '`context.items[*].sku`'],
    ['orders.map(o, o.note)', 'missing_value', '`orders[*].note`'],
    ['customer[context.key]', 'missing_value', '`customer[context.key]`'],
    ['indexBy(orders, context.key)', 'missing_value', 'item 0'],
    ['orders[0 - 1]', 'missing_value', 'no such item'],
    ['orders.length > 0', 'missing_value', 'size(orders)'],
    ['context.key + 1', 'expression_error', 'text and a number'],
    ['orders[1].note < 1', 'expression_error', 'null and a number'],
    ['context.key && true', 'expression_error', 'true or false'],
    ['orders.filter(o, o.id)', 'expression_error', 'true or false'],
    ['int(context.key)', 'expression_error', 'in int()'],
    ['fromJson(context.key)', 'expression_error', 'JSON'],
    ['"".matches(context.key + "(")', 'expression_error', 'regular expression'],
    ['{context.key: 1, context.key: 2}', 'expression_error', 'twice'],
    ['1 / 0', 'expression_error', 'division by zero'],
    ['b"a"', 'expression_error', 'bytes'],
  ])('%s names the cause and no data', (code, failureCode, part) => {
    const failure = failureOf(() => cel(code, names));
    expect(failure).toMatchObject({ code: failureCode, message: expect.stringContaining(part) });
    expect(failure.message).not.toContain('private-key');
  });
});

describe('findings', () => {
  test.each([
    ['summ(orders)', 'unknown_name', 'summ', 'sum'],
    ['orders.length()', 'unknown_name', 'length', 'size'],
    ['orders.fliter(o, o.x)', 'unknown_name', 'fliter', 'filter'],
    ['round()', 'expression_syntax', 'round(number, places?)'],
    ['size(a, b)', 'expression_syntax', '2 arguments'],
    ['orders.map(1)', 'expression_syntax', 'list.map(x'],
    ['size(get-orders)', 'name_in_scope', 'saveas'],
    ['response.headers.x-count > 0', 'name_in_scope', '["x-count"]'],
    ['size(package)', 'name_in_scope', 'reserved'],
    ['a.?b + 1', 'expression_syntax', 'orValue'],
    ['a.b.orValue(1)', 'expression_syntax', 'a.?b'],
    ['(a ?? 1) + 1', 'expression_syntax', 'orValue'],
    ['a === 1', 'expression_syntax', '=='],
    ['a // 2', 'expression_syntax', 'comments'],
    ['a.@id == 1', 'expression_syntax', '["@id"]'],
    ['a.matches("(")', 'expression_syntax', 'regular expression'],
    ['has(a)', 'expression_syntax', 'one field'],
  ])('%s', (code, findingCode, part, suggestion = undefined) => {
    expect(mistakesOf(`\${${code}}`)).toMatchObject([
      { code: findingCode, message: expect.stringContaining(part), suggestion },
    ]);
  });
});

test.each([
  ['a.b + c["d"][0]', 'a.b! c.d.0!'],
  ['a.b[c.d].e + 1', 'a.b! c.d!'],
  ['a.x && b.x', 'a.x! b.x'],
  ['a.x ? b.x : c.x', 'a.x! b.x c.x'],
  ['has(a.x) || a.?y.orValue(b.x)', 'a.x a.y b.x'],
  ['a.map(x, x.y + b.x) + x', 'a! b.x x!'],
  ['cel.bind(v, a.x, v + b.x)', 'a.x! b.x!'],
  ['type(a) == string', 'a!'],
])('%s reads %s, where ! is certain', (code, expected) => {
  const reads = compile(`\${${code}}`).reads.map(
    ({ root, keys, required }) => [root, ...keys].join('.') + (required ? '!' : ''),
  );
  expect(reads.join(' ')).toBe(expected);
});

describe('limits', () => {
  const big = { l: Array.from({ length: 20_000 }, (_, index) => index), s: `${'a'.repeat(60)}!` };
  const doubled = `[s]${'.map(x, [x, x])'.repeat(40)}`;

  test.each([
    '${l.all(a, l.all(b, l.all(c, true)))}',
    '${s.matches("^(a+)+$")}',
    '${l.map(a, l)}',
    '${size(l.map(a, l + l))}',
    `\${${doubled}}`,
    `\${size(toJson(${doubled}))}`,
    `\${${doubled} == ${doubled}}`,
    `\${size([s]${'.map(x, x + x)'.repeat(40)})}`,
    `\${size(s${'.replace("a", s)'.repeat(6)})}`,
    '${padStart(s, 1e12, "0")}',
    '$.l[?$.l[?$.l[?@ < 0]]]',
    '$.l[?match($.s, "(a+)+")]',
  ])('%s is stopped', (source) => {
    expect(failureOf(() => evaluate(source, big))).toMatchObject({
      code: 'expression_error',
      message: expect.stringContaining('limit of'),
    });
    expect(cel('size(l.map(a, a + 1))', big)).toBe(20_000);
  });

  test('an index is built once for a whole loop, unless it depends on the item', () => {
    const users = big.l.map((id) => ({ id }));
    expect(cel('l.map(n, indexBy(users, "id")[n].id)', { ...big, users })).toEqual(big.l);
    expect(cel('[1, 2].map(n, keys(indexBy([{"id": n}], "id")))')).toEqual([['1'], ['2']]);
  });
});

test('a bytes literal holds the UTF-8 of its text, and an escape is one byte', () => {
  expect(cel("base64(b'€')")).toBe('4oKs');
  expect(cel(String.raw`[hex(b"é\xe9\351"), hex(B'''😀'''), 'b' + 'é']`)).toEqual(['c3a9e9e9', 'f09f9880', 'bé']);
});
