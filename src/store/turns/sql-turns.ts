import type { Instance } from '../sql/instance.ts';
import type { Database, Sql } from '../sql/sql.ts';
import type { TurnStore } from './turn-store.ts';

export const TURN_CHANNEL = 'api_bridge_turn';

/** Word for word the conditions of indexes. */
const HAS_TURN = "state in ('granted', 'held')";
const IS_IN_LINE = "state in ('waiting', 'returning')";
const OF_KEY = 'key = $1';
const BACK_OF_LINE = `(select coalesce(max(position), 0) + 1 from api_bridge.turns where ${OF_KEY} and ${IS_IN_LINE})`;
const runIs = (condition: string): string =>
  `exists (select 1 from api_bridge.runs where runs.id = turns.run and (${condition}))`;
const NEEDS_TURN = runIs("runs.ended_at is null or (runs.state = 'interrupted' and runs.attention)");
const CAN_GO_ON = runIs('runs.input is not null');

/**
 * A place is `waiting`, then `granted` when its turn has come, and `held` once its run has heard of that. When a run that
 * could be rerun ends, its places are `lapsed`, and a rerun makes them `returning`, at the back of the line.
 */
export class SqlTurns implements TurnStore {
  readonly #database: Database;
  #listener: (run: string | undefined) => void = () => {};

  private constructor(database: Database) {
    this.#database = database;
  }

  static async open(database: Database, instance: Instance): Promise<SqlTurns> {
    const turns = new SqlTurns(database);
    await database.listen(TURN_CHANNEL, (run) => turns.#listener(run));
    instance.afterEachBeat(() => turns.#moveOn(`${HAS_TURN} and not ${NEEDS_TURN}`, []));
    return turns;
  }

  join(key: string, run: string): Promise<boolean> {
    return this.#withKeys([key], async (sql) => {
      await enterLine(sql, key, run);
      if ((await settle(sql, key, run)) !== run) return false;
      await sql.query(`update api_bridge.turns set state = 'held' where ${OF_KEY} and run = $2 and state = 'granted'`, [
        key,
        run,
      ]);
      return true;
    });
  }

  reserve(key: string, run: string): Promise<void> {
    return this.#withKeys([key], async (sql) => {
      await enterLine(sql, key, run);
      await settle(sql, key);
    });
  }

  leave(key: string, run: string): Promise<void> {
    return this.#withKeys([key], async (sql) => {
      await sql.query(`delete from api_bridge.turns where ${OF_KEY} and run = $2 and state <> 'held'`, [key, run]);
      await settle(sql, key);
    });
  }

  async regain(run: string): Promise<boolean> {
    const keys = await this.#keysWhere('run = $1', [run]);
    // All at once, so that two reruns stand in the same order in every line, and cannot wait for each other.
    return this.#withKeys(keys, async (sql) => {
      for (const key of keys) {
        await sql.query(
          `update api_bridge.turns set state = 'returning', position = ${BACK_OF_LINE}
           where ${OF_KEY} and run = $2 and state = 'lapsed'`,
          [key, run],
        );
        await settle(sql, key, run);
      }
      await sql.query("update api_bridge.turns set state = 'held' where run = $1 and state = 'granted'", [run]);
      const lacking = await sql.query("select 1 from api_bridge.turns where run = $1 and state = 'returning'", [run]);
      return lacking.length === 0;
    });
  }

  passOn(run: string): Promise<void> {
    return this.#moveOn('run = $1', [run]);
  }

  async ahead(run: string): Promise<string | undefined> {
    const [row] = await this.#database.query<{ run: string }>(
      `select run from api_bridge.turns where ${HAS_TURN}
       and key in (select key from api_bridge.turns where run = $1 and ${IS_IN_LINE}) limit 1`,
      [run],
    );
    return row?.run;
  }

  async countWaiting(): Promise<number> {
    const [row] = await this.#database.query<{ count: number }>(
      `select cast(count(distinct run) as integer) as count from api_bridge.turns
       where ${IS_IN_LINE} and ${runIs('runs.ended_at is null')}`,
    );
    return row?.count ?? 0;
  }

  onGranted(listener: (run: string | undefined) => void): void {
    this.#listener = listener;
  }

  async expire(): Promise<void> {
    await this.#database.query(`delete from api_bridge.turns where state = 'lapsed' and not ${CAN_GO_ON}`);
  }

  async #moveOn(condition: string, values: unknown[]): Promise<void> {
    for (const key of await this.#keysWhere(condition, values)) await this.#withKeys([key], (sql) => settle(sql, key));
  }

  /** Sorted, so that all instances take their locks in one order. */
  async #keysWhere(condition: string, values: unknown[]): Promise<string[]> {
    const rows = await this.#database.query<{ key: string }>(
      `select key from api_bridge.turns where ${condition}`,
      values,
    );
    return rows.map(({ key }) => key).sort();
  }

  #withKeys<T>(keys: readonly string[], work: (sql: Sql) => Promise<T>): Promise<T> {
    const { lockUntilCommit } = this.#database.dialect;
    return this.#database.transaction(async (sql) => {
      if (lockUntilCommit) for (const key of keys) await sql.query(lockUntilCommit, [`api_bridge.turn ${key}`]);
      return work(sql);
    });
  }
}

async function enterLine(sql: Sql, key: string, run: string): Promise<void> {
  await sql.query(
    `insert into api_bridge.turns (key, run, state, position)
     values ($1, $2, 'waiting', ${BACK_OF_LINE})
     on conflict (key, run) do update set state = 'waiting', position = excluded.position
     where turns.state = 'lapsed'`,
    [key, run],
  );
}

/** Passes the turn down the line until a run that needs it has it, and gives that run. `asker` needs no telling. */
async function settle(sql: Sql, key: string, asker?: string): Promise<string | undefined> {
  for (;;) {
    const [holder] = await sql.query<{ run: string; needs_turn: boolean; is_owed: boolean }>(
      `select run, ${NEEDS_TURN} as needs_turn, ${CAN_GO_ON} as is_owed from api_bridge.turns where ${OF_KEY} and ${HAS_TURN}`,
      [key],
    );
    if (holder?.needs_turn) return holder.run;
    if (holder) {
      const end = holder.is_owed ? "update api_bridge.turns set state = 'lapsed'" : 'delete from api_bridge.turns';
      await sql.query(`${end} where ${OF_KEY} and run = $2`, [key, holder.run]);
    }
    const [next] = await sql.query<{ run: string }>(
      `update api_bridge.turns set state = 'granted' where ${OF_KEY}
       and run = (select run from api_bridge.turns where ${OF_KEY} and ${IS_IN_LINE} order by position limit 1) returning run`,
      [key],
    );
    if (!next) return undefined;
    if (next.run !== asker) await sql.query(`select api_bridge.notify('${TURN_CHANNEL}', $1)`, [next.run]);
  }
}
