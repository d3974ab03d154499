import { hash } from 'node:crypto';
import { createRemoteJWKSet, customFetch, decodeJwt, errors, type JWTVerifyGetKey, jwtVerify } from 'jose';
import { LRUCache } from 'lru-cache';
import * as client from 'openid-client';
import type { Log } from '../base/log.ts';
import { type OidcConfig, roles } from '../config/sections/access.ts';
import { getOwn, isJsonObject, type Json, type JsonObject } from '../data/json.ts';
import { parseJson } from '../data/json-text.ts';
import type { Upstream } from '../engine/ports/upstream.ts';
import { Failure } from '../failure/failure.ts';
import type { Caller } from './caller.ts';
import { type ProviderFetch, providerFetch } from './provider-fetch.ts';

const PROVIDER_TIMEOUT_S = 5;
const CLOCK_SKEW_S = 30;
/** Bounds how long a token outlives the removal of its signing key from the provider's set, as last fetched. */
const REMEMBER_MS = 60_000;

interface Discovered {
  configuration: client.Configuration;
  issuer: string;
  signingKeys: JWTVerifyGetKey;
}

/** The OpenID Connect provider. It is first contacted when it is needed, so that its absence cannot stop a start. */
export class OidcProvider {
  readonly #config: OidcConfig;
  readonly #fetch: ProviderFetch;
  readonly #log: Log;
  /** Checking a signature costs as much as a whole run. */
  readonly #verified = new LRUCache<string, Caller>({ max: 5000 });
  #discovery: Promise<Discovered> | undefined;

  constructor(config: OidcConfig, upstream: Pick<Upstream, 'send'>, log: Log) {
    this.#fetch = providerFetch(upstream);
    this.#config = config;
    this.#log = log;
  }

  /** Rejects with a 401 for a bad token, a 403 for one with no role, and a 503 if the provider's keys cannot be had. */
  async verify(token: string): Promise<Caller> {
    const digest = hash('sha256', token, 'base64');
    const known = this.#verified.get(digest);
    if (known) return known;
    const ttl = Math.floor(Math.min(REMEMBER_MS, (await this.#checkToken(token)) - Date.now()));
    if (ttl <= 0) throw badToken('it has expired');
    const caller = this.#callerFor(claimsOf(token));
    this.#verified.set(digest, caller, { ttl });
    return caller;
  }

  /** `verifier` is the browser's secret until it comes back to `redirectUri`. */
  async beginSignIn(redirectUri: string): Promise<{ location: string; verifier: string }> {
    const { configuration } = await this.#discover();
    const verifier = client.randomPKCECodeVerifier();
    const location = client.buildAuthorizationUrl(configuration, {
      redirect_uri: redirectUri,
      scope: 'openid profile email',
      code_challenge: await client.calculatePKCECodeChallenge(verifier),
      code_challenge_method: 'S256',
      state: derive('state', verifier),
      nonce: derive('nonce', verifier),
    });
    return { location: location.href, verifier };
  }

  async finishSignIn(callbackUrl: string, verifier: string): Promise<Caller> {
    const { configuration } = await this.#discover();
    const claims = await this.#fetchClaims(configuration, callbackUrl, verifier).catch((error) => {
      if (error instanceof TypeError) throw this.#unreachable(error);
      const cause = /^[\w-]{1,64}$/.exec(error.error ?? error.code ?? '')?.[0] ?? 'no reason given';
      throw new Failure('unauthenticated', `Single sign-on failed (${cause}).`);
    });
    return this.#callerFor(claims);
  }

  async #fetchClaims(configuration: client.Configuration, callbackUrl: string, verifier: string): Promise<JsonObject> {
    const tokens = await client.authorizationCodeGrant(configuration, new URL(callbackUrl), {
      pkceCodeVerifier: verifier,
      expectedState: derive('state', verifier),
      expectedNonce: derive('nonce', verifier),
    });
    const claims = claimsOf(tokens.id_token as string);
    // Many providers keep all but the standard claims out of the ID token.
    const isComplete = readClaim(claims, this.#config.rolesClaim) !== undefined;
    if (isComplete || !configuration.serverMetadata().userinfo_endpoint) return claims;
    const userInfo = await client.fetchUserInfo(configuration, tokens.access_token, claims.sub as string);
    return { ...(userInfo as JsonObject), ...claims };
  }

  /** Gives when the token expires. */
  async #checkToken(token: string): Promise<number> {
    try {
      // Somebody else's token, on its way to an anonymous workflow, must not wait for our provider.
      if (withoutSlash(String(decodeJwt(token).iss)) !== withoutSlash(this.#config.issuer)) {
        throw badToken('it is not from auth.oidc.issuer');
      }
      const { issuer, signingKeys } = await this.#discover();
      const { audience } = this.#config;
      const checks = { issuer, audience, requiredClaims: ['exp', 'sub'], clockTolerance: CLOCK_SKEW_S };
      const { payload } = await jwtVerify(token, signingKeys, checks);
      return (payload.exp as number) * 1000;
    } catch (error) {
      if (error instanceof Failure) throw error;
      if (error instanceof errors.JWTExpired) throw badToken('it has expired');
      if (error instanceof errors.JWTClaimValidationFailed) throw badToken(`its \`${error.claim}\` claim does not fit`);
      const isTokensFault = error instanceof errors.JOSEError && !/GENERIC|TIMEOUT|JWKS_INVALID/.test(error.code);
      throw isTokensFault ? badToken('it is not signed by the provider') : this.#unreachable(error);
    }
  }

  #callerFor(claims: JsonObject): Caller {
    const { rolesClaim } = this.#config;
    const claimed = readClaim(claims, rolesClaim);
    const names = typeof claimed === 'string' ? claimed.split(/[\s,]+/) : [claimed].flat();
    const granted = roles.filter((role) => names.includes(role));
    if (granted.length === 0) {
      throw new Failure('forbidden', `The \`${rolesClaim}\` claim names none of the roles: ${roles.join(', ')}.`);
    }
    // The subject is the one claim that is unique and that its owner cannot choose.
    const subject = String(claims.sub);
    return { id: `oidc:${subject}`, name: subject, claims, roles: granted };
  }

  #discover(): Promise<Discovered> {
    this.#discovery ??= discover(this.#config, this.#fetch).catch((error) => {
      this.#discovery = undefined;
      throw this.#unreachable(error);
    });
    return this.#discovery;
  }

  #unreachable(error: unknown): Failure {
    const { code, name, cause } = error as NodeJS.ErrnoException;
    const reason = cause instanceof Failure ? cause.message : (code ?? name);
    this.#log.warn({ reason }, 'The OIDC provider cannot be used');
    return new Failure('unavailable', 'The provider at auth.oidc.issuer gave no usable answer.');
  }
}

async function discover(
  { issuer, clientId = 'none', clientSecret }: OidcConfig,
  fetch: ProviderFetch,
): Promise<Discovered> {
  const url = new URL(issuer);
  const authentication = clientSecret === undefined ? client.None() : client.ClientSecretBasic(clientSecret);
  const configuration = await client.discovery(url, clientId, undefined, authentication, {
    [client.customFetch]: fetch,
    timeout: PROVIDER_TIMEOUT_S,
    execute: url.protocol === 'http:' ? [client.allowInsecureRequests] : [],
  });
  const metadata = configuration.serverMetadata();
  const signingKeys = createRemoteJWKSet(new URL(metadata.jwks_uri as string), {
    timeoutDuration: PROVIDER_TIMEOUT_S * 1000,
    cooldownDuration: 1000,
    [customFetch]: fetch,
  });
  return { configuration, issuer: metadata.issuer, signingKeys };
}

/** Read again from the token's text, so that long numbers keep their digits. */
function claimsOf(token: string): JsonObject {
  return parseJson(Buffer.from(token.split('.')[1] as string, 'base64url').toString()) as JsonObject;
}

/** The whole name is tried first, because claim names are often URLs. */
function readClaim(claims: JsonObject, name: string): Json | undefined {
  const descend = (value: Json | undefined, key: string): Json | undefined =>
    isJsonObject(value) ? getOwn(value, key) : undefined;
  return getOwn(claims, name) ?? name.split('.').reduce(descend, claims);
}

function derive(purpose: string, verifier: string): string {
  return hash('sha256', `${purpose}:${verifier}`, 'base64url');
}

function withoutSlash(url: string): string {
  return url.replace(/\/$/, '');
}

function badToken(reason: string): Failure {
  return new Failure('unauthenticated', `The token is not valid: ${reason}.`);
}
