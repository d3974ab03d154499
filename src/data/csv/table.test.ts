import { parse } from 'csv-parse/sync';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { parseCsv } from './table.ts';

const people = [
  { id: '007', name: 'A, "B"' },
  { id: '8', name: 'two\nlines' },
];

it.each([
  ['a clean file', 'id,name\n007,"A, ""B"""\n8,"two\nlines"', {}],
  ['mixed line ends and blank lines', '\r\nid,name\r\n\r\n007,"A, ""B"""\n \n8,"two\nlines"\r\r\n', {}],
  ["a spreadsheet's empty rows and columns", ',,\nid,name,\n007,"A, ""B""",\n,,\n8,"two\nlines",\n', {}],
  ['a named separator', 'id;name\n007;"A, ""B"""\n8;"two\nlines"\n', { separator: ';' }],
  ["Excel's sep= line", 'sep=;\r\nid;name\n007;"A, ""B"""\n8;"two\nlines"\n', {}],
  ['extra header rows', 'id,name\nId,"Your\nname"\nQ1,Q2\n007,"A, ""B"""\n8,"two\nlines"\n', { skipRows: 2 }],
])('reads %s', async (_, text, options) => {
  expect(await parseCsv(text, options)).toEqual(people);
});

it.each([
  ['id,name\n', []],
  ['"Email"\n""\n"a@b"\n', [{ Email: '' }, { Email: 'a@b' }]],
  [
    ' \na,b\n"1\n \n,\n",2\n\t\n,,,,\n ,3\n ',
    [
      { a: '1\n \n,\n', b: '2' },
      { a: ' ', b: '3' },
    ],
  ],
  ['"a;b"\n1;2\n', [{ 'a;b': '1;2' }]],
  [',a\n0,x\n', [{ '': '0', a: 'x' }]],
  ['__proto__\nx\n', [JSON.parse('{"__proto__":"x"}')]],
])('reads %j', async (text, rows) => {
  expect(JSON.stringify(await parseCsv(text))).toBe(JSON.stringify(rows));
});

it.each([
  ['id;name\n1;secret', {}, /semicolons.*output\.csv\.separator/],
  ['"id"\t"name"\n1\tsecret', {}, /tabs/],
  ['id;amount, net\n1;2,50', {}, /semicolons/],
  ['id,name\n1,secret', { separator: ';' }, /commas/],
  ['id,name,id\n1,2,3', {}, /line 1 .* columns 1 and 3 have the same name/],
  ['a,b\r\n"é\r\ny",2\r\n\r\nsecret', {}, /line 5 .* is 1, but the header's is 2/],
  ['a,b\n1,2\n1,2,secret', {}, /line 3 .* is 3/],
  ['a,b\n \r\n,\n\nsecret', {}, /line 5 .* is 1/],
  ['<!DOCTYPE html>\n<p>secret</p>', {}, /HTML or XML page/],
  ['a,b\n1,"secret', {}, /line 2 .* never closed/],
  ['a,b\n1,5" secret', {}, /line 2 .* stray quote/],
  ['Report,\na,secret\n', {}, /line 2 .* column 2 has a value, but no name/],
])('refuses %j', async (text, options, cause) => {
  const refusal = await parseCsv(text, options).catch((error) => error);
  expect(refusal).toMatchObject({ name: 'DataError', message: expect.stringMatching(cause) });
  expect(refusal.message).not.toContain('secret');
});

it('reads back any quoted table', async () => {
  const field = fc.string({ unit: fc.constantFrom(...'a,;" \r\n\té😀') });
  const property = fc.asyncProperty(fc.array(fc.record({ a: field, b: field })), async (rows) => {
    const lines = rows.map(({ a, b }) => [a, b].map((text) => `"${text.replaceAll('"', '""')}"`).join(','));
    expect(await parseCsv(['a,b', ...lines].join('\r\n'))).toEqual(rows);
  });
  await fc.assert(property, { seed: 3 });
});

it('agrees with csv-parse on any text, well formed or not', async () => {
  const unit = fc.constantFrom('a', ' ', ',', '"', '""', '\n', '\r', '\r\n', 'é,"x"\n');
  const property = fc.asyncProperty(fc.string({ unit, maxLength: 7 }), async (text) => {
    const theirs = async () => {
      const records = parse(text, { record_delimiter: ['\r\n', '\n', '\r'], relax_column_count: true, raw: true });
      const rows = records.filter(({ raw }) => /[^\s,]/.test(raw)).map(({ record }) => record);
      return rows.every((row) => row.length === 2) ? rows.map(([a, b]) => ({ a, b })) : 'refused';
    };
    const ours = await parseCsv(`a,b\n${text}`, {}, 'text/csv').catch(() => 'refused');
    expect(ours).toEqual(await theirs().catch(() => 'refused'));
  });
  await fc.assert(property, { seed: 3, numRuns: 1000 });
});

it('reads a large table in slices, letting other work run', async () => {
  let turns = 0;
  const ticker = setInterval(() => turns++, 1);
  const rows = await parseCsv(`a,b\n${'"é\n😀",12\n,\n'.repeat(50_000)}`);
  clearInterval(ticker);
  expect(rows).toEqual(Array(50_000).fill({ a: 'é\n😀', b: '12' }));
  expect(turns).toBeGreaterThan(0);
});
