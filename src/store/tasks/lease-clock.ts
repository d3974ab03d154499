import { NOW, type Sql } from '../sql/sql.ts';

const IS_LEASED_FOR_RUN = 'ended_at is null and run is not null and holder is not null and outcome is null';
const LAST_TICK = 'coalesce((select ticked_at from api_bridge.task_clock), 0)';

/**
 * Stops the leases of runs' tasks while no instance can take a worker's report. Instances note the time at each beat
 * while there is such a lease. One that has been away gives each lease back the time since the last note.
 */
export class LeaseClock {
  readonly #sql: Sql;
  readonly #longestGapMs: number;
  #tickedAt = -Infinity;
  #resuming: Promise<void> | undefined;

  constructor(sql: Sql, longestGapMs: number) {
    this.#sql = sql;
    this.#longestGapMs = longestGapMs;
  }

  /** Must come before anything that judges whether a lease has ended. */
  async resume(): Promise<void> {
    if (performance.now() - this.#tickedAt < this.#longestGapMs) return;
    this.#resuming ??= this.#makeUpForGap().finally(() => {
      this.#resuming = undefined;
    });
    await this.#resuming;
  }

  async tick(): Promise<void> {
    await this.resume();
    await this.#note();
  }

  async #makeUpForGap(): Promise<void> {
    // A lease may be younger than the last note, so none gets more than its whole length from now.
    const [resumed, whole] = [`lease_end + ${NOW} - ${LAST_TICK}`, `${NOW} + lease_ms`];
    await this.#sql.query(
      `update api_bridge.tasks set lease_end = case when ${resumed} < ${whole} then ${resumed} else ${whole} end
       where ${IS_LEASED_FOR_RUN} and lease_end > ${LAST_TICK} and lease_end < ${whole}`,
    );
    await this.#note();
  }

  async #note(): Promise<void> {
    const sentAt = performance.now();
    await this.#sql.query(
      `update api_bridge.task_clock set ticked_at = ${NOW}
       where exists (select 1 from api_bridge.tasks where ${IS_LEASED_FOR_RUN})`,
    );
    this.#tickedAt = sentAt;
  }
}
