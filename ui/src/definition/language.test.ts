import { readdirSync, readFileSync } from 'node:fs';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { parse } from 'yaml';
import { limitsSchema } from '../../../src/engine/limits.ts';
import { createCompiler } from '../../../src/service/create-compiler.ts';
import { schemaOptions } from '../code/completion.ts';
import { layOut } from '../graph/layout.ts';
import { placeOf } from './cursor.ts';
import { outlineOf } from './outline.ts';
import { applySuggestion } from './quick-fix.ts';
import { keysAfter, scopeAt } from './references.ts';
import { applyWithRenaming } from './rename.ts';
import { Language } from './schema.ts';

const compiler = createCompiler({ connections: [], brokers: [], secrets: [] }, limitsSchema.parse({}));
const language = new Language(compiler.editorSchema());
const templates = new URL('../workflows/templates/', import.meta.url);

it.each(readdirSync(templates))('the template %s has no findings', (file) => {
  expect(compiler.compile(readFileSync(new URL(file, templates), 'utf8')).findings).toEqual([]);
});

it.each([...language.stepTypes.keys()])('a new %s step has only keys that it may have', (type) => {
  const { findings } = compiler.compile(JSON.stringify({ steps: [language.newStep(type, 'a')] }));
  expect(findings.map(({ code }) => code)).not.toContain('unknown_key');
});

describe('completion', () => {
  /** `‸` is the cursor. */
  const offered = (marked) => {
    const place = placeOf(marked.replace('‸', ''), marked.indexOf('‸'), marked.indexOf('‸'));
    return schemaOptions(language, place, false).map(({ label }) => label);
  };

  it.each([
    ['a block', 'steps:\n  - id: a\n    type: http\n    target:\n      url: /x\n      ‸\n    timeout: 1s\n'],
    ['a flow', 'steps: [{ id: a, type: http, target: { url: /x, ‸ } }]'],
    ['JSON', '{"steps": [{"id": "a", "type": "http", "target": {"url": "/x", "‸"}}]}'],
  ])('offers the keys that %s does not have yet', (_, text) => {
    expect(offered(text)).toContain('method');
    expect(offered(text)).not.toContain('url');
  });

  it('offers step types inside a branch, and the choices of a field', () => {
    expect(offered('steps:\n- type: switch\n  cases:\n  - children:\n    - type: ‸\n')).toContain('foreach');
    expect(offered('access: ‸')).toEqual(['authenticated', 'anonymous', 'internal']);
  });

  it('offers the outputs that can be read from a place', () => {
    const definition = parse(`steps:
      - { id: a, type: wait, output: { saveas: early } }
      - { id: loop, type: foreach, as: row, children: [{ id: inLoop, type: wait }, { id: next, type: wait }] }
      - { id: late, type: wait }`);
    const names = (...path) => Object.keys(scopeAt(outlineOf(definition, language), path, [], undefined)).slice(8);
    expect(names('steps', 1, 'children', 1, 'duration')).toEqual(['early', 'row', 'index', 'inLoop']);
    expect(names('response', 'body')).toEqual(['early', 'loop', 'late']);
  });

  it('offers configured names, and the fields of shapes beside those of the last run', () => {
    const outline = outlineOf(
      parse('steps: [{ id: a, type: http }, { id: b, type: foreach, children: [{ id: c }] }]'),
      language,
    );
    const row = { anyOf: [{ type: 'null' }, { properties: { id: { type: 'integer' } } }, { properties: { sku: {} } }] };
    const shapes = {
      steps: { a: { output: { items: row } }, b: { locals: { item: row } } },
      configured: { vars: ['region'], tenantValues: ['plan'] },
    };
    const run = { steps: [{ id: 'a', inspection: { output: [{ id: 7, extra: true }] } }] };
    const scope = scopeAt(outline, ['steps', 1, 'children', 0, 'value'], [], run, shapes);
    expect(
      ['a[0].', 'item.', 'vars.', 'tenant.values.'].map((typed) => Object.fromEntries(keysAfter(scope, typed))),
    ).toEqual([{ id: 7, extra: true, sku: null }, { id: 'integer', sku: null }, { region: null }, { plan: null }]);
  });

  it("offers a loop's carry, and its steps to `while`", () => {
    const outline = outlineOf(parse('steps: [{ id: a, type: loop, children: [{ id: b, type: wait }] }]'), language);
    const names = (...path) => Object.keys(scopeAt(outline, ['steps', 0, ...path], [], undefined)).slice(8);
    expect([names('start'), names('children', 0, 'duration'), names('while')]).toEqual([
      [],
      ['carry', 'index'],
      ['carry', 'index', 'b'],
    ]);
  });
});

it.each([
  ['steps: [{ id: a, type: wait, duration: 1s, timeot: 2s }]', 'timeot', 'timeout'],
  ['steps: [{ id: a, type: wiat, duration: 1s }]', 'wiat', 'wait'],
  ['steps: [{ id: a, type: transform, value: "No. ${contex.id}" }]', 'contex', 'context'],
])('corrects %s', (text, wrong, right) => {
  expect(applySuggestion(text, compiler.compile(text).findings[0])).toBe(text.replace(wrong, right));
});

it('corrects nothing where two words could be meant', () => {
  const text = 'steps: [{ id: a, type: transform, value: "contex is ${contex.id}" }]';
  expect(applySuggestion(text, compiler.compile(text).findings[0])).toBeUndefined();
});

describe('renaming a step', () => {
  const flow = (name, reader) => `steps:\n  - { id: ${name}, type: transform, value: 1 }\n  - ${reader}\n`;
  const rename = (text, value, ...field) =>
    applyWithRenaming(text, { op: 'set', path: ['steps', 0, ...field], value }, language);

  // `§` is a place that reads the step, and `order` one that only looks like it.
  it.each([
    '${§}',
    'order ${ §.id? } $${order} ${context.order} ${order-id} ${orders}',
    "${steps.§.state == 'order' ? size(§) : steps['§'].status}",
    '${§.map(order, order.id + 1) + [§[0], a.?order]}',
    '${cel.bind(order, §.id, order + 1)}',
    "$.§[?@.order == $['§'].id].order",
  ])('updates %s', (value) => {
    const reader = (name) =>
      `{ id: b, type: transform, value: { order: [${JSON.stringify(value.replaceAll('§', name))}] } }`;
    expect(rename(flow('order', reader('order')), 'sale', 'id')).toBe(flow('sale', reader('sale')));
  });

  it('updates conditions and dependsOn, and leaves code alone', () => {
    const reader = (name) =>
      `{ id: b, type: script, code: "\${a}", dependsOn: [${name}], when: [{ is-blank: "\${${name}}" }] }`;
    expect(rename(flow('a', reader('a')), 'z', 'id')).toBe(flow('z', reader('z')));
  });

  it('tells the name of an output from the id', () => {
    const named = rename(
      flow('a', '{ id: b, type: transform, value: "${a} ${steps.a.state}" }'),
      'out',
      'output',
      'saveas',
    );
    expect(rename(named, 'z', 'id')).toContain('${out} ${steps.z.state}');
  });

  it.each(['b', 'x', 'context', ''])('never makes a reference mean something else, as the name "%s" would', (name) => {
    const reader = '{ id: b, type: transform, value: "${[1].map(x, x + a)}" }';
    expect(rename(flow('a', reader), name, 'id')).toContain(reader);
  });
});

it('draws every step of any nesting, with no card on another', () => {
  const { steps } = fc.letrec((tie) => ({
    steps: fc.array(tie('step'), { maxLength: 3 }),
    step: fc.oneof(
      { maxDepth: 3 },
      fc.record({ type: fc.constant('wait') }),
      fc.record({ type: fc.constantFrom('parallel', 'sequence', 'foreach'), children: tie('steps') }),
      fc.record({
        type: fc.constant('switch'),
        cases: fc.array(fc.record({ children: tie('steps') }), { maxLength: 2 }),
        default: tie('steps'),
      }),
      fc.record({
        type: fc.constant('http'),
        perBatch: tie('steps'),
        compensate: tie('step'),
        catch: fc.tuple(fc.record({ children: tie('steps') })),
      }),
    ),
  }));
  const overlap = (a, b) => a.x < b.x + b.width && b.x < a.x + a.width && a.y < b.y + b.height && b.y < a.y + a.height;
  const property = fc.property(steps, (list) => {
    const boxes = layOut(outlineOf({ steps: list }, language).top).cards.map(({ box }) => box);
    expect(boxes).toHaveLength(JSON.stringify(list).split('"type"').length - 1);
    expect(boxes.filter((box, index) => boxes.slice(0, index).some((other) => overlap(box, other)))).toEqual([]);
  });
  fc.assert(property, { seed: 7 });
});
