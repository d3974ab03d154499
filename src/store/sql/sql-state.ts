import { createHash } from 'node:crypto';
import { Turns } from '../../base/turns.ts';
import type { SharedState } from '../shared-state.ts';
import { type Database, fromColumn, NOW, toColumn } from './sql.ts';

const IS_LIVE = `(expires_at is null or expires_at > ${NOW})`;

export class SqlState implements SharedState {
  readonly #database: Database;
  readonly #locks = new Turns();

  constructor(database: Database) {
    this.#database = database;
  }

  get(key: string): Promise<string | undefined> {
    return this.#value(`select value from api_bridge.state where key_hash = $1 and ${IS_LIVE}`, key);
  }

  async set(key: string, value: string, expiresAt?: number, tenant?: string): Promise<void> {
    await this.#database.query(
      `delete from api_bridge.state where key_hash in (
         select key_hash from api_bridge.state where expires_at <= ${NOW} ${this.#database.dialect.skipLocked})`,
    );
    await this.#database.query(
      `insert into api_bridge.state (key_hash, value, expires_at, tenant) values ($1, $2, $3, $4)
       on conflict (key_hash) do update set value = excluded.value, expires_at = excluded.expires_at`,
      [keyHash(key), toColumn(value), expiresAt, tenant],
    );
  }

  take(key: string): Promise<string | undefined> {
    return this.#value(`delete from api_bridge.state where key_hash = $1 and ${IS_LIVE} returning value`, key);
  }

  withLock<T>(key: string, work: () => Promise<T>): Promise<T> {
    // Those who wait in this process need no connection to do it.
    return this.#locks.take(key, () => this.#database.withLock(toColumn(key), work));
  }

  async #value(statement: string, key: string): Promise<string | undefined> {
    const [row] = await this.#database.query<{ value: string }>(statement, [keyHash(key)]);
    return row && fromColumn(row.value);
  }
}

/** A key can be longer than an index allows. */
export function keyHash(key: string): Buffer {
  return createHash('sha256').update(key, 'utf16le').digest();
}
