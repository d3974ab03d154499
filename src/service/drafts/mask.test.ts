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
  const secrets = fc.string({ minLength: 6, unit: 'grapheme' }).filter((secret) => secret.trim() !== '');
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
    pin: '[masked]',
    '[masked]': 'pin=[masked]&id=147110',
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
  expect(mask.json([4711, 'id 900719925474', 1])).toEqual(['[masked]', 'id [masked]', 1]);
});
