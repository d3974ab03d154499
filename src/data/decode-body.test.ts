import { zipSync } from 'fflate';
import { describe, expect, it } from 'vitest';
import { decodeBody } from './decode-body.ts';
import { encodeBody } from './encode-body.ts';
import { stringifyJson } from './json-text.ts';
import { UnpacksTooLarge } from './unpacks-too-large.ts';

const limits = { nesting: 8, maxBytes: 10_000 };
const decode = async (body, contentType?, more = {}) =>
  decodeBody(Buffer.from(body), { ...limits, contentType, ...more });
const zip = (files, options = {}) =>
  Buffer.from(
    zipSync(Object.fromEntries(Object.entries(files).map(([name, text]) => [name, Buffer.from(text)])), options),
  );

it('reads JSON without a promise', () => {
  expect(decodeBody(Buffer.from('\ufeff[1]'), { ...limits, contentType: 'application/json' })).toEqual([1]);
});

it.each([
  ['', 'text/csv', null],
  ['<a>1</a>', 'application/atom+xml', { a: '1' }],
  ['\ufeffa,b\r\n1,2\r\n', 'text/csv', [{ a: '1', b: '2' }]],
  ['a\tb\n1\t2', 'text/tab-separated-values', [{ a: '1', b: '2' }]],
  ['{"a":1}\r\n\r\n[2]\n', 'application/x-ndjson', [{ a: 1 }, [2]]],
  ['a[b]=1', 'application/x-www-form-urlencoded', { a: { b: '1' } }],
  ['{"a":1}', 'text/plain', '{"a":1}'],
  [' {"a":1}', undefined, { a: 1 }],
  ['[1]', 'application/octet-stream', [1]],
  ['10.50', undefined, '10.50'],
])('reads %j as %s', async (body, contentType, value) => {
  expect(await decode(body, contentType)).toEqual(value);
});

it('lets a named format win, and keeps every digit in NDJSON', async () => {
  expect(stringifyJson(await decode('9007199254740993\n1', 'text/plain', { format: 'ndjson' }))).toBe(
    '[9007199254740993,1]',
  );
});

it.each([
  ['{"a":1}\n{"a":', 'application/x-ndjson', /ends before it is complete, at line 2, column 6/],
  ['{"a":', undefined, /no Content-Type names its format, and the JSON ends/],
  [[0x89, 0x50, 0x4e, 0x47], 'image/png', /not valid UTF-8/],
  ['<html>', 'application/zip', /not a ZIP archive/],
])('refuses %j as %s', async (body, contentType, cause) => {
  await expect(decode(body, contentType)).rejects.toThrow(cause);
});

describe('a ZIP archive', () => {
  const rows = [{ id: '1' }];

  it("is read by its file's extension, unless a format is named", async () => {
    expect(await decode(zip({ 'Export.CSV': 'id\n1\n' }), 'application/octet-stream')).toEqual(rows);
    expect(await decode(zip({ 'a.dat': 'id\n1\n' }), 'application/zip', { format: 'csv' })).toEqual(rows);
    expect(await decode(zip({ a: '[{"id":"1"}]' }, { level: 0 }), 'application/zip')).toEqual(rows);
  });

  it('may hold folders, and what macOS adds', async () => {
    expect(await decode(zip({ 'out/': '', 'out/a.csv': 'id\n1', '__MACOSX/out/._a.csv': 'x' }))).toEqual(rows);
  });

  it('is refused unless it holds exactly one sound file', async () => {
    const stored = zip({ 'a.csv': 'amount\n100\n' }, { level: 0 });
    const altered = Buffer.from(stored).fill('9', stored.indexOf('100'), stored.indexOf('100') + 1);
    await expect(decode(altered)).rejects.toThrow(/checksum/);
    await expect(decode(zip({ 'a.csv': '', 'b.csv': '' }))).rejects.toThrow(/more than one file/);
    await expect(decode(zip({}))).rejects.toThrow(/no file/);
    for (let length = 4; length < stored.length; length++) {
      await expect(decode(stored.subarray(0, length))).rejects.toThrow(/cut off/);
    }
  });

  it('is bounded, whatever size it declares', async () => {
    const archive = zip({ 'a.txt': 'x'.repeat(1e6) });
    await expect(decode(archive)).rejects.toThrow(UnpacksTooLarge);
    archive.writeUInt32LE(10, archive.indexOf('PK\x01\x02') + 24);
    await expect(decode(archive)).rejects.toThrow(/damaged/);
  });
});

it('writes only a scalar as text', () => {
  expect(encodeBody(5, 'text')).toEqual({ body: '5', contentType: 'text/plain; charset=utf-8' });
  expect(() => encodeBody({}, 'text')).toThrow(/an object/);
});
