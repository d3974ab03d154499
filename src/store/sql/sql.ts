import { Failure } from '../../failure/failure.ts';

/**
 * Statements that SQLite and PostgreSQL both understand. They number their values `$1`, `$2`, and put `api_bridge.`
 * before each table and before these functions:
 *
 * - `now_ms()`: the database's time, in milliseconds since the epoch, as all times of runs, tasks and state are stored.
 * - `notify(channel, payload)`: tells those who `listen`, at the commit.
 * - `next_position()`: a place at the back of the queue of runs.
 *
 * Every error is an `unavailable` Failure, marked `harmless` if the statement certainly had no effect.
 */
export interface Sql {
  /** Resolves with the rows. SQLite gives a boolean as 0 or 1. */
  query<Row>(text: string, values?: unknown[]): Promise<Row[]>;
}

export type Statement = [text: string, values: unknown[]];

/** A change, and what follows from it. The rest are run only if the first gives a row. */
export type Guarded = [first: Statement, ...rest: Statement[]];

export interface Database extends Sql {
  readonly dialect: Dialect;
  /** Commits unless `work` rejects. `work` must use no other connection than `sql`, and wait for nothing slow. */
  transaction<T>(work: (sql: Sql) => Promise<T>): Promise<T>;
  /**
   * Commits all of these or none, and says of each whether its first statement gave a row. For changes that many runs
   * make at once: a `transaction` has SQLite to itself for several turns of the event loop, and a sync of its own.
   */
  commitGuarded(changes: readonly Guarded[]): Promise<boolean[]>;
  /** Hears each `notify` on a channel. After a reconnect it is called with no payload: some may have been missed. */
  listen(channel: string, listener: (payload: string | undefined) => void): Promise<void>;
  /** Keeps out other instances' holders of this lock. This `work` may be slow and may use the database. */
  withLock<T>(key: string, work: () => Promise<T>): Promise<T>;
}

/** What the two databases spell differently. */
export interface Dialect {
  /** The condition that `column` is in the array given as `parameter`. */
  isAmong(column: string, parameter: string): string;
  /** Ends a `select` whose rows are about to change, so that it passes over those that another instance is changing. */
  readonly skipLocked: string;
  /** The statement that keeps others with the same `$1` out until the commit, where transactions can overlap at all. */
  readonly lockUntilCommit?: string;
}

/** The database works, but will never take this statement with these values, so trying again is of no use. */
export class Refusal extends Failure {
  constructor(detail: string, privateDetail?: string) {
    super('unavailable', detail, { harmless: true, privateDetail });
  }
}

export function storeClosed(harmless = true): Failure {
  return new Failure('unavailable', 'The store is closed.', { harmless });
}

export const NOW = 'api_bridge.now_ms()';

const NEEDS_NO_ESCAPES = /^[\w.:-]*$/;

/** Neither database keeps `\0` in text and UTF-8 cannot hold a lone surrogate, so users' text is stored in JSON's escapes. */
export function toColumn(text: string): string {
  return NEEDS_NO_ESCAPES.test(text) ? text : JSON.stringify(text).slice(1, -1);
}

export function fromColumn(column: string): string {
  return JSON.parse(`"${column}"`);
}

/** Ids come from URLs and workers, and PostgreSQL answers a malformed one with an error. */
export function isUuid(id: string): boolean {
  return /^[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}$/.test(id);
}
