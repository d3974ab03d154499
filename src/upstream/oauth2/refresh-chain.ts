import type { OAuth2Settings } from '../../config/sections/connections.ts';
import { Failure } from '../../failure/failure.ts';
import type { SharedState } from '../../store/shared-state.ts';
import { GrantRecord, type StoredGrant } from './grant-record.ts';
import type { Grant, TokenEndpoint } from './token-endpoint.ts';

/** The refresh tokens that descend from a configured one. Instances take turns at it, and share what they get. */
export class RefreshChain {
  readonly #connection: string;
  readonly #configured: string;
  readonly #request: string;
  readonly #record: GrantRecord;
  readonly #endpoint: TokenEndpoint;
  /** A rotation that the store did not take. It is the only copy of the only valid refresh token. */
  #unsaved: StoredGrant | undefined;
  /** Set once the server has been seen to leave a refresh token as it is. */
  #lasting: string | undefined;

  constructor(
    connection: string,
    auth: OAuth2Settings & { refreshToken: string },
    endpoint: TokenEndpoint,
    state: SharedState,
  ) {
    this.#connection = connection;
    this.#configured = auth.refreshToken;
    this.#request = JSON.stringify([auth.scope, auth.params]);
    // A newly configured token thus starts a chain of its own, whatever is stored for the old one.
    const identity = JSON.stringify([auth.tokenUrl, auth.clientId, auth.refreshToken]);
    this.#record = new GrantRecord(identity, state);
    this.#endpoint = endpoint;
  }

  /** The stored grant if `isWanted` takes it, and otherwise a new one, once that is stored. */
  async next(isWanted: (grant: Grant) => boolean): Promise<Grant> {
    try {
      return await this.#record.withLock(async () => {
        await this.save();
        const stored = await this.#record.read();
        if (stored?.request === this.#request && isWanted(stored.grant)) return stored.grant;
        return this.#refresh(stored?.grant.refreshToken ?? this.#configured);
      });
    } catch (error) {
      if (error instanceof Failure && error.code === 'upstream_auth_failed') throw error;
      // Without rotation there is nothing to agree on, so the connection outlasts a store that is down.
      if (this.#lasting !== undefined) return this.#refresh(this.#lasting);
      const detail = `Connection "${this.#connection}" cannot renew its token, because the store cannot be reached.`;
      throw new Failure('unavailable', detail, { harmless: true, cause: error });
    }
  }

  /** Stores a rotation that could not be stored before. */
  async save(): Promise<void> {
    if (!this.#unsaved) return;
    await this.#record.write(this.#unsaved);
    this.#unsaved = undefined;
  }

  async #refresh(used: string): Promise<Grant> {
    const reply = await this.#endpoint.request(used);
    const grant = { ...reply, refreshToken: reply.refreshToken ?? used };
    this.#lasting = grant.refreshToken === used ? used : undefined;
    this.#unsaved = { request: this.#request, grant };
    await this.save().catch((error) => {
      if (this.#lasting === undefined) throw error;
      this.#unsaved = undefined;
    });
    return grant;
  }
}
