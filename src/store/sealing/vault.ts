import { randomBytes } from 'node:crypto';
import { existsSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { readTextFile } from '../../document/read-file.ts';
import { Failure } from '../../failure/failure.ts';
import { StartError } from '../../failure/start-error.ts';
import { writeDurably } from '../file/durable-files.ts';
import type { Database, Sql } from '../sql/sql.ts';
import type { StoreOptions } from '../store.ts';
import { decrypt, deriveKey, encrypt, SEALED } from './cipher.ts';

/** Where a key of our own making is kept when BRIDGE_STORE_KEY is not set. A shared store has nowhere to keep one. */
export type KeyHome = { dataFolder: string | undefined } | 'nowhere';

const SHORTEST_KEY = 32;
const CHECK = 'key check';

export function storeKeyFile(dataFolder: string): string {
  return join(dataFolder, 'store.key');
}

export function tenantPlace(id: string): string {
  return `tenant ${id}`;
}

/** The store has only the hash of a token's key. */
export function tokenPlace(keyHash: Uint8Array): string {
  return `token ${Buffer.from(keyHash).toString('hex')}`;
}

export function isSealed(text: string): boolean {
  return text.startsWith(SEALED);
}

/**
 * Encrypts what the store must not hold in the clear. Each text is sealed for one `place`, and opens in no other. The
 * first thing sealed is a check, by which a wrong key is known before it has stored anything.
 */
export class Vault {
  readonly #sql: Sql;
  readonly #home: KeyHome;
  #key: Buffer | undefined;
  #ready: Promise<Buffer> | undefined;

  private constructor(sql: Sql, home: KeyHome, secret: string | undefined) {
    this.#sql = sql;
    this.#home = home;
    this.#key = secret === undefined ? undefined : deriveKey(secret);
  }

  /** Rejects with a StartError if the store was encrypted under another key. If that is `previousKey`, it changes the key. */
  static async open(
    sql: Database,
    { key: given, previousKey, log }: Pick<StoreOptions, 'key' | 'previousKey' | 'log'>,
    home: KeyHome,
  ): Promise<Vault> {
    if (given !== undefined && given.length < SHORTEST_KEY)
      throw new StartError(
        `BRIDGE_STORE_KEY must have at least ${SHORTEST_KEY} characters. Make one with: openssl rand -base64 32`,
      );
    const file = home !== 'nowhere' && home.dataFolder !== undefined ? storeKeyFile(home.dataFolder) : undefined;
    const kept = file && existsSync(file) ? readTextFile(file).trim() : undefined;
    const vault = new Vault(sql, home, given ?? (kept || undefined));
    // A data folder on a full disk cannot be read yet. Its key is checked before anything is sealed.
    const check = await vault.#storedCheck().catch(() => undefined);
    if (check === undefined || vault.#decrypt(check, CHECK) !== undefined) return vault;
    const previous = new Vault(sql, home, previousKey);
    if (given !== undefined && previous.#decrypt(check, CHECK) !== undefined) {
      await sql.transaction((within) => vault.#takeOver(previous, check, within));
      if (file && kept === previousKey) await rm(file);
      log.info({ audit: 'store.key' }, 'Changed the store key. BRIDGE_PREVIOUS_STORE_KEY is no longer needed');
      return Vault.open(sql, { key: given, log }, home);
    }
    const cause = given === undefined ? 'BRIDGE_STORE_KEY is not set' : 'BRIDGE_STORE_KEY is another one';
    const own = given === undefined ? `, and ${file} does not hold it` : `. The data folder's own key is in ${file}`;
    const aside = file && (given === undefined || kept) ? own : '';
    throw new StartError(`The store's tenants and tokens are encrypted under a key, but ${cause}${aside}.`);
  }

  get canSeal(): boolean {
    return this.#key !== undefined || this.#home !== 'nowhere';
  }

  /** Does all that can fail in sealing. The key is checked each time, since another instance may have changed it. */
  prepare(): Promise<Buffer> {
    this.#ready ??= this.#prepare().finally(() => {
      this.#ready = undefined;
    });
    return this.#ready;
  }

  async seal(text: string, place: string): Promise<string> {
    return encrypt(await this.prepare(), text, place);
  }

  unseal(sealed: string, place: string): string {
    const text = this.#decrypt(sealed, place);
    if (text === undefined) throw otherKey();
    return text;
  }

  async #prepare(): Promise<Buffer> {
    if (!this.#key && (await this.#storedCheck()) !== undefined) throw otherKey();
    this.#key ??= deriveKey(await this.#makeKey());
    await this.#sql.query('insert into api_bridge.key_check (id, sealed) values (1, $1) on conflict do nothing', [
      encrypt(this.#key, '', CHECK),
    ]);
    // An instance with another key may have come first.
    this.unseal((await this.#storedCheck()) ?? '', CHECK);
    return this.#key;
  }

  /** Seals all that `previous` had sealed anew, unless an instance that started at the same time has done so. */
  async #takeOver(previous: Vault, check: string, sql: Sql): Promise<void> {
    const anew = (sealed: string, place: string): string =>
      encrypt(this.#key as Buffer, previous.unseal(sealed, place), place);
    const won = await sql.query('update api_bridge.key_check set sealed = $1 where sealed = $2 returning 1', [
      anew(check, CHECK),
      check,
    ]);
    if (won.length === 0) return;
    const tenants = await sql.query<{ id: string; settings: string }>('select id, settings from api_bridge.tenants');
    for (const { id, settings } of tenants)
      await sql.query('update api_bridge.tenants set settings = $2 where id = $1', [
        id,
        anew(settings, tenantPlace(id)),
      ]);
    const tokens = await sql.query<{ key_hash: Uint8Array; value: string }>(
      `select key_hash, value from api_bridge.state where value like '${SEALED}%'`,
    );
    for (const { key_hash, value } of tokens)
      await sql.query('update api_bridge.state set value = $2 where key_hash = $1', [
        key_hash,
        anew(value, tokenPlace(key_hash)),
      ]);
  }

  async #makeKey(): Promise<string> {
    if (this.#home === 'nowhere') {
      const detail = 'Tenants are stored encrypted. Set BRIDGE_STORE_KEY, to the same value on every instance.';
      throw new Failure('conflict', detail, { harmless: true });
    }
    const secret = randomBytes(32).toString('base64url');
    const { dataFolder } = this.#home;
    if (dataFolder !== undefined) await writeDurably(storeKeyFile(dataFolder), `${secret}\n`);
    return secret;
  }

  async #storedCheck(): Promise<string | undefined> {
    return (await this.#sql.query<{ sealed: string }>('select sealed from api_bridge.key_check'))[0]?.sealed;
  }

  #decrypt(sealed: string, place: string): string | undefined {
    return this.#key && decrypt(this.#key, sealed, place);
  }
}

function otherKey(): Failure {
  return new Failure('conflict', "This instance's BRIDGE_STORE_KEY is not the one that the store is encrypted under.", {
    harmless: true,
  });
}
