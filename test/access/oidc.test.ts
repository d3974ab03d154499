import { generateKeyPair } from 'jose';
import { describe, expect, test } from 'vitest';
import { silentLog } from '../../src/base/log.ts';
import { send } from '../support/http-client.ts';
import { mockUpstream } from '../support/mock-upstream.ts';
import { startBridge } from '../support/server.ts';
import { AUDIENCE, CLIENT, FORM, ROLES, startProvider } from './provider.ts';

const value = { caller: '${caller}', authorization: '${request.headers.authorization}' };
const steps = [{ id: 'say', type: 'transform', value }];

async function start({ isUp = true, env, log, likeKeycloak, ...oidc } = {}) {
  const provider = await startProvider({ likeKeycloak });
  const config = { auth: { oidc: { issuer: provider.issuer, audience: AUDIENCE, ...CLIENT, roles: ROLES, ...oidc } } };
  const bridge = await startBridge({ config, env, log });
  if (isUp) provider.open(bridge.url);
  await bridge.put('w', { steps });
  await bridge.put('open', { access: 'anonymous', steps });
  const execute = (token, name = 'w') =>
    bridge.execute(name, {}, { key: null, headers: { authorization: `Bearer ${token}` } });
  return { provider, bridge, execute };
}

test('the provider is reached through the proxy', async () => {
  const proxy = await mockUpstream({ '*': {} });
  const { provider, execute } = await start({ env: { HTTP_PROXY: proxy.url } });
  expect((await execute(await provider.sign({}))).status).toBe(503);
  expect(proxy.calls.map(({ url }) => url)).toEqual([`${provider.issuer}/.well-known/openid-configuration`]);
});

describe('a JWT', () => {
  test('gives the workflow its claims, and can be forwarded', async () => {
    const { provider, bridge, execute } = await start();
    const token = await provider.grantToken();
    const authorization = `Bearer ${token}`;
    expect((await execute(token)).json).toMatchObject({
      caller: { name: 'ui', claims: { tenant: 'north' } },
      authorization,
    });
    expect((await bridge.api('GET', '/api/workflows', { key: null, headers: { authorization } })).status).toBe(403);
  });

  test('that does not hold is refused with the reason, but still reaches an anonymous workflow', async () => {
    const { provider, execute } = await start();
    const now = Math.floor(Date.now() / 1000);
    const [, payload] = (await provider.sign({})).split('.');
    const cases = [
      [await provider.sign({ exp: now - 1 }), 401, 'expired'],
      [await provider.sign({ exp: undefined }), 401, '`exp`'],
      [await provider.sign({ nbf: now + 600 }), 401, '`nbf`'],
      [await provider.sign({ sub: '' }), 401, '`sub`'],
      [await provider.sign({ sub: null }), 401, '`sub`'],
      [await provider.sign({ aud: 'another' }), 401, '`aud`'],
      [await provider.sign({ iss: 'https://another.example' }), 401, 'auth.oidc.issuer'],
      [await provider.sign({}, (await generateKeyPair('RS256')).privateKey), 401, 'not signed'],
      [`${Buffer.from('{"alg":"none"}').toString('base64url')}.${payload}.`, 401, 'not signed'],
      [await provider.sign({ roles: ['staff'] }), 403, '`roles`'],
    ];
    for (const [token, status, reason] of cases) {
      expect((await execute(token)).json).toMatchObject({ status, detail: expect.stringContaining(reason) });
      expect((await execute(token, 'open')).json).toEqual({
        caller: { name: null, claims: {} },
        authorization: `Bearer ${token}`,
      });
    }
  });

  test.each([
    ['realm.roles', { realm: { roles: ['other', 'caller'] } }],
    ['https://a.example/roles', { 'https://a.example/roles': 'other caller' }],
  ])('may hold its roles in %s', async (rolesClaim, claims) => {
    const { provider, execute } = await start({ rolesClaim });
    expect((await execute(await provider.sign(claims))).status).toBe(200);
    expect((await execute(await provider.sign({}))).status).toBe(403);
  });

  test('is not taken where no audience is configured', async () => {
    const { provider, execute } = await start({ audience: undefined });
    expect((await execute(await provider.sign({}))).status).toBe(401);
  });

  test('gets 503 while the provider is down, and works once it is up', async () => {
    const { provider, bridge, execute } = await start({ isUp: false });
    const token = await provider.sign({});
    expect((await execute(token)).json.code).toBe('unavailable');
    provider.open(bridge.url);
    expect((await execute(token)).status).toBe(200);
  });
});

describe('auth.oidc.roles', () => {
  async function rolesFor({ bridge, provider }, roles) {
    const headers = { authorization: `Bearer ${await provider.sign({ roles })}` };
    const { json } = await bridge.api('GET', '/api/session', { key: null, headers });
    return json.roles ?? json.status;
  }

  test('left out, only `caller` counts, and the start says what to add', async () => {
    const warnings = [];
    const started = await start({ roles: undefined, log: { ...silentLog, warn: (_, line) => warnings.push(line) } });
    expect(warnings).toEqual([expect.stringContaining('roles: { admin: [')]);
    expect(await rolesFor(started, ['admin', 'editor', 'viewer', 'worker'])).toBe(403);
    expect(await rolesFor(started, ['admin', 'caller'])).toEqual(['caller']);
  });

  test('gives roles for the listed values alone', async () => {
    const started = await start({ roles: { admin: ['Platform Team'], viewer: ['support'], caller: [] } });
    expect(await rolesFor(started, ['admin', 'caller'])).toBe(403);
    expect(await rolesFor(started, ['support', 'Platform Team'])).toEqual(['viewer', 'admin']);
    expect(await rolesFor(started, 'Platform Team')).toEqual(['admin']);
  });
});

describe('single sign-on', () => {
  /** Follows redirects and fills in the provider's forms, up to the bridge's callback. */
  async function signOn(bridge, login) {
    const jar = new Map();
    async function visit(url, body) {
      const { origin, pathname, search } = new URL(url);
      const headers = { cookie: [...jar.values()].join('; '), ...(body && FORM) };
      const reply = await send(origin, body ? 'POST' : 'GET', pathname + search, { headers, body });
      for (const cookie of reply.headers['set-cookie'] ?? []) jar.set(cookie.split('=')[0], cookie.split(';')[0]);
      return reply;
    }
    let url = `${bridge.url}/api/session/sso`;
    while (!url.includes('/sso/callback')) {
      let reply = await visit(url);
      const prompt = /name="prompt" value="(\w+)"/.exec(reply.text)?.[1];
      if (prompt) reply = await visit(url, `prompt=${prompt}&login=${login}&password=any`);
      url = new URL(reply.headers.location, url).href;
    }
    return { callback: url, visit, session: () => visit(`${bridge.url}/api/session`) };
  }

  test('signs a person in with their roles', async () => {
    const { bridge } = await start();
    const { callback, visit, session } = await signOn(bridge, 'viewer');
    expect((await session()).json).toMatchObject({ status: 401, sso: true });
    expect((await visit(callback)).headers.location).toBe('/ui/');
    expect((await session()).json).toEqual({ name: 'the viewer', roles: ['viewer'] });
  });

  test.each([
    ['in the access token alone', { likeKeycloak: true, rolesClaim: 'realm_access.roles' }],
    ['under a scope of their own', { scopes: ['groups'], rolesClaim: 'groups' }],
  ])('finds roles that are %s', async (_, settings) => {
    const { callback, visit, session } = await signOn((await start(settings)).bridge, 'viewer');
    await visit(callback);
    expect((await session()).json.roles).toEqual(['viewer']);
  });

  test('refuses a person whose access token is opaque, and who has no roles claim', async () => {
    const { callback, visit } = await signOn((await start({ rolesClaim: 'groups' })).bridge, 'viewer');
    expect((await visit(callback)).status).toBe(403);
  });

  test('refuses a person with no role', async () => {
    const { callback, visit, session } = await signOn((await start()).bridge, 'visitor');
    expect([(await visit(callback)).status, (await session()).status]).toEqual([403, 401]);
  });

  test('ends only in the browser that began it', async () => {
    const { bridge } = await start();
    const [first, second] = [await signOn(bridge, 'admin'), await signOn(bridge, 'viewer')];
    expect([(await second.visit(first.callback)).status, (await second.session()).status]).toEqual([401, 401]);
  });
});
