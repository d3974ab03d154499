import { once } from 'node:events';
import { createServer } from 'node:http';
import { decodeJwt, exportJWK, generateKeyPair, SignJWT } from 'jose';
import Provider from 'oidc-provider';
import { onTestFinished, vi } from 'vitest';
import { send } from '../support/http-client.ts';

export const CLIENT = { clientId: 'ui', clientSecret: 'ui-secret' };
export const AUDIENCE = 'https://bridge.example';

/**
 * A real OpenID provider on loopback. It answers 503 until `open` is called. A person's login is also their role,
 * and the client credentials grant gives JWTs with the role `caller`.
 */
export async function startProvider({ likeKeycloak = false } = {}) {
  const { privateKey } = await generateKeyPair('RS256', { extractable: true });
  const jwk = { ...(await exportJWK(privateKey)), kid: 'one' };
  let handle = (_, response) => response.writeHead(503).end();
  const server = createServer((request, response) => handle(request, response));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  const issuer = `http://127.0.0.1:${server.address().port}`;
  return {
    issuer,
    open(bridgeUrl) {
      // It warns that its in-memory storage and its login form are not for production.
      vi.spyOn(console, 'warn').mockImplementation(() => {});
      const provider = new Provider(issuer, configuration(jwk, `${bridgeUrl}/api/session/sso/callback`));
      provider.use(withoutWebFonts);
      if (likeKeycloak) provider.use(rolesInAccessToken(this.sign));
      handle = provider.callback();
    },
    async grantToken() {
      const body = `grant_type=client_credentials&resource=${AUDIENCE}`;
      const auth = `${CLIENT.clientId}:${CLIENT.clientSecret}`;
      return (await send(issuer, 'POST', '/token', { body, auth, headers: FORM })).json.access_token;
    },
    /** A token that the provider itself would not give. */
    sign(claims, key = privateKey) {
      const usual = {
        iss: issuer,
        aud: AUDIENCE,
        sub: 'ada',
        exp: Math.floor(Date.now() / 1000) + 600,
        roles: ['caller'],
      };
      return new SignJWT({ ...usual, ...claims }).setProtectedHeader({ alg: 'RS256', kid: jwk.kid }).sign(key);
    },
  };
}

export const ROLES = { viewer: ['viewer'], editor: ['editor'], admin: ['admin'] };
export const FORM = { 'content-type': 'application/x-www-form-urlencoded' };

/** The provider's pages would have a browser fetch their font from the internet. */
async function withoutWebFonts(context, next) {
  await next();
  if (typeof context.body === 'string') context.body = context.body.replace(/@import url\(.*?\);/g, '');
}

/** As Keycloak does, puts `realm_access` in a JWT access token for `account`, and nowhere else. */
function rolesInAccessToken(sign) {
  const opaque = new Map();
  return async (context, next) => {
    const { headers } = context.req;
    if (opaque.has(headers.authorization)) headers.authorization = opaque.get(headers.authorization);
    await next();
    if (!context.body?.id_token) return;
    const { sub } = decodeJwt(context.body.id_token);
    const token = await sign({ sub, aud: 'account', realm_access: { roles: [sub] } });
    opaque.set(`Bearer ${token}`, `Bearer ${context.body.access_token}`);
    context.body = { ...context.body, access_token: token };
  };
}

function configuration(jwk, redirectUri) {
  const grant_types = ['authorization_code', 'client_credentials'];
  const resourceServer = { scope: '', audience: AUDIENCE, accessTokenFormat: 'jwt' };
  return {
    jwks: { keys: [jwk] },
    cookies: { keys: ['for-tests'] },
    clients: [
      { client_id: CLIENT.clientId, client_secret: CLIENT.clientSecret, redirect_uris: [redirectUri], grant_types },
    ],
    pkce: { required: () => true },
    claims: { openid: ['sub'], profile: ['roles', 'preferred_username'], groups: ['groups'] },
    findAccount: (_, id) => ({
      accountId: id,
      claims: () => ({ sub: id, roles: [id], groups: [id], preferred_username: `the ${id}` }),
    }),
    extraTokenClaims: () => ({ roles: ['caller'], tenant: 'north' }),
    ttl: Object.fromEntries(
      ['AccessToken', 'ClientCredentials', 'Grant', 'IdToken', 'Interaction', 'Session'].map((kind) => [kind, 600]),
    ),
    features: {
      clientCredentials: { enabled: true },
      resourceIndicators: { enabled: true, getResourceServerInfo: () => resourceServer },
    },
  };
}
