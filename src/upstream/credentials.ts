import type { AuthSettings, ConnectionSettings } from '../config/sections/connections.ts';
import type { SentSecret } from './echoed-secret.ts';

/** What proves to a connection's own origin who is calling. It replaces a header or parameter of the same name. */
export interface Credential {
  readonly in: 'header' | 'query';
  /** Ready for the wire: a header's name is in lower case, and a parameter's name and value are percent-encoded. */
  readonly name: string;
  /** A header's name as it is configured. */
  readonly spelling?: string;
  readonly value: string;
}

const CREDENTIAL_NAME = new RegExp(
  [
    'authorization|cookie|secret|passw|signature|credential|session|jwt',
    '(?:api|access|auth|private|security|subscription|bridge|refresh|csrf|xsrf|client|app)[-_]?(?:key|token)',
    '(?:^|[^a-z])(?:auth|sig)$',
    '^token$',
    '^x-(?!idempotency)(?:.*-)?(?:key|token)$',
  ].join('|'),
  'i',
);

/** Narrower than CREDENTIAL_NAME, which also fits names such as X-Project-Key, whose value is ordinary data. */
const SURE_CREDENTIAL_NAME = /authorization|secret|passw|api[-_]?key|subscription[-_]?key|token$/i;

/** A connection's header may hold a key under any name, so each long value counts as one unless it is a standard header. */
const STANDARD_HEADER = /^(?:accept.*|content-.*|user-agent|host)$/i;
const LONG_VALUE = 12;

/** Whether a header or parameter with this name usually holds a credential. */
export function isCredentialName(name: string): boolean {
  return CREDENTIAL_NAME.test(name);
}

export function bearer(token: string): Credential {
  return { in: 'header', name: 'authorization', spelling: 'Authorization', value: `Bearer ${token}` };
}

export function basicLogin(username: string, password: string): string {
  return Buffer.from(`${username}:${password}`).toString('base64');
}

/** Undefined where there is none, or where it comes from a token request. */
export function fixedCredential(auth: AuthSettings | undefined): Credential | undefined {
  switch (auth?.type) {
    case 'basic':
      return {
        in: 'header',
        name: 'authorization',
        spelling: 'Authorization',
        value: `Basic ${basicLogin(auth.username, auth.password)}`,
      };
    case 'bearer':
      return bearer(auth.token);
    case 'apiKey':
      return auth.query === undefined
        ? { in: 'header', name: String(auth.header).toLowerCase(), spelling: auth.header, value: auth.value }
        : { in: 'query', name: encodeURIComponent(auth.query), value: encodeURIComponent(auth.value) };
    default:
      return undefined;
  }
}

/** The credential replaces any other value of its parameter. The rest of the path stays byte for byte. */
export function withQueryCredential(path: string, { name, value }: Credential): string {
  const pair = `${name}=${value}`;
  const queryStart = path.indexOf('?') + 1;
  if (queryStart === 0) return `${path}?${pair}`;
  const pairs = path.slice(queryStart).split('&');
  const kept = pairs.filter((other) => other === pair || !other.startsWith(`${name}=`));
  if (!kept.includes(pair)) kept.push(pair);
  return path.slice(0, queryStart) + kept.join('&');
}

/** Every secret in a connection's settings, also in the forms in which it is sent. */
export function configuredSecrets({ auth, headers, tls }: ConnectionSettings): string[] {
  const inHeaders = Object.entries(headers)
    .filter(([name, value]) => isCredentialName(name) || (value.length >= LONG_VALUE && !STANDARD_HEADER.test(name)))
    .map(([, value]) => value);
  return [...inHeaders, tls?.key, ...authSecrets(auth)].filter((secret) => secret !== undefined);
}

function authSecrets(auth: AuthSettings | undefined): (string | undefined)[] {
  switch (auth?.type) {
    case 'basic':
      // With no password, the user name is an API key.
      return [auth.password || auth.username, basicLogin(auth.username, auth.password)];
    case 'bearer':
      return [auth.token];
    case 'apiKey':
      return [auth.value];
    case 'oauth2':
      return [
        auth.clientSecret,
        auth.refreshToken,
        ...Object.entries(auth.params ?? {})
          .filter(([name]) => isCredentialName(name) || /(?:assertion|token)$/.test(name))
          .map(([, value]) => value),
      ];
    default:
      return [];
  }
}

/** The secrets that go to the connection's origin with each request, other than an OAuth token. */
export function sentSecrets({ auth, headers }: ConnectionSettings): SentSecret[] {
  const inHeaders = Object.entries(headers)
    .filter(([name]) => isCredentialName(name))
    .flatMap(([name, value]): SentSecret[] => {
      const isGuess = !SURE_CREDENTIAL_NAME.test(name);
      if (!/cookie/i.test(name)) return [{ ...secretInHeader(value), isGuess }];
      return value.split(';').map((cookie) => ({ value: cookie.slice(cookie.indexOf('=') + 1).trim(), isGuess }));
    });
  return [...inHeaders, ...sentAuthSecrets(auth)].filter(({ value }) => value !== '');
}

/** In `Bearer abc`, the secret is `abc`. */
export function secretInHeader(text: string): SentSecret {
  const [, scheme, value] = /^([a-z][\w-]*) (\S+)$/i.exec(text) ?? [];
  return value === undefined ? { value: text } : { value, scheme };
}

function sentAuthSecrets(auth: AuthSettings | undefined): SentSecret[] {
  switch (auth?.type) {
    case 'basic':
      return [
        { value: basicLogin(auth.username, auth.password), scheme: 'Basic' },
        // With no password, the user name is probably an API key.
        auth.password ? { value: auth.password } : { value: auth.username, isGuess: true },
      ];
    case 'bearer':
      return [{ value: auth.token, scheme: 'Bearer' }];
    case 'apiKey':
      return [auth.query === undefined ? secretInHeader(auth.value) : { value: auth.value, parameter: auth.query }];
    default:
      return [];
  }
}
