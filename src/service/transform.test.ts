import { expect, it } from 'vitest';
import { anonymous, host } from '../access/caller.ts';
import { decodeBody } from '../data/decode-body.ts';
import { limitsSchema } from '../engine/limits.ts';
import { transformDocument } from './transform.ts';

async function convert(document, source, more = {}, caller = host) {
  const request = { payload: Buffer.from(document), source, ...more };
  const { payload, contentType } = await transformDocument(caller, request, limitsSchema.parse({}));
  return [contentType, Buffer.from(payload).toString()];
}

it('converts to the other format, unless one is named', async () => {
  expect(await convert('<r><i>1</i></r>', 'text/xml', { lists: ['i'] })).toEqual([
    'application/json',
    '{"r":{"i":["1"]}}',
  ]);
  expect(await convert('{"p":10.50}', 'JSON')).toEqual(['application/xml', expect.stringMatching(/<p>10\.50<\/p>$/)]);
  expect(await convert('{ "p": 10.50 }', 'json', { target: 'json' })).toEqual(['application/json', '{"p":10.50}']);
});

it.each([
  ['<r>\n<a></r>', 'xml', {}, 400, /line 2/],
  ['{"a":"\\u0000"}', 'json', {}, 400, /U\+0000/],
  ['', 'json', {}, 400, /empty/],
  ['a,b', 'text/csv', {}, 415, /source .* json .* xml/],
  ['{}', undefined, {}, 415, /missing/],
  ['{}', 'json', { target: 'yaml' }, 415, /target .* json .* xml/],
])('refuses %j from %s', async (document, source, more, status, cause) => {
  await expect(convert(document, source, more)).rejects.toMatchObject({
    status,
    message: expect.stringMatching(cause),
  });
});

it('needs a role that may execute', async () => {
  await expect(convert('{}', 'json', {}, anonymous)).rejects.toMatchObject({ status: 401 });
  await expect(convert('{}', 'json', {}, { ...host, roles: ['viewer'] })).rejects.toMatchObject({ status: 403 });
});

it('converts large documents on a thread, with the same results and refusals', async () => {
  const value = { r: { i: Array.from({ length: 20_000 }, (_, n) => ({ '@n': `${n}`, '#text': 'é<' })) } };
  const [, xml] = await convert(JSON.stringify(value), 'json');
  expect((await convert(xml, 'xml'))[1]).toBe(JSON.stringify(value));
  expect(await decodeBody(Buffer.from(xml), { format: 'xml', nesting: 8, maxBytes: 0 })).toEqual(value);
  await expect(convert(`\n${xml.slice(38, -1)}`, 'xml')).rejects.toThrow(/line 2/);
});
