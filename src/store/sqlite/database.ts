import { existsSync } from 'node:fs';
import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Log } from '../../base/log.ts';
import { Failure } from '../../failure/failure.ts';
import { StartError } from '../../failure/start-error.ts';
import { damaged } from '../file/unusable-file.ts';
import type { Batch, Unapplied } from '../runs/batch.ts';
import { type Database, type Dialect, type Guarded, Refusal, type Sql, storeClosed } from '../sql/sql.ts';
import { memoryChannel, ThreadChannel } from './channels.ts';
import type { Channel, Request, Trouble } from './messages.ts';

/**
 * A SQLite database in a file, or with no file in memory. One that does not exist yet is created by the first insert.
 * Until then every other statement finds no rows, so a bridge that stores nothing never loads SQLite.
 */
export class SqliteDatabase implements Database {
  readonly dialect: Dialect = {
    isAmong: (column, parameter) => `(${column} in (select value from json_each(${parameter})))`,
    skipLocked: '',
  };
  readonly #file: string | undefined;
  readonly #log: Log;
  readonly #listeners = new Map<string, ((payload: string) => void)[]>();
  #channel: Channel | undefined;
  /** There is one connection, so while it is in a transaction, all else waits for this. */
  #transaction: Promise<unknown> | undefined;
  /** The guarded changes that will share the next commit of their kind. */
  #gathering: { changes: Guarded[]; made: Promise<boolean[]> } | undefined;
  #isFailing = false;
  #isClosed = false;

  private constructor(file: string | undefined, log: Log) {
    this.#file = file;
    this.#log = log;
  }

  /** Rejects with a StartError if the file is damaged or too new. The caller must hold its folder. */
  static async open(file: string | undefined, log: Log): Promise<SqliteDatabase> {
    const database = new SqliteDatabase(file, log);
    if (file === undefined) return database;
    if (!existsSync(file)) {
      if (existsSync(`${file}-wal`)) throw damaged(file, 'is missing, though its log is there');
      return database;
    }
    const channel = database.#connect();
    const answer = await channel.ask({ kind: 'query', text: 'select 1' });
    // On a full disk, each later request tries to open it again.
    if (!('trouble' in answer) || answer.trouble.kind === 'no room') return database;
    await channel.end();
    const { kind, message } = answer.trouble;
    throw new StartError(kind === 'unusable' ? message : `The store cannot be read: ${file} gives "${message}".`);
  }

  async query<Row>(text: string, values?: unknown[]): Promise<Row[]> {
    while (this.#transaction) await this.#transaction;
    return this.#query(text, values);
  }

  async commit(lease: string, batch: Batch): Promise<Unapplied> {
    while (this.#transaction) await this.#transaction;
    return this.#ask({ kind: 'batch', lease, batch });
  }

  async transaction<T>(work: (sql: Sql) => Promise<T>): Promise<T> {
    while (this.#transaction) await this.#transaction;
    const result = this.#inTransaction(work);
    const leave = (): void => {
      this.#transaction = undefined;
    };
    this.#transaction = result.then(leave, leave);
    return result;
  }

  async commitGuarded(changes: readonly Guarded[]): Promise<boolean[]> {
    this.#gathering ??= { changes: [], made: this.#commitGathered() };
    const { changes: gathered, made } = this.#gathering;
    const start = gathered.length;
    for (const change of changes) gathered.push(change);
    return (await made).slice(start, start + changes.length);
  }

  async listen(channel: string, listener: (payload: string) => void): Promise<void> {
    this.#listeners.set(channel, [...(this.#listeners.get(channel) ?? []), listener]);
  }

  /** There is no other instance to keep out. */
  withLock<T>(_key: string, work: () => Promise<T>): Promise<T> {
    return work();
  }

  async close(): Promise<void> {
    await this.#gathering?.made.catch(() => {});
    while (this.#transaction) await this.#transaction;
    if (this.#isClosed) return;
    this.#isClosed = true;
    await this.#channel?.ask({ kind: 'close' });
    await this.#channel?.end();
  }

  async #commitGathered(): Promise<boolean[]> {
    await nextTurn();
    while (this.#transaction) await this.#transaction;
    const changes = this.#gathering?.changes ?? [];
    this.#gathering = undefined;
    return this.#ask({ kind: 'guarded', changes });
  }

  async #inTransaction<T>(work: (sql: Sql) => Promise<T>): Promise<T> {
    let hasBegun = false;
    const query = async <Row>(text: string, values?: unknown[]): Promise<Row[]> => {
      if (!hasBegun && this.#needsDatabase(text)) {
        await this.#ask({ kind: 'query', text: 'begin' });
        hasBegun = true;
      }
      return this.#query(text, values);
    };
    try {
      const result = await work({ query });
      if (hasBegun) await this.#query('commit');
      return result;
    } catch (error) {
      if (hasBegun) await this.#query('rollback').catch(() => {});
      throw error;
    }
  }

  #needsDatabase(text: string): boolean {
    return this.#channel !== undefined || this.#isClosed || text.startsWith('insert');
  }

  async #query<Row>(text: string, values?: unknown[]): Promise<Row[]> {
    return this.#needsDatabase(text) ? this.#ask({ kind: 'query', text, values }) : [];
  }

  #connect(): Channel {
    this.#channel ??= this.#file === undefined ? memoryChannel() : new ThreadChannel(this.#file);
    return this.#channel;
  }

  async #ask<T>(request: Request): Promise<T> {
    if (this.#isClosed) throw storeClosed();
    const answer = await this.#connect().ask(request);
    if ('trouble' in answer) throw this.#failureOf(answer.trouble);
    if (this.#isFailing && answer.hasWritten) {
      this.#isFailing = false;
      this.#log.info({}, 'The data folder can be written again');
    }
    for (const [channel, payload] of answer.notices)
      for (const listener of this.#listeners.get(channel) ?? []) listener(payload);
    return answer.result as T;
  }

  #failureOf({ kind, message }: Trouble): Failure {
    if (kind === 'refused') return new Refusal('The store refused a statement.', message);
    if (!this.#isFailing) {
      const fields = { file: this.#file, reason: message };
      this.#log.error(fields, 'The data folder cannot be written; workflows that need no store go on running');
    }
    this.#isFailing = true;
    const detail =
      kind === 'no room' ? `The data folder cannot be written (${message}).` : "The store's database failed.";
    return new Failure('unavailable', detail, { harmless: kind !== 'failed', retryAfter: 1, privateDetail: message });
  }
}
