import sqlite, { type BindValues, type Database, type Statement } from 'node-sqlite3-wasm';
import { StartError } from '../../failure/start-error.ts';
import type { Guarded } from '../sql/sql.ts';
import { applyBatch, type Statements } from './commit-batch.ts';
import { lackOfRoom, openFile } from './database-file.ts';
import type { Answer, Notice, Request, Trouble } from './messages.ts';
import { schema } from './schema.ts';

const CAUSED_BY_VALUES = /constraint failed|too big|datatype mismatch|cannot store|Unsupported type/;
/** Lists have a statement for each choice of filters, so there is no natural bound. */
const MOST_PREPARED = 200;
const CHECK_LOG_EVERY_MS = 1000;
/** With more commits than this between two checks, SQLite soon overwrites its log by itself. */
const BUSY_COMMITS = 100;

/** The one connection to a SQLite database: in a file, or else in memory. It opens at the first request. */
export class Connection implements Statements {
  readonly #file: string | undefined;
  readonly #prepared = new Map<string, Statement>();
  #database: Database | undefined;
  /** Held back until the commit. */
  #notices: Notice[] = [];
  #now = 0;
  #lastPosition = 0;
  #rowsChanged = 0;
  /** Since the last check of the log. */
  #commits = 0;
  /** A crash may have left erased data in it. */
  #isLogEmpty = false;
  #logTimer: NodeJS.Timeout | undefined;

  constructor(file?: string) {
    this.#file = file;
  }

  answer(request: Request): Answer {
    // No two requests have the same time, so times keep the order in which things happened.
    this.#now = Math.max(Date.now(), this.#now + 0.001);
    try {
      const result = this.#perform(request);
      if (this.#database?.inTransaction) return { result, notices: [], hasWritten: false };
      return { result, notices: this.#notices.splice(0), hasWritten: this.#noteCommit(request) };
    } catch (error) {
      return { trouble: this.#giveUp(error as Error) };
    }
  }

  rows<Row>(text: string, values?: unknown[]): Row[] {
    return this.#withStatement(text, (statement) => statement.all(values as BindValues) as Row[]);
  }

  run(text: string, values: unknown[]): number {
    return this.#withStatement(text, (statement) => statement.run(values as BindValues).changes);
  }

  #perform(request: Request): unknown {
    if (request.kind === 'close') return this.#close();
    if (request.kind === 'query') {
      // After some errors, SQLite has already rolled back.
      if (request.text === 'rollback') return this.#rollBack();
      return this.rows(request.text, request.values?.map(toBindable));
    }
    this.run('begin', []);
    const result =
      request.kind === 'batch'
        ? applyBatch(this, request.lease, request.batch)
        : request.changes.map((change) => this.#applyGuarded(change));
    this.run('commit', []);
    return result;
  }

  #applyGuarded([[text, values], ...rest]: Guarded): boolean {
    const isMade = this.rows(text, values.map(toBindable)).length > 0;
    if (isMade) for (const [text, values] of rest) this.rows(text, values.map(toBindable));
    return isMade;
  }

  #open(): Database {
    const database = this.#file === undefined ? new sqlite.Database() : openFile(this.#file);
    if (this.#file === undefined) database.exec(schema);
    else this.#logTimer = setInterval(() => this.#emptyLogIfQuiet(), CHECK_LOG_EVERY_MS).unref();
    // Being deterministic lets SQLite call it once for a statement, and search an index by it.
    database.function('now_ms', () => this.#now, { deterministic: true });
    database.function('next_position', () => ++this.#lastPosition);
    database.function('notify', (channel, payload) => this.#notices.push([String(channel), String(payload)]));
    const last = database.get("select max(position) as position from runs where state = 'queued'");
    this.#lastPosition = Math.max(0, Number(last?.position));
    return database;
  }

  #withStatement<T>(text: string, use: (statement: Statement) => T): T {
    this.#database ??= this.#open();
    let statement = this.#prepared.get(text);
    if (!statement) {
      if (this.#prepared.size >= MOST_PREPARED) this.#forgetStatements();
      statement = this.#database.prepare(text.replaceAll('api_bridge.', '').replace(/\$(?=\d)/g, '?'));
      this.#prepared.set(text, statement);
    }
    return use(statement);
  }

  #forgetStatements(): void {
    for (const statement of this.#prepared.values()) {
      try {
        statement.finalize();
      } catch {
        // It is freed all the same, and only repeats the error of its last use.
      }
    }
    this.#prepared.clear();
  }

  #noteCommit({ kind }: Request): boolean {
    if (kind === 'close') return false;
    const before = this.#rowsChanged;
    this.#rowsChanged = Number(this.rows<{ total: number }>('select total_changes() as total')[0]?.total);
    if (this.#rowsChanged === before) return false;
    this.#commits++;
    this.#isLogEmpty = false;
    return true;
  }

  #rollBack(): [] {
    this.#notices = [];
    if (this.#database?.inTransaction) this.#database.exec('rollback');
    // Rows that were rolled back count as changed too.
    this.#rowsChanged = Number(this.#database?.get('select total_changes() as total')?.total);
    return [];
  }

  #giveUp(error: Error): Trouble {
    const { message } = error;
    if (error instanceof StartError) return { kind: 'unusable', message };
    // The library cannot use a statement again after an error.
    this.#forgetStatements();
    const lack = this.#file === undefined ? undefined : lackOfRoom(this.#file, error);
    this.#rollBack();
    if (CAUSED_BY_VALUES.test(message)) return { kind: 'refused', message };
    return lack ? { kind: 'no room', message: lack } : { kind: 'failed', message };
  }

  /** The write-ahead log still holds the earlier contents of pages whose data has been erased. */
  #emptyLogIfQuiet(): void {
    const isQuiet = this.#commits < BUSY_COMMITS;
    this.#commits = 0;
    if (this.#isLogEmpty || !isQuiet || this.#database?.inTransaction) return;
    try {
      this.#database?.exec('pragma wal_checkpoint(truncate)');
      this.#isLogEmpty = true;
    } catch {
      // The disk is full. The log is whole, and the next check tries again.
    }
  }

  #close(): void {
    clearInterval(this.#logTimer);
    this.#forgetStatements();
    this.#database?.close();
    this.#database = undefined;
  }
}

/** An array is read by `json_each`. */
function toBindable(value: unknown): unknown {
  return Array.isArray(value) ? JSON.stringify(value) : (value ?? null);
}
