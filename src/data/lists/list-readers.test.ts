import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { TempSpace } from '../../base/temp-file.ts';
import { CsvReader } from '../csv/table.ts';
import { parseJson, stringifyJson } from '../json-text.ts';
import { NdjsonReader } from '../ndjson.ts';
import { JsonListReader } from './json-list.ts';
import { ListFile } from './list-file.ts';
import { partDecoder } from './part-decoder.ts';
import { TextFile } from './text-file.ts';

function readInParts(reader, text, size) {
  const items = [];
  for (let at = 0; at < text.length; at += size) items.push(...reader.read(text.slice(at, at + size)));
  return [...items, ...reader.end()];
}

function outcome(read) {
  try {
    return stringifyJson(read());
  } catch (error) {
    expect(error.name).toBe('DataError');
    return error.message;
  }
}

const size = fc.integer({ min: 1, max: 12 });
const tricky = fc.string({ unit: fc.constantFrom(...'a,[]{}"\\\r\n\t é😀') });
const values = fc.array(fc.oneof(tricky, fc.jsonValue({ maxDepth: 2 }), fc.dictionary(tricky, fc.array(tricky))));

it('reads a JSON list and NDJSON wherever they are cut', () => {
  const property = fc.property(values, size, fc.constantFrom(0, 1), (items, step, indent) => {
    const lines = items.map((item) => JSON.stringify(item)).join('\r\n');
    const expected = JSON.stringify(items);
    expect(outcome(() => readInParts(new JsonListReader({}), JSON.stringify(items, null, indent), step))).toBe(
      expected,
    );
    expect(outcome(() => readInParts(new NdjsonReader({}), lines, step))).toBe(expected);
  });
  fc.assert(property, { seed: 1, numRuns: 200 });
});

it('decodes UTF-8 wherever it is cut, as the standard decoder does', () => {
  const unit = fc.constantFrom('61', 'c3a9', 'efbbbf', 'f09f9880', 'e282ac', 'e9', 'eda080', 'f09f');
  const property = fc.property(fc.string({ unit, maxLength: 5 }), size, (hex, step) => {
    const bytes = Buffer.from(hex, 'hex');
    const decoder = partDecoder(bytes, undefined);
    const parts = [];
    for (let at = 0; at < bytes.length; at += step) parts.push(decoder.decode(bytes.subarray(at, at + step))?.());
    parts.push(decoder.decode()?.());
    const expected = new TextDecoder().decode(bytes);
    expect(parts.includes(undefined) ? 'refused' : parts.join('')).toBe(
      expected.includes('\ufffd') ? 'refused' : expected,
    );
  });
  fc.assert(property, { seed: 4, numRuns: 1000 });
});

it('finds the same fault in a JSON list as reading it whole does', () => {
  const rest = fc.string({ unit: fc.constantFrom(...'1,,[]]{}"\n ', '"a":', '9007199254740993') });
  const property = fc.property(rest, size, (text, step) => {
    expect(outcome(() => readInParts(new JsonListReader({}), `[${text}`, step))).toBe(
      outcome(() => parseJson(`[${text}`)),
    );
  });
  fc.assert(property, { seed: 2, numRuns: 2000 });
});

it('reads CSV wherever it is cut, and counts its lines', () => {
  // The reader looks at the opening of a file as a whole, so the rows that matter come after it.
  const opening = `a,b\r\n${'x'.repeat(70_000)},y\r\n`;
  const property = fc.property(fc.array(fc.record({ a: tricky, b: tricky })), size, (rows, step) => {
    const quoted = (text) => `"${text.replaceAll('"', '""')}"`;
    const text = rows.map(({ a, b }) => `${quoted(a)},${quoted(b)}\r\n,\r\n`).join('');
    const read = (more) => {
      const reader = new CsvReader();
      reader.read(opening);
      return readInParts(reader, text + more, step);
    };
    expect(read('')).toEqual(rows);
    const line = 2 + text.split(/\r\n?|\n/).length;
    expect(() => read('short\r\n')).toThrow(`on line ${line} of`);
    expect(() => read('1,"2"x\r\n')).toThrow(`on line ${line} of`);
  });
  fc.assert(property, { seed: 3 });
});

async function itemsOf(bytes, label) {
  const limits = { maxBytes: 2 ** 30, maxItemLength: 2 ** 20, nesting: 8 };
  const list = new ListFile(await TextFile.open(bytes, { ...limits, ...label }), limits);
  const items = [];
  for await (const part of list.parts()) items.push(...part.items);
  return items;
}

it('gives the rows of a gzip file or an error, wherever it is cut off or damaged', async () => {
  const packed = gzipSync('{"a":1}\n[2]\n');
  const read = (bytes) => itemsOf(bytes, { name: 'a.ndjson.gz' }).then(JSON.stringify, ({ name }) => name);
  expect(await read(packed)).toBe('[{"a":1},[2]]');
  for (let at = 1; at < packed.length; at++) {
    expect(await read(packed.subarray(0, at))).toBe('DataError');
    expect(['DataError', '[{"a":1},[2]]']).toContain(await read(packed.with(at, packed[at] ^ 4)));
  }
});

it('reads characters that span two pieces of a file on disk', async () => {
  const rows = Array.from({ length: 5000 }, (_, n) => `${'😀€'.repeat(30)}${n}`);
  const file = new TempSpace({ fileSize: 2 ** 30, tempSpace: 2 ** 30 }).createFile();
  await file.append(Buffer.from(JSON.stringify(rows)));
  expect(await itemsOf(await file.finish(), {}).finally(() => file.release())).toEqual(rows);
});

it.each(['text/plain', 'application/octet-stream', undefined])(
  'reads a .csv under %s by its name, but not a message in its place',
  async (contentType) => {
    const read = (text) => itemsOf(Buffer.from(text), { contentType, name: 'report.csv' });
    expect(await read('a,b\n1,2')).toEqual([{ a: '1', b: '2' }]);
    await expect(read('Report is not ready yet')).rejects.toThrow('it is a message');
  },
);

it.each([
  ['{"a":1,}', 'line 1, column 8: a comma comes before'],
  ['{\n "é": None}', 'line 2, column 7: the only words'],
  ['[1,\r\n NaN]', 'line 2, column 2: JSON has no NaN'],
  ['[-Infinity]', 'line 1, column 3: JSON has no NaN'],
  ["{'secret': 1}", 'line 1, column 2: JSON has double quotes'],
  ['["secret\n"]', 'line 1, column 9: a line break'],
  ['["C:\\secret"]', 'line 1, column 5: a backslash'],
  ['{} // secret', 'line 1, column 4: JSON has no comments'],
  ['[1, tru', 'ends before it is complete, at line 1, column 8'],
])('names the fault in %j', (text, cause) => {
  const message = outcome(() => parseJson(text));
  expect(message).toContain(cause);
  expect(message).not.toContain('secret');
});
