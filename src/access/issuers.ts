import { hash } from 'node:crypto';
import { decodeJwt, type JWTPayload } from 'jose';
import { LRUCache } from 'lru-cache';
import type { Log } from '../base/log.ts';
import type { Config } from '../config/schema.ts';
import { type IssuerConfig, issuerName, type OidcConfig } from '../config/sections/access.ts';
import type { JsonObject } from '../data/json.ts';
import type { Upstream } from '../engine/ports/upstream.ts';
import type { Caller } from './caller.ts';
import { entraVersion1 } from './entra.ts';
import { badToken, Provider, unfitClaim } from './provider.ts';
import { providerFetch } from './provider-fetch.ts';
import { noRole, rolesOf } from './role-claim.ts';
import { SingleSignOn } from './single-sign-on.ts';
import { SubjectRates } from './subject-rates.ts';
import type { Subjects } from './subjects.ts';
import { wildcardTest } from './wildcards.ts';

/** Bounds how long a token outlives the removal of its signing key from the provider's set, as last fetched. */
const REMEMBER_MS = 60_000;

export interface TokenHolder {
  caller: Caller;
  rates: SubjectRates | undefined;
}

/** One way in for tokens: `auth.oidc`, or an entry of `auth.issuers`. */
interface Entrance {
  issuer: string;
  audience: string;
  /** What a valid token may do. Undefined if it has no role here. */
  rightsOf(claims: JsonObject): Omit<Caller, 'id' | 'name' | 'claims'> | undefined;
  rates?: SubjectRates;
}

/** The providers that the configuration trusts. This module is loaded only when one is first needed. */
export class Issuers {
  readonly singleSignOn: SingleSignOn | undefined;
  readonly #oidc: OidcConfig | undefined;
  readonly #subjects: Subjects;
  /** By a token's `iss`, with `auth.oidc` first. */
  readonly #entrances = new Map<string, (Entrance & { provider: Provider })[]>();
  /** Checking a signature costs as much as a whole run. */
  readonly #verified = new LRUCache<string, TokenHolder>({ max: 5000 });

  constructor({ oidc, issuers }: Config['auth'], subjects: Subjects, upstream: Pick<Upstream, 'send'>, log: Log) {
    this.#oidc = oidc;
    this.#subjects = subjects;
    const fetch = providerFetch(upstream);
    const open = (entrance: Entrance, setting: string, provider?: Provider): void => {
      const providerAt = (issuer: string): Provider => new Provider({ issuer, setting, fetch, log });
      const name = issuerName(entrance.issuer);
      this.#add(name, entrance, provider ?? providerAt(entrance.issuer));
      const version1 = entraVersion1(name);
      if (version1) this.#add(version1.iss, entrance, providerAt(version1.discoveredAt));
    };
    if (oidc) {
      const setting = 'auth.oidc.issuer';
      const provider = new Provider({ ...oidc, setting, fetch, log });
      this.singleSignOn = new SingleSignOn(oidc, provider);
      if (oidc.audience !== undefined) open(entranceByRole(oidc, oidc.audience), setting, provider);
    }
    for (const [index, entry] of issuers.entries()) open(entranceForEndUsers(entry), `auth.issuers[${index}].issuer`);
  }

  /** Rejects with a 401 for a bad token, a 403 for one with no role, and a 503 if the provider's keys cannot be had. */
  async verify(token: string): Promise<TokenHolder> {
    const digest = hash('sha256', token, 'base64');
    const known = this.#verified.get(digest);
    if (known) return known;
    for (const { provider, issuer, audience, rightsOf, rates } of this.#entrancesFor(token)) {
      const claims = await provider.verify(token, audience);
      const ttl = Math.floor(Math.min(REMEMBER_MS, Number(claims.exp) * 1000 - Date.now()));
      if (ttl <= 0) throw badToken('it has expired');
      const rights = rightsOf(claims);
      if (!rights) continue;
      const holder = { caller: { ...(await this.#subjects.identify(issuer, claims)), ...rights }, rates };
      this.#verified.set(digest, holder, { ttl });
      return holder;
    }
    // Only `auth.oidc` turns a valid token away.
    throw noRole(this.#oidc as OidcConfig);
  }

  #add(iss: string, entrance: Entrance, provider: Provider): void {
    this.#entrances.set(iss, [...(this.#entrances.get(iss) ?? []), { ...entrance, provider }]);
  }

  /** Asks no provider: somebody else's token, on its way to an anonymous workflow, must not wait for one. */
  #entrancesFor(token: string): (Entrance & { provider: Provider })[] {
    const { iss, aud } = unverifiedClaims(token);
    const ofIssuer = typeof iss === 'string' ? this.#entrances.get(issuerName(iss)) : undefined;
    if (!ofIssuer) throw badToken('it is not from auth.oidc.issuer or one of auth.issuers');
    const entrances = ofIssuer.filter(({ audience }) => [aud].flat().includes(audience));
    if (entrances.length === 0) throw unfitClaim('aud');
    return entrances;
  }
}

function entranceByRole(oidc: OidcConfig, audience: string): Entrance {
  return {
    issuer: oidc.issuer,
    audience,
    rightsOf(claims) {
      const roles = rolesOf(claims, oidc);
      return roles.length > 0 ? { roles } : undefined;
    },
  };
}

function entranceForEndUsers({ issuer, audience, workflows, rateLimit }: IssuerConfig): Entrance {
  const rights = { roles: ['caller'], isEndUser: true, mayExecute: wildcardTest(workflows) } as const;
  return { issuer, audience, rightsOf: () => rights, rates: rateLimit && new SubjectRates(rateLimit) };
}

function unverifiedClaims(token: string): JWTPayload {
  try {
    return decodeJwt(token);
  } catch {
    throw badToken('it is not a JWT');
  }
}
