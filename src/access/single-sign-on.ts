import { hash } from 'node:crypto';
import * as client from 'openid-client';
import type { OidcConfig } from '../config/sections/access.ts';
import type { JsonObject } from '../data/json.ts';
import { Failure } from '../failure/failure.ts';
import { claimsOf, type Provider } from './provider.ts';
import { readClaim } from './role-claim.ts';

const DEFAULT_SCOPES = ['profile', 'email'];

/** The code flow with PKCE, by which people sign in to the UI. */
export class SingleSignOn {
  readonly #config: OidcConfig;
  readonly #provider: Provider;

  constructor(config: OidcConfig, provider: Provider) {
    this.#config = config;
    this.#provider = provider;
  }

  /** `verifier` is the browser's secret until it comes back to `redirectUri`. */
  async begin(redirectUri: string): Promise<{ location: string; verifier: string }> {
    const verifier = client.randomPKCECodeVerifier();
    const location = client.buildAuthorizationUrl(await this.#provider.configuration(), {
      redirect_uri: redirectUri,
      scope: [...new Set(['openid', ...(this.#config.scopes ?? DEFAULT_SCOPES)])].join(' '),
      code_challenge: await client.calculatePKCECodeChallenge(verifier),
      code_challenge_method: 'S256',
      state: derive('state', verifier),
      nonce: derive('nonce', verifier),
    });
    return { location: location.href, verifier };
  }

  /** The claims of the person who has signed in. */
  async finish(callbackUrl: string, verifier: string): Promise<JsonObject> {
    const configuration = await this.#provider.configuration();
    return this.#fetchClaims(configuration, callbackUrl, verifier).catch((error) => {
      if (error instanceof Failure) throw error;
      if (error instanceof TypeError) throw this.#provider.unreachable(error);
      const cause = /^[\w-]{1,64}$/.exec(error.error ?? error.code ?? '')?.[0] ?? 'no reason given';
      throw new Failure('unauthenticated', `Single sign-on failed (${cause}).`);
    });
  }

  /** Providers differ in where they put roles: in the ID token, at the userinfo endpoint, or in the access token. */
  async #fetchClaims(configuration: client.Configuration, callbackUrl: string, verifier: string): Promise<JsonObject> {
    const tokens = await client.authorizationCodeGrant(configuration, new URL(callbackUrl), {
      pkceCodeVerifier: verifier,
      expectedState: derive('state', verifier),
      expectedNonce: derive('nonce', verifier),
    });
    let claims = claimsOf(tokens.id_token as string);
    const lacksRoles = (): boolean => readClaim(claims, this.#config.rolesClaim) === undefined;
    if (lacksRoles() && configuration.serverMetadata().userinfo_endpoint) {
      const userInfo = await client.fetchUserInfo(configuration, tokens.access_token, claims.sub as string);
      claims = { ...(userInfo as JsonObject), ...claims };
    }
    return lacksRoles() ? { ...claims, ...(await this.#rolesInAccessToken(tokens.access_token, claims)) } : claims;
  }

  /** Keycloak's way. The audience is not checked: the token is meant for other services, and came straight from the provider. */
  async #rolesInAccessToken(token: string, { sub }: JsonObject): Promise<JsonObject> {
    const { rolesClaim } = this.#config;
    try {
      const claims = await this.#provider.verify(token, undefined);
      const roles = readClaim(claims, rolesClaim);
      return claims.sub === sub && roles !== undefined ? { [rolesClaim]: roles } : {};
    } catch (error) {
      // An access token need not be a JWT, nor one that anybody but the provider can check.
      if (error instanceof Failure && error.code === 'unauthenticated') return {};
      throw error;
    }
  }
}

function derive(purpose: string, verifier: string): string {
  return hash('sha256', `${purpose}:${verifier}`, 'base64url');
}
