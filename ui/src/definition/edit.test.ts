import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { stringify } from 'yaml';
import { ExactNumber } from '../../../src/data/exact-number.ts';
import { SourceDocument } from '../../../src/document/source-document.ts';
import { applyEdit } from './edit.ts';
import { afterRemoval } from './paths.ts';

const YAML = `# Pays an invoice.
description: Pay   # aligned by hand
steps:
  # Who pays
  - id: customer
    type: http
    target: {url: "https://crm.test/\${context.id}"}
    timeout: 4s    # they are slow

  # The money
  - id: charge
    type: http
    input:
      body: { id: 9007199254740993, amount: 10.50, rate: 0.12345678901234567890, big: 1E+400 }
    cases:
      001: one
`;

const read = (text) => new SourceDocument(text).value;
const set = (text, path, value) => applyEdit(text, { op: 'set', path, value });

describe('in YAML', () => {
  it('changes only the line of the value', () => {
    expect(set(YAML, ['steps', 0, 'timeout'], '9s')).toBe(YAML.replace('4s', '9s'));
  });

  it('keeps every digit of the numbers on a line that it rewrites', () => {
    expect(set(YAML, ['steps', 1, 'input', 'body', 'id'], new ExactNumber('9007199254740995'))).toBe(
      YAML.replace('993', '995'),
    );
  });

  it('makes the objects on the way to a new key', () => {
    const edited = set(YAML, ['steps', 1, 'retry', 'attempts'], 3);
    expect(edited).toBe(`${YAML}    retry:\n      attempts: 3\n`);
  });

  it('quotes text that would read as something else', () => {
    for (const text of ['007', '10.50', 'true', 'null', '', 'a: b', '#x', '${a}, ${b}', '1e3', '0x1F']) {
      const edited = read(set(set(YAML, ['description'], text), ['steps', 1, 'input', 'body', 'id'], text));
      expect([edited.description, edited.steps[1].input.body.id]).toEqual([text, text]);
    }
  });

  it('finds a key that looks like a number', () => {
    expect(set(YAML, ['steps', 1, 'cases', '001'], 'uno')).toBe(YAML.replace('001: one', '001: uno'));
  });

  it('moves a step with the comments above it', () => {
    const moved = applyEdit(YAML, { op: 'move', path: ['steps', 0], to: ['steps', 1] });
    expect(moved).toMatch(/# The money\n {2}- id: charge.*# Who pays\n {2}- id: customer.*# they are slow/s);
  });

  it('renames a key in its place', () => {
    expect(applyEdit(YAML, { op: 'rename', path: ['steps', 1, 'input', 'body', 'amount'], key: 'sum' })).toBe(
      YAML.replace('amount', 'sum'),
    );
  });

  it('writes a first step as a block, not inside the brackets of an empty list', () => {
    const edit = { op: 'insert', path: ['steps', 0], value: { id: 'a', type: 'wait' } };
    expect(applyEdit('steps: []\n', edit)).toBe('steps:\n  - id: a\n    type: wait\n');
  });

  it('keeps a BOM, and the end of each line', () => {
    const saved = `\uFEFF${YAML.replaceAll('\n', '\r\n').replace('steps:\r', 'steps:')}`;
    expect(set(saved, ['description'], 'Paid')).toBe(saved.replace('Pay ', 'Paid '));
  });

  it('keeps the anchor and the comment of a value whose type changes', () => {
    const text = 'a: &x 1 # why\nb: *x\n';
    expect(set(text, ['a'], { k: 'v' })).toBe('a: &x # why\n  k: v\nb: *x\n');
    expect(set(set(text, ['a'], 'two\nlines'), ['a'], 1)).toBe(text);
  });

  it.each(['|', '>-', ''])('changes one word of text that is written over several lines after "%s"', (header) => {
    const text = `a: ${header}\n     one two\n     three\n\nb: 1\n`;
    expect(set(text, ['a'], read(text).a.replace('two', '2'))).toBe(text.replace('two', '2'));
  });

  it('refuses an edit that it cannot make in place', () => {
    expect(() => set('a: [b: 1]\n', ['a', 0, 'c'], 2)).toThrow('Make it in the text');
  });

  const SHARED = 'steps:\n  - { id: a, headers: &common { x: 1 } }\n  - { id: b, headers: *common }\n';

  it('leaves the other users of an anchor alone when one alias is edited', () => {
    const { steps } = read(set(SHARED, ['steps', 1, 'headers', 'x'], 2));
    expect(steps.map((step) => step.headers.x)).toEqual([1, 2]);
  });

  it('changes the aliases of an anchored value, and their aliases', () => {
    const text = 'a: &a { x: 1 }\nb: &b [*a]\nc: *b\n';
    expect(set(text, ['a', 'x'], 2)).toBe(text.replace('1', '2'));
  });

  it('keeps the value of an alias whose anchor is removed or moved behind it', () => {
    expect(read(applyEdit(SHARED, { op: 'remove', path: ['steps', 0] })).steps).toEqual([read(SHARED).steps[1]]);
    const moved = applyEdit(SHARED, { op: 'move', path: ['steps', 0], to: ['steps', 1] });
    expect(read(moved).steps).toEqual(read(SHARED).steps.toReversed());
  });
});

describe('in JSON', () => {
  const JSON_TEXT = `{
    "steps": [
        {
            "id": "a",
            "cases": {"2": 9007199254740993, "1": 10.50},
            "timeout": "4s"
        }
    ]
}
`;

  it('keeps the indentation, the order of keys and the digits', () => {
    expect(set(JSON_TEXT, ['steps', 0, 'timeout'], '9s')).toBe(JSON_TEXT.replace('4s', '9s'));
    expect(set(JSON_TEXT, ['steps', 0, 'cases', '3'], 'x')).toMatch(/"2": 9007199254740993,\s+"1": 10.50,\s+"3": "x"/);
  });
});

describe('for any document', () => {
  const text = fc.oneof(
    fc.string({ unit: 'grapheme', maxLength: 6 }),
    fc.stringMatching(/^[\n\t #:'"{}[\],&*!|>%@`$a1.-]{0,8}$/),
    fc.constantFrom('001', '1e3', '~', 'true', '__proto__', '---', '<<'),
  );
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 2 },
      fc.oneof(text, fc.integer(), fc.boolean(), fc.constant(null)),
      fc.array(tie('value'), { maxLength: 3 }),
      fc.dictionary(text, tie('value'), { maxKeys: 3, noNullPrototype: true }),
    ),
  }));
  const steps = fc.array(fc.record({ id: fc.integer(), value }, { noNullPrototype: true }), {
    minLength: 1,
    maxLength: 4,
  });
  const writers = {
    block: (data) => stringify(data, { doubleQuotedAsJSON: true, defaultStringType: 'QUOTE_DOUBLE' }),
    wide: (data) =>
      `# top\n${stringify(data, { indent: 4, doubleQuotedAsJSON: true, defaultStringType: 'QUOTE_DOUBLE' })}`,
    flow: (data) => `steps:\n${data.steps.map((step) => `- ${JSON.stringify(step)} # note\n`).join('')}`,
    json: (data) => JSON.stringify(data, null, '\t'),
  };

  it.each(Object.keys(writers))('an edit of %s text does to the data what it says', (style) => {
    const operation = fc.constantFrom('set', 'insert', 'remove', 'move');
    const property = fc.property(steps, operation, fc.nat(), fc.nat(), value, (list, op, a, b, fresh) => {
      const [from, to] = [a % list.length, b % list.length];
      const path = op === 'set' ? ['steps', from, 'value'] : ['steps', from];
      const expected = {
        set: list.with(from, { ...list[from], value: fresh }),
        insert: list.toSpliced(from, 0, fresh),
        remove: list.toSpliced(from, 1),
        move: list.toSpliced(from, 1).toSpliced(to, 0, list[from]),
      }[op];
      const edited = applyEdit(writers[style]({ steps: list }), { op, path, to: ['steps', to], value: fresh });
      expect(JSON.stringify(style === 'json' ? JSON.parse(edited) : read(edited))).toBe(
        JSON.stringify({ steps: expected }),
      );
      if (style === 'wide') expect(edited).toMatch(/^# top\n/);
    });
    fc.assert(property, { seed: 7, numRuns: 250 });
  });
});

describe('only the edited lines change', () => {
  // Each line of a step holds that step's id, and no two styles agree on spaces or quotes.
  const STYLES = [
    (id) => `# about ${id}\n- id:   ${id}\n  value: 'of ${id}'    # aligned ${id}\n  input: {a: [1,2],b: ${id}}`,
    (id) => `- {id: ${id},   value: "of ${id}"}   # one line ${id}`,
    (id) => `-   id: ${id}\n    value: of ${id}\n    code: |  # code ${id}\n       run( ${id} )\n    # timeout: ${id}`,
    (id) => `- { id: ${id},\n    value: 10.50, of: ${id} }`,
    (id) => `- id: ${id}\n  value: >-\n    folded ${id}\n    over ${id}`,
  ];
  const JSON_STYLES = [
    (id) => `{"id":"${id}",  "value": "caf\\u00e9"}`,
    (id) => `{ "id": "${id}",\n      "value": [1,2], "of" : "${id}" }`,
  ];
  const indented = (lines, indent) => lines.replace(/^(?=.)/gm, indent);
  const writers = {
    yaml: (ids, styles, { indent, gap }) => {
      const list = (part) => part.map((id) => STYLES[styles[id.at(-1)] % STYLES.length](id)).join(gap);
      const group = `- id: group\n  children:\n${indented(list(ids.slice(3)), `  ${indent}`)}`;
      return `# top\nroute:   GET /x\nsteps:\n${indented(`${list(ids.slice(0, 3))}${gap}${group}`, indent)}\nresponse: {body: 1}\n`;
    },
    json: (ids, styles, { indent }) => {
      const list = (part) => part.map((id) => JSON_STYLES[styles[id.at(-1)] % 2](id)).join(',\n');
      const group = `{"id": "group", "children": [\n${indented(list(ids.slice(3)), '\t')}\n]}`;
      return `{ "route":"GET /x",\n "steps": [\n${indented(`${list(ids.slice(0, 3))},\n${group}`, indent)}\n] }`;
    },
  };
  const ids = ['s0', 's1', 's2', 's3', 's4'];
  const placeOf = (at) => (at < 3 ? ['steps', at] : ['steps', 3, 'children', at - 3]);

  it.each(Object.keys(writers))('in %s', (language) => {
    const layout = fc.record({
      indent: fc.constantFrom('', '  ', '    '),
      gap: fc.constantFrom('\n', '\n\n'),
      lineEnd: fc.constantFrom('\n', '\r\n'),
    });
    const styles = fc.array(fc.nat(), { minLength: 5, maxLength: 5 });
    const kind = fc.constantFrom('set', 'add', 'drop', 'rename', 'insert', 'remove', 'move');
    const property = fc.property(styles, layout, kind, fc.nat(4), fc.nat(4), (chosen, form, op, from, to) => {
      const text = writers[language](ids, chosen, form).replaceAll('\n', form.lineEnd);
      const [id, path] = [ids[from], placeOf(from)];
      const edit = {
        set: { op: 'set', path: [...path, 'value'], value: `new ${id}` },
        add: { op: 'set', path: [...path, `for ${id}`, id], value: id },
        drop: { op: 'remove', path: [...path, 'value'] },
        rename: { op: 'rename', path: [...path, 'value'], key: `key ${id}` },
        insert: { op: 'insert', path, value: { id: `before ${id}` } },
        remove: { op: 'remove', path },
        move: { op: 'move', path, to: afterRemoval(placeOf(to), path) },
      }[op];
      const edited = applyEdit(text, edit);

      // JSON needs a comma after each item but the last.
      const lines = (source) =>
        source.split(/(?<=\n)/).map((line) => (language === 'json' ? line.replace(/,(?=\s*$)/, '') : line));
      const others = (source) =>
        lines(source).filter((line) => /\w/.test(line) && !line.includes(id) && !/^\s*value: >-/.test(line));
      expect(others(edited)).toEqual(others(text));
      const own = (source) => lines(source).filter((line) => line.includes(id));
      const bare = (source) => own(source).map((line) => line.trim());
      if (op === 'move') expect(bare(edited)).toEqual(bare(text));
      else if (op === 'remove') expect(own(edited)).toEqual([]);
      else
        expect(own(text).filter((line) => !own(edited).includes(line)).length).toBeLessThanOrEqual(
          text.includes('>-') || op === 'drop' ? 2 : 1,
        );
      expect(edited.replaceAll(form.lineEnd, '')).not.toMatch(/[\r\n]/);
    });
    fc.assert(property, { seed: 7, numRuns: 400 });
  });
});

it('adjusts a path for a removal before it', () => {
  expect(afterRemoval(['steps', 2, 'children', 0], ['steps', 1])).toEqual(['steps', 1, 'children', 0]);
  expect(afterRemoval(['steps', 1], ['steps', 1])).toEqual(['steps', 1]);
  expect(afterRemoval(['steps', 3], ['steps', 1, 'children', 0])).toEqual(['steps', 3]);
});
