import { X509Certificate } from 'node:crypto';
import { createSecureContext } from 'node:tls';
import { z } from 'zod';
import { count, rate, timeLimit } from '../../document/fields.ts';
import { path, pem } from '../fields.ts';
import { checkForwarding, forwardHeaders } from './forward-headers.ts';
import { grpcFaults, isGrpcUrl } from './grpc-connections.ts';

/** The start of a `baseUrl` that a field of the token reply fills. */
export const TOKEN_FIELD = /^\{([\w-]+)\}(?=\/|$)/;

function isHttpUrl(text: string): boolean {
  const url = URL.parse(text);
  return url !== null && /^https?:\/\/[^\s#{}]+$/i.test(text) && url.username === '' && url.password === '';
}

function succeeds(attempt: () => unknown): boolean {
  try {
    attempt();
    return true;
  } catch {
    return false;
  }
}

const headerName = z.string().refine((name) => /^[\w!#$%&'*+.^`|~-]+$/.test(name), 'is not a valid header name');
const headerValue = z
  .string()
  .refine((value) => !/[^\t -~]/.test(value), 'must hold only printable ASCII characters, and no line break');
const headerSecret = headerValue.min(1);

const basic = z.strictObject({
  type: z.literal('basic').describe('HTTP Basic authentication.'),
  username: z
    .string()
    .refine((name) => !name.includes(':'), 'must not hold a colon')
    .describe('The user name.'),
  password: z.string().describe('The password, which may be empty.'),
});

const bearer = z.strictObject({
  type: z.literal('bearer').describe('A fixed token, sent as `Authorization: Bearer`.'),
  token: headerSecret.describe('The token.'),
});

const apiKey = z
  .strictObject({
    type: z.literal('apiKey').describe('A fixed key, in a header or in the query.'),
    header: headerName.optional().describe('The header that carries the key.'),
    query: z.string().min(1).optional().describe('The query parameter that carries the key.'),
    value: headerSecret.describe('The key.'),
  })
  .refine(({ header, query }) => (header === undefined) !== (query === undefined), 'needs either header or query');

const oauth2 = z
  .strictObject({
    type: z.literal('oauth2').describe('OAuth 2: client credentials, or the refresh grant if `refreshToken` is given.'),
    tokenUrl: z
      .string()
      .refine(isHttpUrl, 'must be an http or https URL, with no user name or password')
      .describe('The token endpoint.'),
    clientId: z.string().min(1).describe("The client's id."),
    clientSecret: z.string().min(1).optional().describe("The client's secret, if it has one."),
    clientAuth: z
      .enum(['header', 'body'])
      .default('header')
      .describe('Where the id and secret go: in a Basic `Authorization` header, or in the form body.'),
    refreshToken: z.string().min(1).optional().describe('The first refresh token. Those that replace it are stored.'),
    scope: z
      .union([z.string(), z.array(z.string())])
      .optional()
      .describe('The scopes to ask for.'),
    params: z
      .record(z.string(), z.string())
      .optional()
      .describe('Further form fields, such as `audience`. A `grant_type` here replaces the usual one.'),
  })
  .superRefine((auth, context) => {
    const isInBody = auth.clientSecret === undefined || auth.clientAuth === 'body';
    const ownFields = [
      ['scope', 'scope', auth.scope === undefined ? undefined : [auth.scope].flat().join(' ')],
      ['refresh_token', 'refreshToken', auth.refreshToken],
      ['client_id', 'clientId', isInBody ? auth.clientId : undefined],
      ['client_secret', 'clientSecret', isInBody ? auth.clientSecret : undefined],
    ] as const;
    for (const [field, setting, sent] of ownFields) {
      const given = auth.params?.[field];
      if (given === undefined || sent === undefined || given === sent) continue;
      context.addIssue({
        code: 'custom',
        path: ['params', field],
        message: `differs from ${setting}, which sets the same field`,
      });
    }
  });

const tls = z
  .strictObject({
    ca: pem()
      .refine((text) => succeeds(() => new X509Certificate(text)), 'must be a PEM certificate')
      .optional()
      .describe("The authorities to trust for the connection's origin, instead of the public ones."),
    cert: pem().optional().describe('A client certificate, followed by any intermediate ones.'),
    key: pem().optional().describe("The client certificate's private key, not encrypted."),
  })
  .refine(({ cert, key }) => (cert === undefined) === (key === undefined), {
    error: 'needs both cert and key, or neither',
    abort: true,
  })
  .refine(
    ({ cert, key }) => succeeds(() => createSecureContext({ cert, key })),
    'needs a cert and an unencrypted key that belong together',
  );

const breaker = z.strictObject({
  failures: count().default(5).describe('Network errors, timeouts and unaccepted 5xx replies in a row that open it.'),
  openFor: timeLimit().prefault('10s').describe('How long calls are refused before one is tried.'),
});

const connectionFields = {
  baseUrl: z
    .string()
    .refine(
      (text) => isGrpcUrl(text) || (isHttpUrl(text.replace(TOKEN_FIELD, 'https://host')) && !text.includes('?')),
      'must be an http or https URL with no query, user name or password; credentials go under auth. For gRPC, it is grpc://HOST:PORT or grpcs://HOST:PORT',
    )
    .describe(
      "What a step's `url` is appended to. It may begin with a field of the token reply: `{instance_url}`. For gRPC, `grpc://HOST:PORT`, or `grpcs://` with TLS.",
    ),
  auth: z
    .discriminatedUnion('type', [basic, bearer, apiKey, oauth2])
    .optional()
    .describe("Credentials, sent only to the connection's own origin."),
  headers: z
    .record(headerName, headerValue)
    .default({})
    .describe("Sent with each request to the connection's own origin, unless the step sets the same header."),
  tls: tls.optional().describe('A private authority and a client certificate, each as PEM text or a file path.'),
  rateLimit: rate().optional().describe('Calls allowed, per instance. Others wait their turn, up to their deadline.'),
  breaker: breaker.optional().describe('Refuses calls for a while once the upstream keeps failing.'),
};

function checkAuth(
  { baseUrl = '', auth, tls }: Partial<Pick<ConnectionSettings, 'baseUrl' | 'auth' | 'tls'>>,
  context: z.RefinementCtx,
): void {
  const refuse = (field: string, message: string): void => context.addIssue({ code: 'custom', path: [field], message });
  if (auth?.type !== 'oauth2') {
    if (TOKEN_FIELD.test(baseUrl))
      refuse('baseUrl', 'can begin with a field of the token reply only if auth is oauth2');
  } else if (!(auth.clientSecret ?? auth.refreshToken ?? tls?.cert ?? auth.params?.grant_type)) {
    refuse('auth', 'needs a clientSecret, a refreshToken, a client certificate or a grant_type under params');
  }
}

export const tenantConnectionSection = z.strictObject(connectionFields).superRefine(checkAuth);

export const connectionSection = z
  .strictObject({
    ...connectionFields,
    baseUrl: connectionFields.baseUrl
      .optional()
      .describe(`${connectionFields.baseUrl.description} Required unless \`perTenant\`.`),
    forwardHeaders: forwardHeaders
      .optional()
      .describe("Headers of the caller's request that steps send on to the connection's own origin."),
    openapi: path().optional().describe('Its OpenAPI 3.0 or 3.1 document, in JSON or YAML, to check steps against.'),
    proto: z
      .union([path(), z.array(path()).min(1)], 'must be the path of a .proto file, or a list of them')
      .optional()
      .describe('For gRPC: the .proto file that defines its services, or a list of such files.'),
    perTenant: z
      .boolean()
      .optional()
      .describe(
        'Each tenant gives its own `baseUrl`, `auth`, `headers` and `tls`, and has its own rate limit and breaker.',
      ),
  })
  .superRefine((connection, context) => {
    const { perTenant, baseUrl, auth, tls, headers } = connection;
    checkForwarding(connection, context);
    for (const [field, message] of grpcFaults(connection, connection.proto !== undefined))
      context.addIssue({ code: 'custom', path: [field], message });
    if (!perTenant) {
      if (baseUrl !== undefined) return checkAuth(connection, context);
      return context.addIssue({ code: 'invalid_type', expected: 'string', input: undefined, path: ['baseUrl'] });
    }
    const given = { baseUrl, auth, tls, headers: Object.keys(headers)[0] };
    for (const [field, setting] of Object.entries(given)) {
      const message = 'comes from each tenant alone, since the connection is perTenant';
      if (setting !== undefined) context.addIssue({ code: 'custom', path: [field], message });
    }
  });

export type ConfiguredConnection = z.output<typeof connectionSection>;
export type ConnectionSettings = z.output<z.ZodObject<typeof connectionFields>>;
export type AuthSettings = NonNullable<ConnectionSettings['auth']>;
export type OAuth2Settings = z.output<typeof oauth2>;
export type TlsSettings = z.output<typeof tls>;
export type BreakerSettings = z.output<typeof breaker>;
