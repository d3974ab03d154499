import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseJson, stringifyJson } from '../data/json-text.ts';
import { decodeInput, encodeInput } from './run-input.ts';
import { decodeResult, encodeResult, shownReply } from './run-result.ts';

test('a request comes back byte for byte', () => {
  const text = fc.string({ unit: 'binary' });
  const fields = fc.dictionary(fc.oneof(text, fc.constant('__proto__')), text);
  const requests = fc.record({ method: text, path: text, query: text, params: fields, headers: fields });
  fc.assert(
    fc.property(requests, fc.uint8Array(), (sent, bytes) => {
      const request = { ...sent, body: Buffer.from(bytes).subarray(1) };
      const caller = { id: 'key:web', name: 'web', claims: {} };
      expect(decodeInput(encodeInput({ request, caller }))).toEqual({ request, caller, format: 2 });
    }),
    { seed: 6 },
  );
});

test("a caller's claims keep their digits, and its roles are not stored", () => {
  const caller = { id: 'sub:1', name: 'ann', claims: parseJson('{"n":9007199254740993}'), roles: ['admin'] };
  const job = decodeInput(encodeInput({ request: { body: Buffer.alloc(0) }, caller }));
  expect(stringifyJson(job.caller)).toBe('{"id":"sub:1","name":"ann","claims":{"n":9007199254740993}}');
});

test.each([
  ['application/json', '{"id":9007199254740993,"sum":10.50}', '"body":{"id":9007199254740993,"sum":10.50}'],
  ['application/problem+json', Buffer.from('\ufeff[1]'), '"body":[1]'],
  ['application/json', '{"cut', '"body":"{\\"cut"'],
  ['text/plain', '12', '"body":"12"'],
  ['text/plain; charset=iso-8859-1', Buffer.from([0xe9]), '"body":"é"'],
  ['image/png', Buffer.from([0x89, 0x50]), '"body":"iVA=","encoding":"base64"'],
  [undefined, '', '"body":null'],
])('a reply of type %s is shown as it was meant (%#)', (type, body, shown) => {
  const sent = { status: 200, headers: { 'content-type': type }, body };
  const reply = shownReply(decodeResult(encodeResult({ steps: [], sent })));
  expect(stringifyJson(reply)).toBe(`{"status":200,${shown}}`);
});
