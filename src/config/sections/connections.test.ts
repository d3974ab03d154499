import { expect, test } from 'vitest';
import { makeCertificates } from '../../../test/support/certificates.ts';
import { validate } from '../../document/validate.ts';
import { connectionSection } from './connections.ts';

const { ca, client, server } = await makeCertificates();
const oauth2 = { type: 'oauth2', tokenUrl: 'https://login.example/token', clientId: 'id' };

test.each([
  [{ baseUrl: 'shop.example.com' }, 'must be an http or https URL'],
  [{ baseUrl: 'https://ann:hush@shop.example' }, 'credentials go under auth'],
  [{ baseUrl: 'https://shop.example/?key=hush' }, 'no query'],
  [{ baseUrl: '{instance_url}/data' }, 'only if auth is oauth2'],
  [{ auth: { type: 'bearer', token: 'hush\n' } }, 'no line break'],
  [{ auth: { type: 'bearer', token: '' } }, 'must not be empty'],
  [{ auth: { type: 'apiKey', value: 'hush' } }, 'either header or query'],
  [{ auth: { type: 'apiKey', header: 'a', query: 'b', value: 'hush' } }, 'either header or query'],
  [{ auth: { type: 'basic', username: 'a:b', password: 'hush' } }, 'colon'],
  [{ auth: oauth2 }, 'needs a clientSecret'],
  [{ auth: { ...oauth2, clientSecret: 's', scope: 'a', params: { scope: 'hush' } } }, 'differs from scope'],
  [{ auth: { ...oauth2, refreshToken: 'r', params: { refresh_token: 'hush' } } }, 'differs from refreshToken'],
  [{ auth: { ...oauth2, refreshToken: 'r', params: { client_id: 'hush' } } }, 'differs from clientId'],
  [
    { auth: { ...oauth2, clientSecret: 's', clientAuth: 'body', params: { client_secret: 'hush' } } },
    'differs from clientSecret',
  ],
  [{ headers: { 'X Key': 'hush' } }, 'not a valid header name'],
  [{ tls: { cert: client.cert } }, 'both cert and key'],
  [{ tls: { cert: client.cert, key: server.key } }, 'belong together'],
  [{ tls: { ca: client.key } }, 'must be a PEM certificate'],
  [{ tls: { ca: 'absent.pem' } }, 'readable file'],
  [{ tls: { cert: 'absent.pem', key: client.key } }, 'readable file'],
])('mistake %# is named once, and shows no secret', (settings, complaint) => {
  const { mistakes } = validate(connectionSection, { baseUrl: 'https://shop.example', ...settings });
  expect(mistakes.map((mistake) => mistake.message)).toEqual([expect.stringContaining(complaint)]);
  expect(mistakes[0].message).not.toMatch(/hush|BEGIN/);
});

test('a client certificate can stand for the client secret', () => {
  const settings = { baseUrl: '{instance_url}/data', auth: oauth2, tls: { ca, ...client }, breaker: {} };
  expect(connectionSection.parse(settings).breaker).toEqual({ failures: 5, openFor: 10_000 });
});
