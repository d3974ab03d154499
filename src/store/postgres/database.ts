import { Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import pg from 'pg';
import type { Log } from '../../base/log.ts';
import { Failure } from '../../failure/failure.ts';
import { StartError } from '../../failure/start-error.ts';
import { LAPSE_MS } from '../sql/instance.ts';
import { type Database, type Dialect, type Guarded, Refusal, type Sql } from '../sql/sql.ts';
import { Link, reasonOf } from './link.ts';
import { migrate } from './migrations.ts';
import { certificateAdvice, withPsqlSslModes } from './tls.ts';

/** An "@" or "#" further on means that a password was cut short, and its rest would be shown as a host's name. */
const WELL_FORMED_URL = /^postgres(?:ql)?:\/\/[^/?#]*(?:[/?][^@#]*)?$/;
const LOCK_RETRY = 25;
const CLOSE_LIMIT = 1000;
/**
 * Set once connected, because PgBouncer refuses them as start-up parameters. The second frees the locks of an instance
 * that vanishes in the middle of a transaction. The third makes times come back with every digit.
 */
const SESSION_SETTINGS =
  "set statement_timeout = '10s'; set idle_in_transaction_session_timeout = '8s'; set extra_float_digits = 3";
const NO_TIME_LIMITS = 'set statement_timeout = 0; set idle_in_transaction_session_timeout = 0';
/** The classes of SQLSTATE that a statement's values cause: cardinality, data, integrity, and the server's limits. */
const CAUSED_BY_VALUES = /^(?:21|22|23|54)/;
const DEADLOCK = '40P01';

/** A migrated database. Rejects with a StartError, which never holds the URL. */
export async function openDatabase(url: string, log: Log, lapseMs = LAPSE_MS): Promise<PostgresDatabase> {
  if (!WELL_FORMED_URL.test(url)) {
    throw new StartError(
      'The store must be a URL such as postgres://user:password@host:5432/database, ' +
        'with any @ / ? # or % inside its parts percent-encoded.',
    );
  }
  const database = new PostgresDatabase(url, log);
  try {
    await database.connect();
    await migrate(database, lapseMs, log);
    return database;
  } catch (error) {
    await database.close();
    if (error instanceof StartError) throw error;
    const reason = error instanceof Failure ? error.facts.privateDetail : reasonOf(error);
    throw new StartError(`The PostgreSQL store cannot be opened: ${reason}${certificateAdvice(error)}`);
  }
}

export class PostgresDatabase implements Database {
  readonly dialect: Dialect = {
    isAmong: (column, parameter) => `(${column} = any(${parameter}))`,
    skipLocked: 'for update skip locked',
    lockUntilCommit: 'select pg_advisory_xact_lock(hashtextextended($1, 0))',
  };
  readonly #pool: pg.Pool;
  /** For the shared commits and the heartbeat, which must not wait behind slow lists. */
  readonly #urgentPool: pg.Pool;
  readonly #slowPool: pg.Pool;
  /** Apart from the pool, so that holders of locks cannot use up the connections that their work needs. */
  readonly #lockPool: pg.Pool;
  readonly #link: Link;
  readonly #sockets = new Set<Socket>();
  readonly #log: Log;
  #isDown = false;

  constructor(url: string, log: Log) {
    this.#log = log;
    const settings: pg.ClientConfig = {
      connectionString: withPsqlSslModes(url),
      fallback_application_name: 'api-bridge',
      connectionTimeoutMillis: 5000,
      query_timeout: 12_000,
      stream: () => this.#newPoolSocket(),
    };
    this.#pool = newPool({ ...settings, max: 8 });
    this.#urgentPool = newPool({ ...settings, max: 2 });
    this.#slowPool = newPool({ ...settings, max: 1, maxUses: 1, query_timeout: undefined }, NO_TIME_LIMITS);
    this.#lockPool = newPool({ ...settings, max: 4 });
    this.#link = new Link(
      { ...settings, stream: () => this.#newSocket() },
      { down: (reason) => this.#wentDown(reason), up: () => this.#cameUp() },
    );
  }

  connect(): Promise<void> {
    return this.#link.open();
  }

  query<Row>(text: string, values?: unknown[]): Promise<Row[]> {
    return this.#withClient(this.#pool, (client) => run<Row>(client, text, values, false));
  }

  /** For a statement that is sent all the time: each connection prepares it once, under `name`. */
  urgentQuery<Row>(name: string, text: string, values: unknown[]): Promise<Row[]> {
    return this.#withClient(this.#urgentPool, async (client) => {
      for (;;) {
        try {
          return await run<Row>(client, { name, text }, values, false);
        } catch (error) {
          // Two instances' batches can each wait for a key that the other has taken. One is undone, and goes second.
          if (((error as Failure).facts.cause as pg.DatabaseError | undefined)?.code !== DEADLOCK) throw error;
        }
      }
    });
  }

  transaction<T>(work: (sql: Sql) => Promise<T>): Promise<T> {
    return this.#transaction(this.#pool, work);
  }

  commitGuarded(changes: readonly Guarded[]): Promise<boolean[]> {
    return this.transaction(async (sql) => {
      const made: boolean[] = [];
      for (const [first, ...rest] of changes) {
        const isMade = (await sql.query(...first)).length > 0;
        if (isMade) for (const statement of rest) await sql.query(...statement);
        made.push(isMade);
      }
      return made;
    });
  }

  /** With no time limits, for migrating or copying a whole store. */
  slowTransaction<T>(work: (sql: Sql) => Promise<T>): Promise<T> {
    return this.#transaction(this.#slowPool, work);
  }

  listen(channel: string, listener: (payload: string | undefined) => void): Promise<void> {
    return this.#link.listen(channel, listener);
  }

  withLock<T>(key: string, work: () => Promise<T>): Promise<T> {
    return this.#withClient(this.#lockPool, async (client) => {
      const ask = <Row>(text: string, values?: unknown[]): Promise<Row[]> => run(client, text, values, true);
      await ask('begin');
      const tryLock = 'select 1 where pg_try_advisory_xact_lock(hashtextextended($1, 0))';
      while ((await ask(tryLock, [`api_bridge.lock ${key}`])).length === 0) await sleep(LOCK_RETRY);
      // The lock ends with the connection, so errors here need no answer; what the work has done still counts.
      const stayAlive = setInterval(() => ask('select 1').catch(() => {}), 2000);
      try {
        return await work();
      } finally {
        clearInterval(stayAlive);
        await ask('rollback').catch(() => client.end());
      }
    });
  }

  async close(): Promise<void> {
    this.#isDown = true;
    const pools = [this.#pool, this.#urgentPool, this.#slowPool, this.#lockPool];
    const ended = Promise.allSettled([this.#link.close(), ...pools.map((pool) => pool.end())]);
    await Promise.race([ended, sleep(CLOSE_LIMIT, undefined, { ref: false })]);
    this.#dropSockets();
  }

  #transaction<T>(pool: pg.Pool, work: (sql: Sql) => Promise<T>): Promise<T> {
    return this.#withClient(pool, async (client) => {
      const sql: Sql = { query: (text, values) => run(client, text, values, true) };
      await sql.query('begin isolation level read committed');
      let result: T;
      try {
        result = await work(sql);
      } catch (error) {
        if (!isLost(error)) await sql.query('rollback');
        throw error;
      }
      await run(client, 'commit', undefined, false);
      return result;
    });
  }

  async #withClient<T>(pool: pg.Pool, work: (client: pg.PoolClient) => Promise<T>): Promise<T> {
    if (this.#isDown) throw unreachable(true);
    const client = await pool.connect().catch((error) => Promise.reject(unreachable(true, error)));
    let isSuspect = false;
    try {
      return await work(client);
    } catch (error) {
      isSuspect = isLost(error);
      throw error;
    } finally {
      client.release(isSuspect);
    }
  }

  #newSocket(): Socket {
    const socket = new Socket();
    this.#sockets.add(socket);
    return socket.once('close', () => this.#sockets.delete(socket));
  }

  /** When its connections are dropped, a pool opens new ones for those in its queue, who must not wait again. */
  #newPoolSocket(): Socket {
    const socket = this.#newSocket();
    if (this.#isDown) process.nextTick(() => socket.destroy());
    return socket;
  }

  /** Fails at once whatever is waiting for an answer. */
  #dropSockets(): void {
    for (const socket of this.#sockets) socket.destroy();
  }

  #wentDown(reason: string): void {
    if (this.#isDown) return;
    this.#isDown = true;
    this.#dropSockets();
    this.#log.error({ reason }, 'PostgreSQL cannot be reached; registered workflows go on running');
  }

  #cameUp(): void {
    if (this.#isDown) this.#log.info({}, 'PostgreSQL is back');
    this.#isDown = false;
  }
}

/** The driver also reports a broken connection as an event, which would end the process if nobody listened. */
function newPool(settings: pg.PoolConfig, sessionSettings = SESSION_SETTINGS): pg.Pool {
  const ignore = (): void => {};
  const onConnect = (client: pg.ClientBase): Promise<unknown> => client.on('error', ignore).query(sessionSettings);
  return new pg.Pool({ ...settings, onConnect }).on('error', ignore);
}

async function run<Row>(
  client: pg.ClientBase,
  statement: string | pg.QueryConfig,
  values: unknown[] | undefined,
  isUncommitted: boolean,
): Promise<Row[]> {
  try {
    return (await client.query(statement, values)).rows;
  } catch (error) {
    // Classes 08 and 57P end the connection, which can happen after a commit.
    if (!(error instanceof pg.DatabaseError) || /^(?:08|57P)/.test(error.code ?? '')) {
      throw unreachable(isUncommitted, error);
    }
    // The server's own words can quote a value.
    const detail = `The store refused a statement (SQLSTATE ${error.code}).`;
    if (CAUSED_BY_VALUES.test(error.code ?? '')) throw new Refusal(detail, error.message);
    throw new Failure('unavailable', detail, {
      harmless: true,
      privateDetail: error.message,
      cause: { code: error.code },
    });
  }
}

function unreachable(harmless: boolean, error?: unknown): Failure {
  const detail = harmless ? '' : ' A change may or may not have been stored.';
  const privateDetail = error === undefined ? 'the connection was lost' : reasonOf(error);
  return new Failure('unavailable', `The store cannot be reached.${detail}`, {
    harmless,
    retryAfter: 1,
    privateDetail,
  });
}

/** The connection is in no known state, so it is closed, which also rolls back. */
function isLost(error: unknown): boolean {
  return error instanceof Failure && error.code === 'unavailable';
}
