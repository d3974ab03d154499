import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { failureOf } from '../../test/values/support.ts';
import { parseJson, stringifyJson } from '../data/json-text.ts';
import { compileInputSchema } from './input-schema.ts';

const exact = (value) => (typeof value === 'string' ? parseJson(value, { keepSpelling: true }) : value);

function mistakesOf(schema) {
  const mistakes = [];
  compileInputSchema(schema, ['inputSchema'], (mistake) => mistakes.push(mistake));
  return mistakes;
}

function apply(schema, values, textKeys = []) {
  const report = (mistake) => expect.fail(mistake.message);
  return compileInputSchema(exact(schema), [], report).apply(exact(values), new Set(textKeys));
}

describe('text', () => {
  test.each([
    [{ type: 'integer' }, '3', '3'],
    [{ type: 'integer' }, '9007199254740993', '9007199254740993'],
    [{ type: 'number' }, '0.12345678901234567891', '0.12345678901234567891'],
    [{ type: 'boolean' }, 'false', 'false'],
    [{ type: ['string', 'integer'] }, '007', '"007"'],
    [{ type: ['integer', 'null'] }, '', 'null'],
    [{ enum: [10, 20] }, '20', '20'],
    [{ anyOf: [{ type: 'boolean' }, { $ref: '#/$defs/count' }] }, '4', '4'],
    [{ type: 'array', items: { type: 'integer' } }, '1', '[1]'],
    [{ type: 'array', items: { type: 'integer' } }, ['1', '2'], '[1,2]'],
    [
      { properties: { a: { type: 'string' } }, additionalProperties: { type: 'number' } },
      { a: '1', b: '2' },
      '{"a":"1","b":2}',
    ],
    [{}, '3', '"3"'],
  ])('under %j, %j becomes %s', (v, text, expected) => {
    const schema = { properties: { v }, $defs: { count: { type: 'integer' } } };
    expect(stringifyJson(apply(schema, { v: text }, ['v']).v)).toBe(expected);
  });

  test.each(['', ' 3', '3.5', '0x10', '1,000', 'Infinity', ['1', '2']])('%j is not an integer', (n) => {
    expect(failureOf(() => apply({ properties: { n: { type: 'integer' } } }, { n }, ['n'])).code).toBe('invalid_input');
  });

  test('a JSON value is never converted', () => {
    expect(failureOf(() => apply({ properties: { n: { type: 'integer' } } }, { n: '3' })).message).toContain(
      '`context.n` must be integer',
    );
  });
});

test('defaults are added at any depth, with every digit, and the input is left as it was', () => {
  const schema = `{"required": ["id"], "properties": {"id": {"default": 9007199254740993}, "kept": {"default": 1},
    "lines": {"items": {"$ref": "#/$defs/line"}}}, "$defs": {"line": {"properties": {"n": {"default": 1}}}}}`;
  const values = { kept: null, lines: [{}, { n: 2 }] };
  expect(stringifyJson(apply(schema, values))).toBe('{"kept":null,"lines":[{"n":1},{"n":2}],"id":9007199254740993}');
  expect(values).toEqual({ kept: null, lines: [{}, { n: 2 }] });
});

test.each([
  ['{"type": "integer", "maximum": 9007199254740993}', '9007199254740993', '9007199254740994'],
  ['{"maximum": 9007199254740992}', '9007199254740992', '9007199254740993'],
  ['{"exclusiveMinimum": 0}', '1e-400', '0.00'],
  ['{"type": "integer"}', '1e400', '1.00000000000000000001'],
  ['{"type": "number", "multipleOf": 0.01}', '19.99', '19.991'],
  ['{"multipleOf": 2}', '9007199254740994', '9007199254740993'],
  ['{"multipleOf": 2}', '10.0', '1e999999999'],
  ['{"enum": [9007199254740993, 10.5]}', '10.50', '9007199254740992'],
  ['{"const": {"a": [9007199254740993]}}', '{"a":[9007199254740993]}', '{"a":[9007199254740992]}'],
  ['{"uniqueItems": true}', '[9007199254740992,9007199254740993]', '[{"a":1.50,"b":1},{"b":1,"a":1.5}]'],
  ['{"items": {"minimum": 1}}', '[1.00000000000000000001]', '[0.99999999999999999999]'],
  ['{"not": {"type": "object"}}', '9007199254740993', '{}'],
  ['{"format": "date"}', '"2026-02-28"', '"2026-02-30"'],
  ['{"required": ["constructor"]}', '{"constructor":1}', '{}'],
])('%s passes %s unchanged and refuses %s', (rule, good, bad) => {
  const schema = `{"properties": {"v": ${rule}}}`;
  expect(stringifyJson(apply(schema, `{"v": ${good}}`).v)).toBe(good);
  expect(failureOf(() => apply(schema, `{"v": ${bad}}`)).status).toBe(400);
});

test('a violation names paths and rules, never values', () => {
  const schema = {
    required: ['a', 'b'],
    additionalProperties: false,
    properties: { a: { items: { enum: ['x'] } }, b: {} },
  };
  expect(failureOf(() => apply(schema, {}))).toMatchObject({
    code: 'missing_input',
    message: 'The input breaks inputSchema: `context.a`, `context.b` are missing (required).',
  });
  expect(failureOf(() => apply(schema, { a: ['x', 'secret'], b: 1 }))).toMatchObject({
    code: 'invalid_input',
    message: 'The input breaks inputSchema: `context.a[1]` must be one of ["x"] (enum).',
  });
  expect(failureOf(() => apply(schema, { a: [], b: 1, c: 'secret' })).message).toContain('`context.c` is not allowed');
});

test('a pattern that backtracks is stopped', () => {
  const { message } = failureOf(() =>
    apply({ properties: { s: { pattern: '^(a+)+$' } } }, { s: `${'a'.repeat(60)}!` }),
  );
  expect(message).toContain('limit of 1s');
});

test('so is one that only a $ref leads to', () => {
  const schema = { properties: { s: { $ref: '#/x-shared' } }, 'x-shared': { pattern: '^(a+)+$' } };
  expect(failureOf(() => apply(schema, { s: `${'a'.repeat(60)}!` })).message).toContain('limit of 1s');
});

test('draft 7 is read as draft 7', () => {
  const schema = {
    $schema: 'http://json-schema.org/draft-07/schema#',
    properties: { pair: { items: [{ type: 'string' }, { type: 'integer' }] } },
  };
  expect(apply(schema, { pair: ['1', '2'] }, ['pair'])).toEqual({ pair: ['1', 2] });
});

test('every mistake in a schema is reported at its place', () => {
  const properties = {
    a: { type: 'interger' },
    b: { maxLenght: 3, 'x-note': 1 },
    c: { format: 'emial' },
    d: { pattern: '(' },
    e: { $ref: 'https://example.com/s' },
    f: { required: true },
  };
  const found = mistakesOf({ properties, $async: true }).map(({ path, suggestion }) => [
    path.slice(1).join('.'),
    suggestion,
  ]);
  expect(found.sort()).toEqual([
    ['$async', undefined],
    ['properties.a.type', 'integer'],
    ['properties.b.maxLenght', 'maxLength'],
    ['properties.c.format', 'email'],
    ['properties.d.pattern', undefined],
    ['properties.e.$ref', undefined],
    ['properties.f.required', undefined],
  ]);
});

test.each([{ type: 'array' }, { allOf: [{ $ref: '#' }] }, { $schema: 'other' }])('%j is refused', (schema) => {
  expect(mistakesOf(schema)).toHaveLength(1);
});

test('a damaged schema gives findings or a working check, never a crash', () => {
  const keyword = fc.constantFrom(
    ...'type properties patternProperties items prefixItems required enum const default $ref $id $schema $defs'.split(
      ' ',
    ),
    ...'anyOf not if minimum multipleOf uniqueItems pattern format nullable propertyNames a __proto__'.split(' '),
  );
  const { schema } = fc.letrec((tie) => ({
    schema: fc.dictionary(keyword, tie('member'), { maxKeys: 2, noNullPrototype: true }),
    member: fc.oneof(
      { maxDepth: 3 },
      fc.constantFrom(null, true, 1, 'object', 'integer', '#', 'a', ['a'], { toString: 1 }),
      tie('schema'),
      fc.tuple(tie('schema')),
    ),
  }));
  const property = fc.property(schema, (a) => {
    for (const written of [a, { properties: { a } }]) {
      if (mistakesOf(written).length > 0) continue;
      try {
        apply(written, '{"a": ["1", 1.50, {}], "b": "2"}', ['a', 'b']);
      } catch (error) {
        expect(error).toMatchObject({ status: 400 });
      }
    }
  });
  fc.assert(property, { seed: 8, numRuns: 1500 });
});
