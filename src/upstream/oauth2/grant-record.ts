import { createHash } from 'node:crypto';
import { decrypt, deriveKey, encrypt } from '../../store/sealing/cipher.ts';
import type { SharedState } from '../../store/shared-state.ts';
import type { Grant } from './token-endpoint.ts';

export interface StoredGrant {
  /** What was asked for, since connections that differ only in this share a refresh token but no access token. */
  request: string;
  grant: Grant & { refreshToken: string };
}

type Written = ({ version: 1 } & StoredGrant) | { version: 2; sealed: string };

/**
 * The latest grant of one chain, in the store. It is encrypted under the `identity` by which it is found, which holds
 * the configured refresh token. So it is safe in a store with no key, and opens for whoever has a use for it.
 */
export class GrantRecord {
  readonly #name: string;
  readonly #key: Buffer;
  readonly #state: SharedState;

  constructor(identity: string, state: SharedState) {
    this.#name = `oauth2-${createHash('sha256').update(identity).digest('hex')}`;
    this.#key = deriveKey(identity);
    this.#state = state;
  }

  withLock<T>(work: () => Promise<T>): Promise<T> {
    return this.#state.withLock(this.#name, work);
  }

  /** Call it under the lock, since it replaces one that was stored in the clear. */
  async read(): Promise<StoredGrant | undefined> {
    const text = await this.#state.get(this.#name);
    if (text === undefined) return undefined;
    const written: Written = JSON.parse(text);
    if (written.version === 1) {
      const stored = { request: written.request, grant: written.grant };
      // A store that is full can still be read, and the next read tries again.
      await this.write(stored).catch(() => {});
      return stored;
    }
    const opened = decrypt(this.#key, written.sealed, this.#name);
    if (opened === undefined) throw new Error('The stored refresh token is damaged.');
    return JSON.parse(opened);
  }

  write(stored: StoredGrant): Promise<void> {
    const written: Written = { version: 2, sealed: encrypt(this.#key, JSON.stringify(stored), this.#name) };
    return this.#state.set(this.#name, JSON.stringify(written));
  }
}
