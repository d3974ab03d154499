import { expect, test } from 'vitest';
import { credentialsIn } from './seen-credentials.ts';

const found = (body) => [...new Set(credentialsIn({ headers: {}, body }))];

test.each([
  ['{"password": "pw"}', ['pw']],
  ['{"newPassword":"a\\"b\\u00e9"}', ['a\\"b\\u00e9', 'a"bé']],
  ['{"db_password":"cut\\x"}', ['cut\\x']],
  ['{"token":"t0123456789","sessionId":"s0123456789"}', ['t0123456789', 's0123456789']],
  ['{"pass":"p1","db_pwd":"p2","userPass":"p3"}', ['p1', 'p2', 'p3']],
  ['{"maps":"AIza0123456789abcdef"}', ['AIza0123456789abcdef']],
  ['{"authorization":"Bearer b0123456789"}', ['b0123456789']],
  ['--b\r\nContent-Disposition: form-data; name="password"\r\n\r\np w\r\n--b--', ['p w']],
  ['user=ada&password=p%40ss+word', ['p%40ss+word', 'p@ss word']],
  ['<wsse:Password Type="#PasswordText">a&amp;b</wsse:Password>', ['a&amp;b', 'a&b']],
  ['<r><sessionId><![CDATA[s0123456789]]></sessionId></r>', ['s0123456789']],
])('finds the credential in %s, as written and as read', (body, values) => {
  expect(found(body)).toEqual(values);
});

test('leaves ordinary data alone', () => {
  expect(
    found('{"token":"ETH","nextPageToken":"p0123456789","bypass":"cache","pass":"true","passwordHint":"my first cat"}'),
  ).toEqual([]);
  expect(found('{"authorization":"auth_0123456789","error":"Bearer authentication failed"}')).toEqual([]);
});
