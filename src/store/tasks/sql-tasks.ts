import type { Instance } from '../sql/instance.ts';
import { type Database, fromColumn, isUuid, NOW, toColumn } from '../sql/sql.ts';
import { LeaseClock } from './lease-clock.ts';
import { AS_ENDED, DESERTED, NEVER, REPORTED_CHANNEL } from './task-rows.ts';
import {
  type ChangeResult,
  type ClaimedTask,
  ENDED_TASKS_KEPT_MS,
  type NewTask,
  type StoredTask,
  type TaskChange,
  type TaskListener,
  type TaskStore,
} from './task-store.ts';

const OFFERED_CHANNEL = 'api_bridge_task_offered';
const ANNOUNCE_OFFERED = `api_bridge.notify('${OFFERED_CHANNEL}', queue)`;

const IS_OPEN = `ended_at is null and outcome is null and lease_end > ${NOW}`;
const HAS_LAPSED = `ended_at is null and outcome is null and lease_end <= ${NOW}`;
const STATE = `case
  when verdict is not null then verdict
  when lease_end <> ${DESERTED} and lease_end <= coalesce(ended_at, ${NOW}) then 'lapsed'
  when ended_at is not null then 'cancelled'
  when due_at is null then 'leased' else 'offered' end`;
const RUN_STATE = '(select state from api_bridge.runs where runs.id = tasks.run)';

/** A later callback is announced by the beat after it is due. */
const LONGEST_TIMED_CALLBACK_MS = 60_000;
const BEATS_BETWEEN_PURGES = 60;
const PURGED_AT_ONCE = 1000;
const POLLS_KEPT_MS = 60_000;

/**
 * The tasks of all instances, in one table. A worker may poll one instance and report to another. A task is on offer
 * from `due_at`, if that is set, and is open until it has an outcome or an `ended_at`.
 */
export class SqlTasks implements TaskStore {
  readonly #database: Database;
  readonly #instance: Instance;
  readonly #clock: LeaseClock;
  readonly #isOnOffer: string;
  #listener: TaskListener | undefined;
  /** Numbers this instance's offers and endings, so that an offer that arrives late cannot undo a later ending. */
  #tickets = 0;
  #beats = 0;

  private constructor(database: Database, instance: Instance) {
    this.#database = database;
    this.#instance = instance;
    this.#clock = new LeaseClock(database, instance.lapseMs * 0.3);
    // A silent instance's own task is held back: its run may be gone, and waiting does no harm.
    this.#isOnOffer = `due_at <= ${NOW} and lease_end > ${NOW} and (run is not null or ${instance.sqlIsAlive('instance')})`;
  }

  static async open(database: Database, instance: Instance): Promise<SqlTasks> {
    const tasks = new SqlTasks(database, instance);
    await database.listen(OFFERED_CHANNEL, (queue) => queue && tasks.#listener?.offered(queue));
    await database.listen(REPORTED_CHANNEL, (id) => id && tasks.#listener?.reported(id));
    instance.afterEachBeat(() => tasks.#tend());
    return tasks;
  }

  async offer({ id, queue, payload, run }: NewTask): Promise<void> {
    await this.#database.query(
      `insert into api_bridge.tasks as task (id, queue, run, instance, ticket, offered_at, due_at, payload)
       values ($1, $2, $3, $4, $5, ${NOW}, ${NOW}, $6)
       on conflict (id) do update set
         queue = excluded.queue, run = excluded.run, instance = excluded.instance, ticket = excluded.ticket,
         offered_at = excluded.offered_at, due_at = excluded.due_at, payload = excluded.payload,
         ended_at = null, lease_end = ${NEVER}
       where excluded.run is not null and task.ended_at is not null and task.holder is null
         and (task.instance <> excluded.instance or task.ticket < excluded.ticket)
       returning ${ANNOUNCE_OFFERED}`,
      [id, queue, run, this.#instance.id, ++this.#tickets, payload],
    );
  }

  async claim(queue: string, holder: string, count: number, leaseMs: number): Promise<ClaimedTask[]> {
    await this.#clock.resume();
    const rows = await this.#database.query<ClaimedTask & { offered_at: number }>(
      `with next as materialized (
         select id from api_bridge.tasks where queue = $1 and ${this.#isOnOffer} and coalesce(holder, $2) = $2
         order by due_at limit $3 ${this.#database.dialect.skipLocked}
       )
       update api_bridge.tasks set due_at = null, holder = $2, lease_ms = $4, lease_end = ${NOW} + $4, polls = polls + 1
       where id in (select id from next) returning id, payload, polls, progress, offered_at`,
      [queue, toColumn(holder), count, leaseMs],
    );
    return rows.sort((a, b) => a.offered_at - b.offered_at).map(({ offered_at: _, ...task }) => task);
  }

  async giveBack(ids: readonly string[]): Promise<void> {
    await this.#database.query(
      `update api_bridge.tasks set
         due_at = ${NOW}, polls = polls - 1,
         holder = case when polls > 1 then holder end,
         lease_end = case when polls > 1 then lease_end else ${NEVER} end
       where ${this.#isAmongIds} and ${IS_OPEN} returning ${ANNOUNCE_OFFERED}`,
      [ids],
    );
  }

  async change(id: string, holder: string, change: TaskChange): Promise<ChangeResult> {
    if (!isUuid(id)) return 'unknown';
    await this.#clock.resume();
    const [assignments, values] = assignmentsOf(change);
    const [changed] = await this.#database.query<{ queue: string }>(
      `update api_bridge.tasks set ${assignments} where id = $1 and holder = $2 and ${IS_OPEN}
       returning queue, case when outcome is not null then api_bridge.notify('${REPORTED_CHANNEL}', cast(id as text)) end`,
      [id, toColumn(holder), ...values],
    );
    if (changed) {
      if ('callback' in change && change.callback) this.#announceIn(change.callback.afterMs, changed.queue);
      return 'changed';
    }
    const [task] = await this.#database.query<{ holder: string | null }>(
      'select holder from api_bridge.tasks where id = $1',
      [id],
    );
    if (!task) return 'unknown';
    return task.holder === toColumn(holder) ? 'ignored' : 'foreign';
  }

  async outcomes(ids: readonly string[]): Promise<Map<string, string | null>> {
    await this.#clock.resume();
    const rows = await this.#database.query<{ id: string; outcome: string | null; has_lapsed: boolean }>(
      `select id, outcome, ${HAS_LAPSED} as has_lapsed from api_bridge.tasks
       where ${this.#isAmongIds} and (
         outcome is not null or ${HAS_LAPSED} or ended_at is not null and (holder is not null or lease_end = ${DESERTED}))`,
      [ids],
    );
    const outcomes = new Map(rows.filter((row) => !row.has_lapsed).map(({ id, outcome }) => [id, outcome]));
    if (outcomes.size === rows.length) return outcomes;
    // Ending a lapsed task is a write, so that it and a last-moment update cannot both succeed.
    const lapsed = await this.#database.query<{ id: string }>(
      `update api_bridge.tasks set ${AS_ENDED} where ${this.#isAmongIds} and ${HAS_LAPSED} returning id`,
      [ids],
    );
    for (const { id } of lapsed) outcomes.set(id, null);
    return outcomes;
  }

  withdraw(id: string): Promise<boolean> {
    return this.#endIf(id, 'task.holder is null');
  }

  async end(id: string): Promise<void> {
    await this.#endIf(id, 'true');
  }

  async find(id: string): Promise<StoredTask | undefined> {
    if (!isUuid(id)) return undefined;
    await this.#clock.resume();
    const [task] = await this.#database.query<StoredTask>(
      `select ${STATE} as state, holder, polls, payload, progress, outcome, coalesce(logs, '') as logs
       from api_bridge.tasks where id = $1`,
      [id],
    );
    return task && { ...task, holder: task.holder === null ? null : fromColumn(task.holder) };
  }

  async appendLogs(id: string, text: string, longest: number): Promise<boolean> {
    const longer = "coalesce(logs, '') || $2";
    const rows = await this.#database.query(
      `update api_bridge.tasks set logs = ${longer} where id = $1 and length(${longer}) <= $3 returning id`,
      [id, text, longest],
    );
    return rows.length > 0;
  }

  async notePoll(queue: string): Promise<void> {
    await this.#database.query(
      `insert into api_bridge.task_polls (queue, polled_at) values ($1, ${NOW})
       on conflict (queue) do update set polled_at = excluded.polled_at`,
      [queue],
    );
  }

  async polledWithin(queues: readonly string[], milliseconds: number): Promise<Set<string>> {
    const rows = await this.#database.query<{ queue: string }>(
      `select queue from api_bridge.task_polls
       where ${this.#database.dialect.isAmong('queue', '$1')} and polled_at > ${NOW} - $2`,
      [queues, milliseconds],
    );
    return new Set(rows.map(({ queue }) => queue));
  }

  listen(listener: TaskListener): void {
    this.#listener = listener;
  }

  get #isAmongIds(): string {
    return this.#database.dialect.isAmong('id', '$1');
  }

  /** Leaves a row even if there was none, so that an offer that is still on its way has no effect. */
  async #endIf(id: string, condition: string): Promise<boolean> {
    const rows = await this.#database.query(
      `insert into api_bridge.tasks as task (id, instance, ticket, ended_at) values ($1, $2, $3, ${NOW})
       on conflict (id) do update set ${AS_ENDED}, instance = excluded.instance, ticket = excluded.ticket
       where ${condition} returning id`,
      [id, this.#instance.id, ++this.#tickets],
    );
    return rows.length > 0;
  }

  #announceIn(afterMs: number, queue: string): void {
    // A timer can fire a little early.
    if (afterMs <= LONGEST_TIMED_CALLBACK_MS) setTimeout(() => this.#listener?.offered(queue), afterMs + 2).unref();
  }

  /** Announces the queues that have tasks, which covers callbacks and missed notifications, and clears up. */
  async #tend(): Promise<void> {
    await this.#clock.tick();
    // A task can be offered a moment before its run's first commit arrives.
    await this.#database.query(
      `update api_bridge.tasks set ${AS_ENDED} where ended_at is null and run is not null
       and coalesce(${RUN_STATE} in ('completed', 'cancelled'), offered_at < ${NOW} - $1)`,
      [this.#instance.lapseMs],
    );
    const queues = await this.#database.query<{ queue: string }>(
      `select distinct queue from api_bridge.tasks where ${this.#isOnOffer}`,
    );
    for (const { queue } of queues) this.#listener?.offered(queue);
    if (this.#beats++ % BEATS_BETWEEN_PURGES === 0) await this.#purge();
  }

  /** An ended task is remembered while its run can go on. That run would otherwise offer it a second time. */
  async #purge(): Promise<void> {
    await this.#database.query(`delete from api_bridge.task_polls where polled_at < ${NOW} - $1`, [POLLS_KEPT_MS]);
    let deleted: unknown[];
    do {
      deleted = await this.#database.query(
        `with old as materialized (
           select id from api_bridge.tasks
           where ended_at < ${NOW} - $1 and coalesce(${RUN_STATE} in ('completed', 'cancelled'), true)
           limit ${PURGED_AT_ONCE} ${this.#database.dialect.skipLocked}
         )
         delete from api_bridge.tasks where id in (select id from old) returning id`,
        [ENDED_TASKS_KEPT_MS],
      );
    } while (deleted.length >= PURGED_AT_ONCE);
  }
}

/** With their values, from `$3` on. */
function assignmentsOf(change: TaskChange): [string, unknown[]] {
  if ('outcome' in change) return ['due_at = null, outcome = $3, verdict = $4', [change.outcome, change.verdict]];
  const { leaseMs, callback } = change;
  return [
    `lease_ms = $3, lease_end = ${NOW} + $3, due_at = ${NOW} + $4, progress = coalesce($5, progress)`,
    [leaseMs, callback?.afterMs, callback?.progress],
  ];
}
