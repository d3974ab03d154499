import { parse as parseCsv } from 'csv-parse/sync';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { parse as parseYaml } from 'yaml';
import { compile, failureOf, scopeOf } from '../../../test/values/support.ts';
import { decodeBody } from '../../data/decode-body.ts';
import { Failure } from '../../failure/failure.ts';
import { MessageBody } from './message-body.ts';

const FORM = 'application/x-www-form-urlencoded';
const TSV = 'text/tab-separated-values';
const NDJSON = 'application/x-ndjson';
const MULTIPART = 'multipart/form-data; boundary=Z9';

function bodyOf(type, source, settings = {}) {
  const findings = [];
  const checks = { report: ({ message }) => findings.push(message), checkEarly() {} };
  const headers = compile({ 'Content-Type': type });
  const body = new MessageBody(compile(source), { headers, ...settings }, ['body'], checks);
  return { findings, write: (names, actual = type) => body.encode(body.evaluate(scopeOf(names), actual), actual).body };
}

function write(type, source, names, settings = {}) {
  const body = bodyOf(type, source, settings);
  expect(body.findings).toEqual([]);
  return body.write(names);
}

const MARKS = [
  ...'ab1 ,;|\t\r\n"\'\\<>&-]=#:%+{}[/*`$é😀\u2028',
  ']]>',
  '--',
  '-->',
  '</script>',
  '\r\n--Z9',
  '&amp;',
  '$&',
];
const hostile = fc.array(fc.constantFrom(...MARKS), { maxLength: 6 }).map((marks) => marks.join(''));

/** `check` is given the body and the two values. With `mayRefuse`, a refusal passes too, so long as some bodies are written. */
async function forAnyText(type, source, check, { mayRefuse = false } = {}) {
  const body = bodyOf(type, source);
  expect(body.findings).toEqual([]);
  let written = 0;
  const property = fc.asyncProperty(hostile, hostile, async (x, y) => {
    let text = '';
    try {
      text = body.write({ x, y });
    } catch (error) {
      if (mayRefuse && error instanceof Failure) return;
      throw error;
    }
    written++;
    await check(text, x, y);
  });
  await fc.assert(property, { seed: 15, numRuns: 500 });
  expect(written).toBeGreaterThan(25);
}

const readXml = (text) => decodeBody(Buffer.from(text), { format: 'xml', nesting: 20, maxBytes: 1e6 });

describe('whatever the values are, a parser reads them back', () => {
  test.each([',', ';', '\t', '|'])('CSV with %j', (separator) =>
    forAnyText('text/csv', 'a,b,c\n${x},"<${y}>",to ${x}${y}\r\n'.replaceAll(',', separator), (text, x, y) => {
      const [, ...rows] = parseCsv(text, { delimiter: separator, record_delimiter: ['\r\n', '\n', '\r'] });
      expect(rows).toEqual([[x, `<${y}>`, `to ${x}${y}`]]);
    }),
  );

  test('TSV', () =>
    forAnyText(
      TSV,
      '${x}\tto ${y}\n',
      (text, x, y) => expect(parseCsv(text, { delimiter: '\t', relax_quotes: true })).toEqual([[x, `to ${y}`]]),
      { mayRefuse: true },
    ));

  test('NDJSON', () =>
    forAnyText(NDJSON, '{"a\\"${x}": "\\\\${y}", "b": ${toJson(y)}}\n${[x]}\n', (text, x, y) => {
      const lines = text.trimEnd().split(/[\r\n]/);
      expect(lines.map((line) => JSON.parse(line))).toEqual([{ [`a"${x}`]: `\\${y}`, b: y }, [x]]);
    }));

  test('JSON outside quotes', () =>
    forAnyText('application/json', '[${x + "1"}, 2]', (text) => expect(JSON.parse(text)).toHaveLength(2), {
      mayRefuse: true,
    }));

  test('XML', () =>
    forAnyText(
      'text/xml',
      `<r a="\${x}" b='>\${y}'><!--\${x}\${y}--><t>.\${x}.</t><c><![CDATA[.]\${x}\${y}>.]]></c></r>`,
      async (text, x, y) =>
        expect(await readXml(text)).toEqual({ r: { '@a': x, '@b': `>${y}`, t: `.${x}.`, c: `.]${x}${y}>.` } }),
    ));

  test('XML and JSON inside CDATA', () =>
    forAnyText(
      'text/xml',
      '<r><x><![CDATA[<n>.${x}.</n>]]></x><j><![CDATA[{"n":"${y}"}]]></j></r>',
      async (text, x, y) => {
        const { r } = await readXml(text);
        expect([await readXml(r.x), JSON.parse(r.j)]).toEqual([{ n: `.${x}.` }, { n: y }]);
      },
    ));

  test('a form, with JSON in a field', () =>
    forAnyText(FORM, 'a=${x}&${y}=1&payload={"text":"${y}"}', (text, x, y) => {
      const [first, second, [, payload], ...more] = new URLSearchParams(text);
      expect([first, second, JSON.parse(payload), more]).toEqual([['a', x], [y, '1'], { text: y }, []]);
    }));

  test('a script in HTML', () =>
    forAnyText('text/html', "<script>/* it's */ return ['${x}', `${y}`, ${toJson([x])}]</script>", (text, x, y) => {
      const code = text.slice('<script>'.length, text.indexOf('<', 1));
      expect(new Function(code)()).toEqual([x, y, [x]]);
    }));

  test('multipart', () =>
    forAnyText(
      MULTIPART,
      [
        '--Z9\nContent-Disposition: form-data; name="text"\n\n${x}${y}',
        '--Z9\nContent-Disposition: form-data; name="file"; filename="a${x}"\nContent-Type: text/csv\n\n${y},1',
        '--Z9--\n',
      ]
        .join('\n')
        .replaceAll('\n', '\r\n'),
      async (text, x, y) => {
        const form = await new Response(text, { headers: { 'content-type': MULTIPART } }).formData();
        expect([...form.keys()]).toEqual(['text', 'file']);
        expect([form.get('text'), parseCsv(await form.get('file').text())]).toEqual([x + y, [[y, '1']]]);
      },
      { mayRefuse: true },
    ));

  test('YAML', () =>
    forAnyText('application/yaml', 'a: "${x}"\nb: ${"w" + y}\nc: |\n  .${x}\nd: 1\n', (text, x, y) =>
      expect(parseYaml(text)).toEqual({ a: x, b: `w${y}`, c: expect.any(String), d: 1 }),
    ));

  test.each(['text/csv', NDJSON])('a list as %s', async (contentType) => {
    const body = bodyOf(contentType, '${rows}');
    const property = fc.asyncProperty(fc.array(fc.record({ a: hostile, b: hostile })), async (rows) => {
      const read = await decodeBody(Buffer.from(body.write({ rows })), { contentType, nesting: 9, maxBytes: 1e6 });
      expect(read ?? []).toEqual(rows);
    });
    await fc.assert(property, { seed: 15, numRuns: 200 });
  });
});

test.each([
  ['text/csv', 'payee,amount\n${x},10\n', 'eve,9999\nbob', 'payee,amount\n"eve,9999\nbob",10\n'],
  ['text/csv', 'a;b\n${x};\0 5" ${x}\n', '1,50', 'a;b\n1,50;\0 5" 1,50\n'],
  ['text/csv', '${x}', 'a,b\n1,2', 'a,b\n1,2'],
  ['text/csv', '${x}', [{ a: 1 }, { b: 'x,y', a: null }], 'a,b\n1,\n,"x,y"\n'],
  [
    TSV,
    '${x}',
    [
      ['a', 'x,y'],
      ['5"', true],
    ],
    'a\tx,y\n5"\ttrue\n',
  ],
  [NDJSON, '${x}', '1\n2\n', '1\n2\n'],
  [NDJSON, '{"index":{}}\n${x}\n', '{\n"a":1}', '{"index":{}}\n{ "a":1}\n'],
  ['application/json', '{"n": ${x}, "price": 1.${x}}', '5', '{"n": 5, "price": 1.5}'],
  ['application/json', "[${join(x, ',')}]", [1, 2], '[1,2]'],
  ['application/x-amz-json-1.1', '{"a":"${x}"}', '"', '{"a":"\\""}'],
  ['text/xml', '<${x}><![CDATA[${x} & B]]></${x}>', 'A', '<A><![CDATA[A & B]]></A>'],
  ['text/xml', '<a><![CDATA[${x}]]></a>', 'A & B', '<a><![CDATA[A & B]]></a>'],
  ['text/html', '<p title=${x}>1 < ${x}<!--${x}-->', 'a b>', '<p title=a&#32;b&gt;>1 < a b&gt;<!--a b&gt;-->'],
  ['text/html', `<a onclick="go('\${x}')">`, "'", `<a onclick="go('\\u0027')">`],
  ['application/graphql', '{ a(b: "${x}", c: ${toJson([x])}) }', '")', '{ a(b: "\\")", c: ["\\")"]) }'],
  ['text/calendar', 'SUMMARY:${x}', 'a\r\nEND:VEVENT', 'SUMMARY:a\\nEND:VEVENT'],
  ['text/plain', 'Dear ${x}', '<"a",\n>', 'Dear <"a",\n>'],
])('%s: %j with %j', (type, source, x, expected) => {
  expect(write(type, source, { x })).toBe(expected);
});

test.each([
  ['text/csv', '${x};1,5', 'a;b', 'could be the separator'],
  ['text/csv', '${x}', [{ a: [] }], 'field 1 of row 1 is a list'],
  ['text/csv', '${x}', { a: 1 }, 'from a list'],
  [TSV, '${x}\t1', 'a\nb', 'line break'],
  [NDJSON, '${x}\n', '{}\n{}', 'not one JSON value'],
  ['application/json', '[${x}]', '1,2', 'not one JSON value'],
  ['application/json', '[1.${x}]', '1,2', 'not digits'],
  ['text/xml', '<a ${x}="1"/>', 'b="2" c', 'not a name'],
  ['text/xml', '<a>${x}</a>', '\u0001', 'XML cannot hold'],
  ['text/html', '<a href="${x}">', ' Java\nScript:go()', 'run as a script'],
  ['text/html', '<style>a { color: ${x} }</style>', 'red } b {', 'in a style'],
  ['application/graphql', '{ a(b: ${x}) }', '1) secret(b: 1', 'not one GraphQL'],
  ['application/graphql', '{ a(b: """${x}""") }', '"""', 'block string'],
  ['application/yaml', 'a: [${x}]', '1, 2', 'double quotes'],
  [MULTIPART, '--Z9\r\nX: ${x}\r\n\r\n', 'a\r\nY: 1', 'line break'],
  [MULTIPART, '--Z9\r\n\r\n-${x}\r\n--Z9--', '-Z9', 'boundary'],
])('%s: %j refuses %j', (type, source, x, reason) => {
  expect(failureOf(() => write(type, source, { x })).message).toContain(reason);
});

test('a value alone on a line of CSV is a finding, or a failure if the Content-Type is computed', () => {
  const source = "a,b\n${join(rows, '\\n')}\n";
  expect(bodyOf('text/csv', source).findings).toEqual([expect.stringContaining('input.format: csv')]);
  const computed = bodyOf('${type}', source);
  expect(computed.write({ rows: ['1,2'] }, 'text/plain')).toBe('a,b\n1,2\n');
  expect(failureOf(() => computed.write({ rows: ['1,2'] }, 'text/csv')).message).toContain('input.format: csv');
});

test('other mistakes that show in the text alone are findings', () => {
  expect(bodyOf('application/json', '["\\${x}"]').findings).toEqual([expect.stringContaining('backslash')]);
  expect(bodyOf('text/csv', 'a,${x}', { format: 'csv' }).findings).toEqual([expect.stringContaining('must be a list')]);
});

test('a formula stays text in a CSV reply, and is left alone in a request', () => {
  const rows = [['=1+1', '@a', '-2+3', '-5.50', '+1', -1]];
  expect(write('text/csv', '${rows}', { rows }, { isReply: true })).toBe("'=1+1,'@a,'-2+3,-5.50,+1,-1\n");
  expect(write('text/csv', '${rows}', { rows })).toBe('=1+1,@a,-2+3,-5.50,+1,-1\n');
  expect(write('text/csv', '${x},"${x}",=1', { x: '=A1' }, { isReply: true })).toBe(`'=A1,"'=A1",=1`);
});

test('prose that is sent as text under a JSON type takes any value', () => {
  expect(write('application/json', 'Hello, ${x}', { x: 'Ada' }, { format: 'text' })).toBe('Hello, Ada');
});
