import { hash } from 'node:crypto';
import { exportJWK, generateKeyPair, SignJWT } from 'jose';
import { expect, test } from 'vitest';
import { silentLog } from '../base/log.ts';
import { authSection } from '../config/sections/access.ts';
import { AccessService } from './access.ts';
import { anonymous, permit } from './caller.ts';
import { SubjectRates } from './subject-rates.ts';

const { privateKey, publicKey } = await generateKeyPair('RS256');
const keys = [await exportJWK(publicKey)];
const STAFF = 'https://staff.example';
const OTHER = 'https://other.example';

/** Every provider is canned. `issuerAt` gives the `issuer` of the discovery document under a URL. */
function open(auth, stored = new Map(), issuerAt = (url) => url) {
  const state = { get: async (key) => stored.get(key), set: async (key, value) => void stored.set(key, value) };
  async function send({ origin, path }) {
    const issuer = issuerAt(origin + path.replace('/.well-known/openid-configuration', ''));
    const body = Buffer.from(JSON.stringify(path === '/keys' ? { keys } : { issuer, jwks_uri: `${origin}/keys` }));
    return { status: 200, headers: { 'content-type': 'application/json' }, body };
  }
  return new AccessService({ config: { auth: authSection.parse(auth) }, state, upstream: { send }, log: silentLog });
}

async function idOf(access, iss) {
  const jwt = new SignJWT({ iss, aud: 'api', sub: 'ada', roles: ['caller'] }).setExpirationTime('10m');
  const authorization = `Bearer ${await jwt.setProtectedHeader({ alg: 'RS256' }).sign(privateKey)}`;
  return access.withCaller({ authorization }, 'a', (caller) => {
    permit(caller, 'execute');
    return caller.id;
  });
}

test("the ids under which version 0.1 stored runs stay with that version's issuer", async () => {
  const stored = new Map();
  expect(await idOf(open({ oidc: { issuer: STAFF, audience: 'api' } }, stored), STAFF)).toBe('oidc:ada');
  const issuers = [{ issuer: STAFF, audience: 'api', workflows: ['*'] }];
  const later = open({ oidc: { issuer: OTHER, audience: 'api' }, issuers }, stored);
  expect(await idOf(later, STAFF)).toBe('oidc:ada');
  expect(await idOf(later, OTHER)).toBe('jwt:["https://other.example","ada"]');
});

test('a session that version 0.1 stored has the roles that the mapping gives today', async () => {
  const caller = { id: 'oidc:ada', name: 'ada', claims: { sub: 'ada', roles: ['admin'] }, roles: ['admin'] };
  const session = JSON.stringify({ version: 1, issuer: STAFF, caller });
  const stored = new Map([[`session:${hash('sha256', 'cookie', 'base64url')}`, session]]);
  const under = (oidc) => open({ oidc: { issuer: STAFF, clientId: 'ui', ...oidc } }, stored).sessionCaller('cookie');
  expect(await under({})).toBe(anonymous);
  expect(await under({ roles: { viewer: ['admin'] } })).toMatchObject({ id: 'oidc:ada', roles: ['viewer'] });
  expect(await under({ roles: { viewer: ['admin'] }, clientId: undefined, audience: 'api' })).toBe(anonymous);
});

test("Entra's version 1 tokens are those of the configured tenant, and of no other", async () => {
  const [tenant, another] = ['aaaabbbb-0000-cccc-1111-dddd2222eeee', 'bbbbcccc-1111-dddd-2222-eeee3333ffff'];
  const issuer = `https://login.microsoftonline.com/${tenant}/v2.0`;
  const issuerAt = (url) => (url === issuer ? url : `https://sts.windows.net${new URL(url).pathname}/`);
  const access = open({ oidc: { issuer, audience: 'api' } }, new Map(), issuerAt);
  expect(await idOf(access, `https://sts.windows.net/${tenant}/`)).toBe(await idOf(access, issuer));
  await expect(idOf(access, `https://sts.windows.net/${another}/`)).rejects.toThrow('not from auth.oidc.issuer');
});

test('among many subjects, a quiet one is forgotten and a busy one stays limited', () => {
  const rates = new SubjectRates({ count: 1, perMs: 3_600_000 }, 10_000);
  rates.charge('quiet');
  rates.charge('busy');
  for (let subject = 0; subject < 100; subject++) {
    rates.charge(String(subject));
    expect(() => rates.charge('busy')).toThrow('rateLimit');
  }
  expect(() => rates.charge('quiet')).not.toThrow();
});

test('a setting that would have no effect is refused', () => {
  const entry = { issuer: STAFF, audience: 'api', workflows: ['*'] };
  expect(() => open({ issuers: [entry, { ...entry, issuer: `${STAFF}/` }] })).toThrow('earlier entry');
  expect(() => open({ oidc: { issuer: STAFF, audience: 'api', scopes: ['groups'] } })).toThrow('needs `clientId`');
  expect(() => open({ oidc: { issuer: STAFF, audience: 'api', roles: { admins: ['x'] } } })).toThrow('admins');
});
