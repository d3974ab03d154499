import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Mask } from './mask.ts';
import { maskFor } from './masked-run.ts';

test('a secret is hidden however it is written, and wherever it stands in what is encoded', () => {
  const encodings = [
    (text) => text,
    (text) => JSON.stringify(text),
    encodeURIComponent,
    (text) => new URLSearchParams({ a: text }).toString(),
    ...['base64', 'base64url', 'hex'].map((encoding) => (text) => Buffer.from(text).toString(encoding)),
  ];
  const secrets = fc.string({ minLength: 6, unit: 'grapheme' }).filter((secret) => !/^[\s\d.-]*$/.test(secret));
  fc.assert(
    fc.property(secrets, fc.string(), fc.string(), (secret, before, after) => {
      const mask = new Mask([secret]);
      for (const encode of encodings) expect(mask.text(encode(before + secret + after))).toContain('[masked]');
    }),
    { seed: 1 },
  );
});

test('a short secret is hidden only as a whole word, and in numbers and keys too', () => {
  const mask = new Mask(['4711', '']);
  expect(mask.json({ pin: 4711, 4711: 'pin=4711&id=147110', id: 147110 })).toEqual({
    pin: 9001,
    9001: 'pin=9001&id=147110',
    id: 147110,
  });
});

test('secrets that overlap are hidden together', () => {
  expect(new Mask(['abcdefgh', 'efghijkl', 'cdefgh']).text('<abcdefghijkl>')).toBe('<[masked]>');
});

test('a secret that is cut off at the end is hidden', () => {
  expect(new Mask(['correct-horse']).start('key: correct-h')).toBe('key: [masked]');
});

test('what looks like a credential in one message is hidden in all', () => {
  const mask = maskFor(
    [],
    [
      { headers: { authorization: `Basic ${btoa('ann:basic-pass')}`, cookie: 'lang=en; sid=cookie-value' } },
      { url: 'https://a.example/?api_key=query-key&pageToken=next-page', headers: { 'x-auth-token': 'header-token' } },
      { headers: { 'idempotency-key': 'order-key' }, body: '{"access_token": "body-token"}' },
    ],
  );
  expect(mask.text('basic-pass cookie-value query-key header-token body-token en next-page order-key')).toBe(
    '[masked] [masked] [masked] [masked] [masked] en next-page order-key',
  );
});

test('a password may be a JSON number, but a flag is not one', () => {
  const mask = maskFor(
    [],
    [{ headers: {}, body: '{"password": 4711, "sessionId": 900719925474, "changePassword": 1}' }],
  );
  expect(mask.json([4711, 'id 900719925474', 1])).toEqual([9001, 'id 900000000002', 1]);
});

test('each secret has one stand-in of its own form, however it is written', () => {
  const uuid = '123e4567-e89b-42d3-a456-426614174000';
  const mask = new Mask(['a b/c+d=', uuid, '9003']);
  expect(mask.text(`a b/c+d= ?x=a%20b%2Fc%2Bd%3D ${uuid} 9003`, mask.standIn)).toBe(
    'masked-1 ?x=masked-1 00000000-0000-4000-8000-000000000002 9004',
  );
});
