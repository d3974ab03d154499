import { Ajv2020 } from 'ajv/dist/2020.js';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { limitsSchema } from '../../src/engine/limits.ts';
import { jsonRequest } from '../../src/engine/message/messages.ts';
import { RootRun } from '../../src/engine/run/root-run.ts';
import { schemaOfShape } from '../../src/shapes/to-schema.ts';
import { virtualTime } from '../engine/virtual-time.ts';
import { gives, list, object, openApi, review, shop, transform } from './shop.ts';

const KEYS = ['a', 'b', 'c'];
const limits = limitsSchema.parse({});

/** A schema, with the arbitrary of the values that fit it. */
const { described } = fc.letrec((tie) => ({
  described: fc.oneof(
    { maxDepth: 3 },
    fc.constantFrom(
      { schema: { type: 'string' }, values: fc.constantFrom('', 'a', 'b') },
      { schema: { type: 'integer' }, values: fc.nat(3) },
      { schema: { type: 'number', nullable: true }, values: fc.constantFrom(1.5, 2, null) },
      { schema: { type: 'boolean' }, values: fc.boolean() },
    ),
    tie('described').map(({ schema, values }) => ({
      schema: list(schema),
      values: fc.array(values, { maxLength: 3 }),
    })),
    fc.tuple(tie('described'), tie('described')).map((both) => ({
      schema: { anyOf: both.map(({ schema }) => schema) },
      values: fc.oneof(...both.map(({ values }) => values)),
    })),
    { weight: 3, arbitrary: tie('record') },
  ),
  record: fc
    .tuple(fc.dictionary(fc.constantFrom(...KEYS), tie('described'), { minKeys: 1 }), fc.subarray(KEYS))
    .map(([fields, keys]) => {
      const each = (part) => Object.fromEntries(Object.entries(fields).map(([key, field]) => [key, field[part]]));
      const requiredKeys = keys.filter((key) => key in fields);
      return { schema: object(each('schema'), requiredKeys), values: fc.record(each('values'), { requiredKeys }) };
    }),
}));

/** `X` and `Y` stand for values that are already there, and `K` for a key. */
const EXPRESSIONS = [
  ...[
    'X',
    'X.K',
    'X[0]',
    'X.?K.orValue(Y)',
    'has(X.K) ? X.K : Y',
    'X + Y',
    'X - Y',
    'X < Y',
    '-X',
    'size(X)',
    '[X, Y.?K]',
  ],
  ...[
    "{'K': X.?K, 'z': Y}",
    'X.map(i, i.K)',
    'X.map(i, [i, Y])',
    'X.filter(i, i != Y)',
    'merge(X, Y)',
    'merge(X)',
    'merge([X, Y])',
  ],
  ...[
    "pick(X, ['K'])",
    "omit(X, ['K'])",
    'values(X)',
    'flatten([X, Y])',
    "groupBy(X, 'K')",
    'X.indexBy(i, toJson(i))',
    'sum(X)',
  ],
  ...[
    'max(X, Y)',
    'min(X)',
    'chunk(X, 2)',
    'X[?Y]',
    'cel.bind(v, X, [v])',
    'X.?K.or(Y.?K)',
    'upper(X)',
    'X == null ? 1 : X',
  ],
];
const VALUES = [
  ...EXPRESSIONS.map((code) => `\${${code}}`),
  '${X.K?}',
  '${X.K ?? 0}',
  '$.X[*]',
  '$.X..K',
  '$.X[?@.K].K',
  'n${X}',
];
const SOMETIMES = '${size(toJson(X)) % 2 == 0}';
const STEPS = [
  (id, value) => transform(id, value),
  (id, value) => transform(id, { a: value, b: ['${X}', value] }),
  (id, value) => transform(id, value, { when: SOMETIMES }),
  (id, value) => transform(id, value, { optional: true, fallback: { c: '${Y}' } }),
  (id, value) => transform(id, value, { catch: [{ children: [transform(`${id}c`, '${error.code}')] }] }),
  (id, value) => ({ id, type: 'foreach', items: '${X}', children: [transform(`${id}i`, { a: '${item}', b: value })] }),
  (id, value) => ({ id, type: 'parallel', failurePolicy: 'continue', children: [transform(`${id}p`, value)] }),
  (id, value) => ({ id: `${id}s`, type: 'switch', cases: [{ when: SOMETIMES, children: [transform(id, value)] }] }),
  (id, value) => ({
    id,
    type: 'loop',
    start: '${Y}',
    children: [transform(`${id}l`, value.replaceAll('X', 'carry'))],
    while: '${index < 2}',
  }),
  (id) => ({ id, type: 'status', status: 'completed', when: SOMETIMES }),
];
const choices = fc.tuple(
  fc.constantFrom(...STEPS),
  fc.constantFrom(...VALUES),
  fc.constantFrom(...KEYS),
  fc.nat(),
  fc.nat(),
);

async function run(plan, body) {
  const { clock, until } = virtualTime();
  const send = async () => ({
    status: 200,
    headers: { 'content-type': 'application/json' },
    body: Buffer.from(JSON.stringify(body)),
  });
  const ports = { clock, upstream: { send, baseUrl: () => 'http://127.0.0.1:1' } };
  const caller = { name: null, claims: {} };
  return (
    await until(
      new RootRun({ name: 'main', version: 1, plan }, jsonRequest({}), { caller }, { ports, limits, secrets: {} })
        .result,
    )
  ).reply;
}

test('a workflow that passes gives, over replies that fit the document, a reply that fits its inferred schema', async () => {
  const ajv = new Ajv2020({ strict: false, validateSchema: false });
  const numRuns = Number(process.env.RUNS ?? 120);
  const seed = Number(process.env.SEED ?? 19);
  let fitted = 0;
  const property = fc.asyncProperty(
    described,
    fc.array(choices, { minLength: 1, maxLength: 6 }),
    async ({ schema, values }, picks) => {
      const document = openApi({ '/it': { get: gives(schema) } });
      const [steps, names] = [[shop('s', '/it')], ['s']];
      const reviewed = () =>
        review(
          { steps, response: { body: Object.fromEntries(names.map((name) => [name, `\${${name}}`])) } },
          { document },
        );
      for (const [make, value, key, x, y] of picks) {
        const fillers = { K: key, X: names[x % names.length], Y: names[y % names.length] };
        const id = `s${names.length}`;
        steps.push(JSON.parse(JSON.stringify(make(id, value)).replace(/\b[KXY]\b/g, (mark) => fillers[mark])));
        if (reviewed().findings.length > 0) steps.pop();
        else names.push(id);
      }
      const { plan, contract } = reviewed();
      const fits = ajv.compile(schemaOfShape(contract.output));
      for (const body of fc.sample(values, { numRuns: 5, seed })) {
        const reply = await run(plan, body);
        if (reply.status !== 200) continue;
        fits(JSON.parse(Buffer.from(reply.body).toString()));
        expect(fits.errors, JSON.stringify({ steps, body })).toBeNull();
        if (steps.length > 1) fitted++;
      }
    },
  );
  await fc.assert(property, { numRuns, seed });
  expect(fitted).toBeGreaterThan(numRuns);
});
