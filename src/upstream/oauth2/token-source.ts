import { type Cancellation, untilCancelled } from '../../base/cancellation.ts';
import type { Clock } from '../../base/clock.ts';
import type { Log } from '../../base/log.ts';
import { type OAuth2Settings, TOKEN_FIELD } from '../../config/sections/connections.ts';
import { getOwn } from '../../data/json.ts';
import { Failure } from '../../failure/failure.ts';
import type { SharedState } from '../../store/shared-state.ts';
import { bearer, type Credential } from '../credentials.ts';
import { cancelledUnsent } from '../failures.ts';
import type { Transport } from '../transport.ts';
import { RefreshChain } from './refresh-chain.ts';
import { authFailure, type Grant, TokenEndpoint } from './token-endpoint.ts';

export interface Token {
  readonly credential: Credential;
  readonly baseUrl: string;
  /** The only origin that the credential may go to. */
  readonly origin: string;
}

export interface TokenSourceOptions {
  connection: string;
  baseUrl: string;
  auth: OAuth2Settings;
  transport: Transport;
  state: SharedState;
  clock: Clock;
  log: Log;
}

/** A test run may show a token that has been replaced since, so a few old ones are masked too. */
const REMEMBERED_SECRETS = 32;

/** A connection's access token: fetched once for all calls, and renewed in the background as its end nears. */
export class TokenSource {
  readonly #options: TokenSourceOptions;
  readonly #endpoint: TokenEndpoint;
  readonly #chain: RefreshChain | undefined;
  #held: { token: Token; grant: Grant; renewAt: number; usableUntil: number } | undefined;
  #renewal: Promise<Token> | undefined;
  #secrets: string[] = [];

  constructor(options: TokenSourceOptions) {
    const { connection, auth, transport, clock, state } = options;
    const { refreshToken } = auth;
    this.#options = options;
    this.#endpoint = new TokenEndpoint(connection, auth, transport, clock);
    if (refreshToken) this.#chain = new RefreshChain(connection, { ...auth, refreshToken }, this.#endpoint, state);
  }

  /** The token, if there is one that can be used now. */
  current(): Token | undefined {
    const held = this.#held;
    const now = this.#options.clock.now();
    if (!held || now >= held.usableUntil) return undefined;
    if (now >= held.renewAt) {
      // If this renewal fails, the next is tried halfway to the end instead of on every call.
      held.renewAt = (now + held.usableUntil) / 2;
      this.#renew().catch(() => {});
    }
    return held.token;
  }

  /** Waits for a new token. */
  async next(cancellation: Cancellation): Promise<Token> {
    try {
      return await untilCancelled(this.#renew(), cancellation);
    } catch (error) {
      const failure = Failure.from(error);
      throw cancelledUnsent(failure, `a token for connection "${this.#options.connection}"`);
    }
  }

  /** The upstream answered 401. Of all the calls that were sent with one token, only the first causes a renewal. */
  refused(token: Token): void {
    if (this.#held?.token === token) this.#held.usableUntil = 0;
  }

  secrets(): string[] {
    return this.#secrets;
  }

  /** Closes its sockets, unless one is in use. */
  rest(): void {
    if (!this.#renewal) this.#options.transport.close();
  }

  async close(): Promise<void> {
    if (this.#chain) {
      // Cutting off a rotation would lose the only valid refresh token.
      await this.#renewal?.catch(() => {});
      await this.#chain.save().catch(() => {
        this.#options.log.warn({ connection: this.#options.connection }, 'a rotated refresh token could not be stored');
      });
    }
    this.#options.transport.close();
  }

  #renew(): Promise<Token> {
    this.#renewal ??= this.#fetch().finally(() => {
      this.#renewal = undefined;
    });
    return this.#renewal;
  }

  async #fetch(): Promise<Token> {
    const { connection, clock, log } = this.#options;
    const isWanted = (stored: Grant): boolean =>
      stored.accessToken !== this.#held?.grant.accessToken && clock.now() < beforeExpiry(stored).renewAt;
    try {
      const grant = await (this.#chain?.next(isWanted) ?? this.#endpoint.request());
      const secrets = grant.refreshToken ? [grant.accessToken, grant.refreshToken] : [grant.accessToken];
      this.#secrets = [...this.#secrets, ...secrets].slice(-REMEMBERED_SECRETS);
      const baseUrl = this.#baseUrlFor(grant);
      const token = { credential: bearer(grant.accessToken), baseUrl, origin: new URL(baseUrl).origin };
      this.#held = { token, grant, ...beforeExpiry(grant) };
      return token;
    } catch (error) {
      const { code, message } = Failure.from(error);
      log.warn({ connection, code, detail: message }, 'token request failed');
      throw error;
    }
  }

  #baseUrlFor({ urls }: Grant): string {
    const { connection, baseUrl, auth } = this.#options;
    return baseUrl.replace(TOKEN_FIELD, (_, field: string) => {
      const url = URL.parse(getOwn(urls, field) ?? '');
      if (!url) throw authFailure(connection, `Its reply has no URL in "${field}", with which baseUrl begins.`);
      if (url.protocol === 'http:' && /^https:/i.test(auth.tokenUrl)) {
        throw authFailure(connection, `The "${field}" of its reply is not https, and would expose the token.`);
      }
      return url.origin + url.pathname.replace(/\/$/, '');
    });
  }
}

/** A token is last used a little before it expires, since the request takes time to arrive. */
function beforeExpiry({ issuedAt, expiresAt = Infinity }: Grant): { renewAt: number; usableUntil: number } {
  const lifetime = expiresAt - issuedAt;
  return {
    renewAt: expiresAt - Math.min(lifetime / 4, 120_000),
    usableUntil: expiresAt - Math.min(lifetime / 8, 10_000),
  };
}
