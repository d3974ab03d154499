import { createRemoteJWKSet, customFetch, errors, type JWTVerifyGetKey, jwtVerify } from 'jose';
import * as client from 'openid-client';
import type { Log } from '../base/log.ts';
import type { OidcConfig } from '../config/sections/access.ts';
import { type JsonObject, scalarText } from '../data/json.ts';
import { parseJson } from '../data/json-text.ts';
import { Failure } from '../failure/failure.ts';
import type { ProviderFetch } from './provider-fetch.ts';

const PROVIDER_TIMEOUT_S = 5;
const CLOCK_SKEW_S = 30;

export interface ProviderOptions extends Pick<OidcConfig, 'issuer' | 'clientId' | 'clientSecret'> {
  /** Where the configuration names it, for messages. */
  setting: string;
  fetch: ProviderFetch;
  log: Log;
}

interface Discovered {
  configuration: client.Configuration;
  issuer: string;
  signingKeys: JWTVerifyGetKey;
}

/** An OpenID Connect provider. It is first contacted when it is needed, so that its absence cannot stop a start. */
export class Provider {
  readonly #options: ProviderOptions;
  #discovery: Promise<Discovered> | undefined;

  constructor(options: ProviderOptions) {
    this.#options = options;
  }

  async configuration(): Promise<client.Configuration> {
    return (await this.#discover()).configuration;
  }

  /** The token's claims. Rejects with a 401 for a bad token, and a 503 if the provider's keys cannot be had. */
  async verify(token: string, audience: string | undefined): Promise<JsonObject> {
    const { issuer, signingKeys } = await this.#discover();
    try {
      const checks = { issuer, audience, requiredClaims: ['exp', 'sub'], clockTolerance: CLOCK_SKEW_S };
      await jwtVerify(token, signingKeys, checks);
    } catch (error) {
      if (error instanceof errors.JWTExpired) throw badToken('it has expired');
      if (error instanceof errors.JWTClaimValidationFailed) throw unfitClaim(error.claim);
      const isTokensFault = error instanceof errors.JOSEError && !/GENERIC|TIMEOUT|JWKS_INVALID/.test(error.code);
      throw isTokensFault ? badToken('it is not signed by the provider') : this.unreachable(error);
    }
    const claims = claimsOf(token);
    // Everybody with an empty or null subject would be one caller.
    if (typeof claims.sub === 'boolean' || !scalarText(claims.sub)) throw unfitClaim('sub');
    return claims;
  }

  /** Logs why the provider cannot be used, and gives the Failure for the caller. */
  unreachable(error: unknown): Failure {
    const { setting, log } = this.#options;
    const { code, name, cause } = error as NodeJS.ErrnoException;
    const reason = cause instanceof Failure ? cause.message : (code ?? name);
    log.warn({ setting, reason }, 'The OIDC provider cannot be used');
    return new Failure('unavailable', `The provider at ${setting} gave no usable answer.`);
  }

  #discover(): Promise<Discovered> {
    this.#discovery ??= discover(this.#options).catch((error) => {
      this.#discovery = undefined;
      throw this.unreachable(error);
    });
    return this.#discovery;
  }
}

async function discover({ issuer, clientId = 'none', clientSecret, fetch }: ProviderOptions): Promise<Discovered> {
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

/** Read again from the token's text, so that long numbers keep their digits. This checks nothing. */
export function claimsOf(token: string): JsonObject {
  return parseJson(Buffer.from(token.split('.')[1] as string, 'base64url').toString()) as JsonObject;
}

export function badToken(reason: string): Failure {
  return new Failure('unauthenticated', `The token is not valid: ${reason}.`);
}

export function unfitClaim(claim: string): Failure {
  return badToken(`its \`${claim}\` claim does not fit`);
}
