import { HAS_NEWS, SIGNAL_CHANNEL } from '../signals/sql-signals.ts';
import type { Instance } from '../sql/instance.ts';
import { type Database, NOW } from '../sql/sql.ts';
import { REPORTED_CHANNEL } from '../tasks/task-rows.ts';
import { TURN_CHANNEL } from '../turns/sql-turns.ts';
import { ANNOUNCE_QUEUED, AS_PUT_BACK } from './run-rows.ts';

/** Runs are looked for once a beat, so one is woken this early, and waits out the rest in memory. */
const EARLY_MS = 2000;

const WAKE = `update api_bridge.runs set ${AS_PUT_BACK}, due_at = null`;
/** Only a waiting run has a `due_at`. Put like this, the condition keeps the planner from going through them all. */
const IS_WAITING = 'coalesce(due_at, 0) > 0';
const FOR_TIME = `${WAKE} where due_at is not null and due_at <= ${NOW} + ${EARLY_MS} returning ${ANNOUNCE_QUEUED}`;
const FOR_TASKS = wakeRuns(
  `select run from api_bridge.tasks where run is not null and holder is not null and ended_at is null
   and (outcome is not null or lease_end <= ${NOW})`,
);

/** The statement that queues those of the runs that are waiting. */
export function wakeRuns(ids: string): string {
  return `${WAKE} where id in (${ids}) and ${IS_WAITING} returning ${ANNOUNCE_QUEUED}`;
}

/**
 * Queues the waiting runs whose time, signal, turn or worker's answer has come. It looks whenever one is announced,
 * after a run is put away, and on each beat, so it does not matter which came first or who was there to hear it.
 */
export class Waking {
  readonly #database: Database;
  #isLooking = false;
  #mustLookAgain = false;

  private constructor(database: Database) {
    this.#database = database;
  }

  static async open(database: Database, instance: Instance): Promise<Waking> {
    const waking = new Waking(database);
    for (const channel of [SIGNAL_CHANNEL, TURN_CHANNEL, REPORTED_CHANNEL])
      await database.listen(channel, () => waking.look());
    instance.afterEachBeat(async () => {
      waking.look();
      await database.query(FOR_TIME);
    });
    return waking;
  }

  look(): void {
    this.#mustLookAgain = true;
    if (!this.#isLooking) void this.#keepLooking();
  }

  async #keepLooking(): Promise<void> {
    this.#isLooking = true;
    while (this.#mustLookAgain) {
      this.#mustLookAgain = false;
      // If the store is away, the next beat looks again.
      await this.#wake().catch(() => {});
    }
    this.#isLooking = false;
  }

  async #wakeForTurns(): Promise<void> {
    const database = this.#database;
    const granted = await database.query<{ key: string; run: string }>(
      `select key, run from api_bridge.turns where state = 'granted'
       and exists (select 1 from api_bridge.runs where runs.id = turns.run and ${IS_WAITING})`,
    );
    for (const { key, run } of granted) {
      await database.query(wakeRuns('$1'), [run]);
      // A turn that its run no longer asks for must not wake it again and again.
      await database.query(
        "update api_bridge.turns set state = 'held' where key = $1 and run = $2 and state = 'granted'",
        [key, run],
      );
    }
  }

  async #wake(): Promise<void> {
    const database = this.#database;
    const { isAmong } = database.dialect;
    await database.query(FOR_TASKS);
    await this.#wakeForTurns();
    const ready = await database.query<{ id: string }>(
      `select id from api_bridge.waiters where ${HAS_NEWS} and state = 'ready'
       and exists (select 1 from api_bridge.runs where runs.id = waiters.run and ${IS_WAITING}) limit 1000`,
    );
    if (ready.length === 0) return;
    const values = [ready.map(({ id }) => id)];
    await database.query(wakeRuns(`select run from api_bridge.waiters where ${isAmong('id', '$1')}`), values);
    // A signal that its run no longer asks for must not wake it again and again.
    await database.query(
      `update api_bridge.waiters set state = 'told' where state = 'ready' and ${isAmong('id', '$1')}`,
      values,
    );
    this.#mustLookAgain = true;
  }
}
