import { LRUCache } from 'lru-cache';
import { RateWindow } from '../base/rate-window.ts';
import { formatDuration, type Rate } from '../data/quantities.ts';
import { Failure } from '../failure/failure.ts';

const MOST_BYTES = 32 * 2 ** 20;
const WINDOW_BYTES = 300;
/** A window holds the time of each call that it counts, in a list that can be twice as long as it need be. */
const CALL_BYTES = 16;

/** An issuer's `rateLimit`, counted for each subject. When memory is short, the one who has been quiet longest is forgotten. */
export class SubjectRates {
  readonly #rate: Rate;
  readonly #subjects: LRUCache<string, { window: RateWindow; calls: number }>;

  constructor(rate: Rate, mostBytes = MOST_BYTES) {
    this.#rate = rate;
    this.#subjects = new LRUCache({
      maxSize: mostBytes,
      // The cache would refuse an entry larger than itself, and that subject would have no limit.
      sizeCalculation: ({ calls }, id) => Math.min(WINDOW_BYTES + id.length + calls * CALL_BYTES, mostBytes),
    });
  }

  /** Counts one request. Throws `rate_limited` past the rate. */
  charge(callerId: string): void {
    const { count, perMs } = this.#rate;
    const { window, calls } = this.#subjects.get(callerId) ?? { window: new RateWindow(this.#rate), calls: 0 };
    if (calls < count) this.#subjects.set(callerId, { window, calls: calls + 1 });
    const wait = window.take(performance.now());
    if (wait === 0) return;
    const detail = `This caller has passed its rateLimit (${count} in ${formatDuration(perMs)}).`;
    throw new Failure('rate_limited', detail, { retryAfter: wait / 1000 });
  }
}
