import { setTimeout as sleep } from 'node:timers/promises';
import { type BackoffPolicy, backoff } from '../base/backoff.ts';
import type { Log } from '../base/log.ts';
import { causeOf } from '../failure/cause-of.ts';

const BACKOFF: BackoffPolicy = { first: 50, longest: 1000 };
const PATIENCE_WHEN_STOPPING_MS = 20_000;

/** Repeats a call to the store until it succeeds, so that an outage delays a change instead of losing it. */
export class OutageRetry {
  readonly #log: Log;
  #isStopping = false;

  constructor(log: Log) {
    this.#log = log;
  }

  /** `what` and `fields` are for the log. Rejects only once the bridge is stopping and the store stays away. */
  async keepTrying<T>(what: string, fields: Record<string, unknown>, call: () => Promise<T>): Promise<T> {
    let giveUpAt = Infinity;
    for (let attempt = 1; ; attempt++) {
      try {
        return await call();
      } catch (error) {
        if (attempt === 1) this.#log.warn({ ...fields, ...causeOf(error) }, `Cannot ${what} yet`);
        if (this.#isStopping) giveUpAt = Math.min(giveUpAt, performance.now() + PATIENCE_WHEN_STOPPING_MS);
        if (performance.now() >= giveUpAt) throw error;
        await sleep(backoff(attempt, BACKOFF));
      }
    }
  }

  stopSoon(): void {
    this.#isStopping = true;
  }
}
