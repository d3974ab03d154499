import fc from 'fast-check';
import { expect, test } from 'vitest';
import { unwrapMtom } from '../mtom.ts';
import { bufferOf } from './bytes.ts';
import { attachmentNamed, nameInPath, parseDisposition } from './disposition.ts';
import { FileValue } from './file-value.ts';
import { MultipartForm } from './multipart-read.ts';
import { writeMultipart } from './multipart-write.ts';

const SEEDED = { seed: 18, numRuns: 200 };
const awkward = fc.string({ unit: fc.constantFrom('a', 'ü', '語', '😀', ' ', '"', ';', '=', '\r', '\n', '-', "'") });
const names = awkward.map((name) => `n${name}`);
const read = (text, type = 'multipart/form-data; boundary=b') =>
  new MultipartForm(Buffer.from(text, 'latin1'), type).read(16);
const part = (head, content = '') => `--b\r\nContent-Disposition: form-data; ${head}\r\n\r\n${content}\r\n`;

test("what is written is read back the same, by our reader and by Node's", () =>
  fc.assert(
    fc.asyncProperty(names, awkward, fc.uint8Array(), async (name, text, bytes) => {
      const { body, contentType } = writeMultipart({ text, [name]: new FileValue(bytes, name, 'a/b') }, undefined);
      const ours = new MultipartForm(bufferOf(body), contentType).read(16);
      const theirs = await new Response(bufferOf(body), { headers: { 'content-type': contentType } }).formData();
      expect([ours.text, ours[name].name, [...ours[name].bytes]]).toEqual([text, name, [...bytes]]);
      const file = theirs.get(name);
      expect([file.name, [...new Uint8Array(await file.arrayBuffer())]]).toEqual([name, [...bytes]]);
    }),
    SEEDED,
  ));

test('a body that is cut off anywhere is an error', () => {
  const whole = `${part('name="a"', '1')}${part('name="f"; filename="x"', 'abc')}--b--`;
  expect(read(whole)).toMatchObject({ a: '1', f: { size: 3 } });
  for (let end = 0; end < whole.length; end++) expect(() => read(whole.slice(0, end))).toThrow(/cut off/);
});

test('an MTOM attachment keeps its bytes, however much they look like a boundary', () => {
  const content = fc.string({ unit: fc.constantFrom('\r\n', '\n', '--', '--bb', '\xff', '$&') });
  const property = fc.property(content, (bytes) => {
    const root = '--b\r\n\r\n<a><x:Include xmlns:x="u" href="cid:f%40h"/></a>\r\n';
    const message = Buffer.from(`${root}--b\r\nContent-ID: <f@h>\r\n\r\n${bytes}\r\n--b--`, 'latin1');
    expect(unwrapMtom(message, 'multipart/related; boundary=b')).toBe(`<a>${btoa(bytes)}</a>`);
  });
  fc.assert(property, SEEDED);
});

test('names repeat and nest as in a form, and a part is read by its own type', () => {
  const parts = [
    part('name="tag"', 'x'),
    part('name=tag', '--bb'),
    part('name="to[city]"\r\nContent-Type: text/plain; charset=iso-8859-1', 'K\xf6ln'),
    part('name="meta"\r\ncontent-type: application/json', '{"n":1}'),
    part('name="unchosen"; filename=""\r\nContent-Type: application/octet-stream'),
  ].join('');
  const fields = { tag: ['x', '--bb'], to: { city: 'Köln' }, meta: { n: 1 } };
  expect(read(`preamble\r\n${parts}--b--\r\nepilogue`)).toEqual(fields);
  expect(read(`${parts}--b--`.replaceAll('\r\n', '\n'))).toEqual(fields);
});

test.each([
  [`${part('name="a"').repeat(1001)}--b--`, /more than 1000 parts/],
  [`${part('name="a"').slice(2)}${part('name="b"')}--b--`, /first part .* no boundary/],
  [`${part('filename="a"')}--b--`, /part 1 .* no name/],
  [`${part('name="a"', '\xff')}--b--`, /in part 1, .* not valid UTF-8/],
  [`${part(`name="${'a'.repeat(20_000)}"`)}--b--`, /headers of part 1/],
])('a bad body names its fault: %#', (body, fault) => {
  expect(() => read(body)).toThrow(fault);
});

test.each([
  ['attachment; filename="../../etc/passwd"', 'passwd'],
  ['form-data; name="f"; filename="C:\\Users\\me\\a.pdf"', 'a.pdf'],
  ['attachment; filename="a \\"b\\"; c.pdf"; size=3', 'a "b"; c.pdf'],
  ["attachment; filename=x; filename*=UTF-8''%E2%82%AC.pdf", '€.pdf'],
  ['attachment; filename="M\xe4rz.pdf"', 'März.pdf'],
  ['attachment; filename=".."', ''],
])('the name in %s', (header, name) => {
  expect(parseDisposition(header).filename).toBe(name);
});

test('any name makes a header in ASCII that gives the name back', () =>
  fc.assert(
    fc.property(names, (name) => {
      expect(attachmentNamed(name)).toMatch(/^[ -~]+$/);
      expect(parseDisposition(attachmentNamed(name)).filename).toBe(name);
    }),
    SEEDED,
  ));

test('a URL gives a name only if it ends in one', () => {
  const paths = ['/a/M%C3%A4rz.pdf?x=1/y.z', '/hooks/T0KEN', '/a/..%2F..%2Fb.txt'];
  expect(paths.map(nameInPath)).toEqual(['März.pdf', undefined, 'b.txt']);
});
