import type { Instance } from '../sql/instance.ts';
import { type Database, fromColumn, isUuid, NOW, type Sql, toColumn } from '../sql/sql.ts';
import type { NewSignal, SendResult, SignalStore, Waiter } from './signal-store.ts';

export const SIGNAL_CHANNEL = 'api_bridge_signal';

/** Word for word the condition of an index. */
export const HAS_NEWS = "state in ('ready', 'late')";
const MARK_LATE = `update api_bridge.runs set attention = true where not attention
  and id in (select run from api_bridge.waiters where ${HAS_NEWS} and state = 'late')`;
/**
 * The waiter gave up on a write that is then undone. A later attempt may make that write anew and wait under the same
 * key, and nothing tells the answers apart: the success of a charge that was refunded would ship the order. So the key's
 * signals are all late.
 */
const HOLDS_KEY = `(state in ('gone', 'late') and undoable
  and not exists (select 1 from api_bridge.runs where runs.id = waiters.run and runs.state = 'completed')
  and not exists (select 1 from api_bridge.waiters sibling where sibling.run = waiters.run
    and sibling.round = waiters.round and sibling.key = waiters.key and sibling.state = 'open'))`;

/**
 * The waiter has had its answer, or a person has seen it. More may come, such as "captured" after "authorised", and
 * nobody minds those until another attempt or run waits under the same key.
 */
const MAY_HEAR_MORE = `(undoable and state in ('taken', 'repeated', 'gone', 'late', 'dismissed')
  and exists (select 1 from api_bridge.runs where runs.id = waiters.run and runs.state <> 'completed'))`;
const HAS_RIVAL = `exists (select 1 from api_bridge.waiters rival where rival.key = waiters.key and rival.state = 'open'
  and rival.undoable and (rival.run <> waiters.run or rival.round <> waiters.round))`;

/**
 * A waiter is `open` while it is in line, `ready` once it has a signal, and `told` once its run was woken for that.
 * If it stops waiting it is `gone`, then `late` if the signal still comes, and `dismissed` once a person has seen that.
 * One that follows an undoable write stays as `taken` after it has had its signal, until its run completes.
 * It is `repeated` if that signal has come once more.
 */
export class SqlSignals implements SignalStore {
  readonly #database: Database;
  #listener: (waiter: string | undefined) => void = () => {};

  private constructor(database: Database) {
    this.#database = database;
  }

  static async open(database: Database, instance: Instance): Promise<SqlSignals> {
    const signals = new SqlSignals(database);
    await database.listen(SIGNAL_CHANNEL, (waiter) => signals.#listener(waiter));
    // A run that was still going when its signal came late has stored its own `attention` since.
    instance.afterEachBeat(async () => void (await database.query(MARK_LATE)));
    return signals;
  }

  send({ key, id, value, tenant, byPerson }: NewSignal): Promise<SendResult> {
    const holdsKey = byPerson ? 'false' : `(${HOLDS_KEY} or (${MAY_HEAR_MORE} and ${HAS_RIVAL}))`;
    return this.#withKey(key, async (sql) => {
      const [waiter] = await sql.query<{ id: string; run: string; state: string }>(
        `select id, run, state, ${holdsKey} as holds from api_bridge.waiters
         where key = $1 and (state = 'gone' or ${holdsKey} or (state = 'open' and (until is null or until > ${NOW})))
         order by holds desc, state <> 'open', since limit 1`,
        [key],
      );
      const stored = await sql.query(
        `insert into api_bridge.signals (key, id, stored_at, waiter, run, value, tenant)
         values ($1, $2, ${NOW}, $3, $4, $5, $6)
         on conflict do nothing returning 1`,
        [key, id, waiter?.id ?? null, waiter?.run ?? null, value, tenant ?? null],
      );
      if (stored.length === 0) return byPerson ? { outcome: 'duplicate' } : noteRepeat(sql, key);
      if (!waiter) return { outcome: 'kept' };
      const isLate = waiter.state !== 'open';
      await announce(sql, waiter, isLate ? 'late' : 'ready');
      return { outcome: isLate ? 'late' : 'delivered', run: waiter.run };
    });
  }

  take(waiter: Waiter): Promise<string | undefined> {
    const { id, run, round, followsUndoable, key } = waiter;
    const { isAmong } = this.#database.dialect;
    return this.#withKey(key, async (sql) => {
      if (followsUndoable) await giveKeptToEarlier(sql, waiter);
      // A run that waits for a key again, in a later pass or a rerun, is in time for the signal that was late before.
      const replaced = await sql.query<{ id: string }>(
        `delete from api_bridge.waiters where key = $1 and run = $2 and round = $3
         and state in ('gone', 'late', 'dismissed') returning id`,
        [key, run, round],
      );
      const [signal] = await sql.query<{ id: string; value: string }>(
        `update api_bridge.signals set waiter = $2, run = $3 where key = $1 and id = (
           select id from api_bridge.signals
           where key = $1 and value is not null and (waiter is null or ${isAmong('waiter', '$4')})
           order by coalesce(waiter, '') <> $2, stored_at limit 1
         ) returning id, value`,
        [key, id, run, [id, ...replaced.map((each) => each.id)]],
      );
      if (signal && replaced.length > 0) {
        // Of several that were late, the others are now kept for the next `await`.
        await sql.query(
          `update api_bridge.signals set waiter = null, run = null
           where key = $1 and id <> $2 and ${isAmong('waiter', '$3')}`,
          [key, signal.id, replaced.map((each) => each.id)],
        );
      }
      if (signal) await leaveWithSignal(sql, waiter);
      else await add(sql, waiter, 'open');
      return signal?.value;
    });
  }

  forgo(waiter: Waiter): Promise<void> {
    return this.#withKey(waiter.key, (sql) => add(sql, waiter, 'taken'));
  }

  giveUp(waiter: Waiter, mindsLateSignal: boolean): Promise<string | undefined> {
    const { id, key } = waiter;
    return this.#withKey(key, async (sql) => {
      const [signal] = await sql.query<{ value: string }>(
        `select value from api_bridge.signals where key = $1 and value is not null and waiter = $2
           and not exists (select 1 from api_bridge.waiters where id = $2 and state in ('late', 'dismissed'))`,
        [key, id],
      );
      if (signal) await leaveWithSignal(sql, waiter);
      else if (!mindsLateSignal) await sql.query('delete from api_bridge.waiters where id = $1', [id]);
      else
        await sql.query(
          `update api_bridge.waiters set state = 'gone', since = ${NOW} where id = $1 and state = 'open'`,
          [id],
        );
      return signal?.value;
    });
  }

  async ofRun(run: string): Promise<{ waiting: string[]; late: string[] }> {
    const rows = isUuid(run)
      ? await this.#database.query<{ label: string; state: string }>(
          'select label, state from api_bridge.waiters where run = $1 order by since',
          [run],
        )
      : [];
    const labels = (...states: string[]): string[] =>
      rows.filter(({ state }) => states.includes(state)).map(({ label }) => fromColumn(label));
    return { waiting: labels('open'), late: labels('late', 'dismissed') };
  }

  dismiss(run: string): Promise<void> {
    return this.#database.transaction(async (sql) => {
      await sql.query("update api_bridge.waiters set state = 'dismissed' where run = $1 and state = 'late'", [run]);
      await sql.query('update api_bridge.runs set attention = false where id = $1 and ended_at is null', [run]);
    });
  }

  onDelivered(listener: (waiter: string | undefined) => void): void {
    this.#listener = listener;
  }

  async expire(keepFor: number): Promise<void> {
    const isOver = (table: string): string =>
      `not exists (select 1 from api_bridge.runs where runs.id = ${table}.run and (runs.input is not null or runs.attention))`;
    // The run of a waiter with no journal is not in the store, and has had a minute to take its signal.
    const isSpent = `value is not null and run is not null and stored_at < ${NOW} - 60000 and ${isOver('signals')}`;
    // Found through their signals, since no index has these states, and most waiters are still waiting.
    await this.#database.query(
      `delete from api_bridge.waiters where id in (select waiter from api_bridge.signals where ${isSpent})
         and state in ('taken', 'repeated') and not ${MAY_HEAR_MORE}`,
    );
    await this.#database.query(`update api_bridge.signals set value = null where ${isSpent}`);
    await this.#database.query(
      `delete from api_bridge.signals where stored_at < ${NOW} - $1 and (value is null or run is null)`,
      [keepFor],
    );
    await this.#database.query(
      `delete from api_bridge.waiters where since < ${NOW} - $1 and (state in ('gone', 'dismissed') or ${isOver('waiters')})
         and coalesce(until, 0) < ${NOW}`,
      [keepFor],
    );
  }

  /** Otherwise a signal and its waiter could each be stored just too late for the other to see. */
  #withKey<T>(key: string, work: (sql: Sql) => Promise<T>): Promise<T> {
    const { lockUntilCommit } = this.#database.dialect;
    return this.#database.transaction(async (sql) => {
      if (lockUntilCommit) await sql.query(lockUntilCommit, [`api_bridge.signal ${key}`]);
      return work(sql);
    });
  }
}

async function add(sql: Sql, waiter: Waiter, state: 'open' | 'taken'): Promise<void> {
  const { id, run, key, label, until, round, followsUndoable } = waiter;
  await sql.query(
    `insert into api_bridge.waiters (id, run, key, label, state, since, until, round, undoable)
     values ($1, $2, $3, $4, $5, ${NOW}, $6, $7, $8) on conflict do nothing`,
    [id, run, key, toColumn(label), state, until ?? null, round, followsUndoable],
  );
}

async function leaveWithSignal(sql: Sql, waiter: Waiter): Promise<void> {
  await sql.query('delete from api_bridge.waiters where id = $1', [waiter.id]);
  if (waiter.followsUndoable) await add(sql, waiter, 'taken');
}

async function announce(sql: Sql, { id, run }: Pick<Waiter, 'id' | 'run'>, state: 'ready' | 'late'): Promise<void> {
  await sql.query(
    `update api_bridge.waiters set state = $2 where id = $1 returning api_bridge.notify('${SIGNAL_CHANNEL}', id)`,
    [id, state],
  );
  if (state === 'late') await sql.query('update api_bridge.runs set attention = true where id = $1', [run]);
}

/** The webhook of a write that was made anew can be the same as that of the undone one, so a repeat may be news. */
async function noteRepeat(sql: Sql, key: string): Promise<SendResult> {
  const [earlier] = await sql.query<Pick<Waiter, 'id' | 'run'>>(
    `select id, run from api_bridge.waiters where key = $1 and ${MAY_HEAR_MORE} and ${HAS_RIVAL} order by since limit 1`,
    [key],
  );
  if (earlier) {
    await announce(sql, earlier, 'late');
    return { outcome: 'late', run: earlier.run };
  }
  await sql.query("update api_bridge.waiters set state = 'repeated' where key = $1 and state = 'taken'", [key]);
  return { outcome: 'duplicate' };
}

/** Signals that were kept under a key which another attempt or run has used may be about its write. They are late. */
async function giveKeptToEarlier(sql: Sql, { key, run, round }: Waiter): Promise<void> {
  const [earlier] = await sql.query<Pick<Waiter, 'id' | 'run'> & { state: string }>(
    `select id, run, state from api_bridge.waiters where key = $1 and (run <> $2 or round <> $3) and ${MAY_HEAR_MORE}
     order by state <> 'repeated', since limit 1`,
    [key, run, round],
  );
  if (!earlier) return;
  const given = await sql.query(
    'update api_bridge.signals set waiter = $2, run = $3 where key = $1 and waiter is null returning 1',
    [key, earlier.id, earlier.run],
  );
  if (given.length > 0 || earlier.state === 'repeated') await announce(sql, earlier, 'late');
}
