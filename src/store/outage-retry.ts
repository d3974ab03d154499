import { setTimeout as sleep } from 'node:timers/promises';
import { type BackoffPolicy, backoff } from '../base/backoff.ts';
import type { Cancellation } from '../base/cancellation.ts';
import type { Log } from '../base/log.ts';
import { pause } from '../base/waiting.ts';
import { causeOf } from '../failure/cause-of.ts';
import { Failure } from '../failure/failure.ts';
import { Refusal } from './sql/sql.ts';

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

/**
 * Makes a change that is safe to make twice. With `whileAway`, it tries until the store takes it, and rejects when that
 * strikes: harmlessly if no try can have been stored.
 */
export async function untilStored<T>(change: () => Promise<T>, whileAway: Cancellation | undefined): Promise<T> {
  let isInDoubt = false;
  for (let attempt = 1; ; attempt++) {
    try {
      return await change();
    } catch (error) {
      const failure = Failure.from(error);
      isInDoubt ||= !failure.facts.harmless;
      const isOutage = failure.code === 'unavailable' && !(failure instanceof Refusal);
      if (!whileAway || !isOutage) throw failure.with({ harmless: !isInDoubt });
      await pause(backoff(attempt, BACKOFF), whileAway);
      if (whileAway.reason) throw whileAway.reason.with({ harmless: !isInDoubt });
    }
  }
}
