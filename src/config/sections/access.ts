import { createSecureContext } from 'node:tls';
import { z } from 'zod';
import { rate } from '../../document/fields.ts';
import { pem } from '../fields.ts';

export const roles = ['caller', 'worker', 'viewer', 'editor', 'admin'] as const;
export type Role = (typeof roles)[number];

/** What a header can carry unchanged. */
export const KEY_PATTERN = /^[!-~](?:[ -~]*[!-~])?$/;
export const KEY_RULE = 'must be printable ASCII, not empty, and with no space or line break at either end';
export const KEY_PAIR_RULE = 'must be a certificate and its own private key, in PEM with no passphrase';

const RESTRICTS = { workflows: ['caller', 'editor', 'admin'], domains: ['worker', 'admin'], tenants: ['caller'] };

const key = z
  .strictObject({
    name: z.string().min(1).describe('Names the caller in traces, logs and `caller.name`.'),
    key: z.string().regex(KEY_PATTERN, KEY_RULE).describe('The secret itself.'),
    role: z.enum(roles).describe('What it may do.'),
    workflows: z.array(z.string()).optional().describe('The only workflows that it may execute; `*` matches any text.'),
    domains: z.array(z.string()).optional().describe('The only task domains that it may serve.'),
    tenants: z
      .array(z.string())
      .optional()
      .describe('The tenants that a `caller` may cause runs for; `*` matches any text. By default none.'),
    rateLimit: rate().optional().describe('Requests allowed, per instance.'),
  })
  .superRefine((entry, context) => {
    // Whoever wrote such a list expects it to restrict the key, and it would not.
    for (const field of ['workflows', 'domains', 'tenants'] as const) {
      if (entry[field] === undefined || RESTRICTS[field].includes(entry.role)) continue;
      const message = `does not restrict a ${entry.role}; it is for the roles ${RESTRICTS[field].join(', ')}`;
      context.addIssue({ code: 'custom', path: [field], message });
    }
  });

const keys = z.array(key).superRefine((list, context) => {
  for (const field of ['name', 'key'] as const) {
    const seen = new Set<string>();
    list.forEach((entry, index) => {
      const message = `is the same as the \`${field}\` of an earlier key`;
      if (seen.has(entry[field])) context.addIssue({ code: 'custom', path: [index, field], message });
      seen.add(entry[field]);
    });
  }
});

const issuer = z
  .string()
  .refine(isTrustworthyUrl, 'must be an https URL (http is allowed on loopback only)')
  .describe("The provider's issuer URL, under which its discovery document lies.");

const claimValues = (role: Role): z.ZodOptional<z.ZodArray<z.ZodString>> =>
  z.array(z.string().min(1)).optional().describe(`The values of the claim that give the role \`${role}\`.`);

const oidc = z
  .strictObject({
    issuer,
    audience: z.string().min(1).optional().describe("The `aud` that a caller's JWT must have. Turns JWTs on."),
    clientId: z.string().min(1).optional().describe("The UI's client at the provider. Turns single sign-on on."),
    clientSecret: z.string().min(1).optional().describe('Left out for a public client.'),
    scopes: z
      .array(z.string().regex(/^[!#-[\]-~]+$/, 'must be one scope, with no spaces'))
      .optional()
      .describe('What single sign-on asks for besides `openid`. By default `profile` and `email`.'),
    rolesClaim: z.string().min(1).default('roles').describe('The claim that lists roles; dots reach nested claims.'),
    roles: z
      .strictObject({
        caller: claimValues('caller'),
        worker: claimValues('worker'),
        viewer: claimValues('viewer'),
        editor: claimValues('editor'),
        admin: claimValues('admin'),
      })
      .optional()
      .describe(
        "Maps the claim's values to roles. A role that is left out is given to nobody, but `caller` to `caller`.",
      ),
  })
  .refine(
    ({ audience, clientId }) => audience !== undefined || clientId !== undefined,
    'needs `audience` (for JWTs), `clientId` (for single sign-on), or both',
  )
  .refine(({ scopes, clientId }) => scopes === undefined || clientId !== undefined, {
    path: ['scopes'],
    message: 'is for single sign-on, which needs `clientId`',
  });

const endUserIssuer = z.strictObject({
  issuer,
  audience: z.string().min(1).describe('The `aud` that a token must have.'),
  workflows: z.array(z.string()).min(1).describe('The workflows that its users may execute; `*` matches any text.'),
  rateLimit: rate().optional().describe('Requests allowed to each subject, per instance.'),
});

const issuers = z.array(endUserIssuer).superRefine((list, context) => {
  const names = list.map((entry) => `${issuerName(entry.issuer)} ${entry.audience}`);
  names.forEach((name, index) => {
    const message = 'has the `issuer` and `audience` of an earlier entry, so no token would reach it';
    if (names.indexOf(name) < index) context.addIssue({ code: 'custom', path: [index], message });
  });
});

export const authSection = z.strictObject({
  keys: keys.default([]).describe('API keys.'),
  oidc: oidc
    .optional()
    .describe('The OpenID Connect provider of your staff and services, for JWTs and single sign-on.'),
  issuers: issuers
    .default([])
    .describe('Providers of end users, whose tokens execute the listed workflows and no more.'),
});

export const tlsSection = z
  .strictObject({
    cert: pem().describe("The server's certificate, followed by any intermediate ones."),
    key: pem().describe('Its private key.'),
    clientCa: pem().optional().describe('Clients must show a certificate from this authority (mTLS).'),
  })
  .refine(isKeyPair, `\`cert\` and \`key\` ${KEY_PAIR_RULE}`);

const origin = z
  .string()
  .regex(
    /^(?:\*|[a-z][a-z\d+.-]*:\/\/(?:\*\.)?[^\s/?#*A-Z]+)$/,
    'must be an origin in lower case with no path, such as https://app.example.com or https://*.example.com, or *',
  );

export const corsSection = z.strictObject({
  origins: z.array(origin).describe('Origins whose pages may call; `*` stands for any subdomain, or alone for all.'),
});

export type KeyConfig = z.output<typeof key>;
export type OidcConfig = z.output<typeof oidc>;
export type IssuerConfig = z.output<typeof endUserIssuer>;
export type TlsConfig = z.output<typeof tlsSection>;

/** People write an issuer's URL with and without its last slash. */
export function issuerName(url: string): string {
  return url.replace(/\/$/, '');
}

function isTrustworthyUrl(text: string): boolean {
  const url = URL.parse(text);
  return (
    url?.protocol === 'https:' || (url?.protocol === 'http:' && /^(?:localhost|127\.[\d.]+|\[::1])$/.test(url.hostname))
  );
}

export function isKeyPair({ cert, key }: { cert: string; key: string }): boolean {
  try {
    createSecureContext({ cert, key });
    return true;
  } catch {
    return false;
  }
}
