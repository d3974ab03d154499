import type { Rate } from '../data/quantities.ts';

/**
 * Allows `count` calls in any span of `perMs`. A token bucket would need less memory, but lets twice that many through
 * in the first span, which is enough to be throttled by an upstream with the same limit.
 */
export class RateWindow {
  readonly #rate: Rate;
  /** When calls were allowed. Those before `#oldest` have left the window. */
  readonly #times: number[] = [];
  #oldest = 0;

  constructor(rate: Rate) {
    this.#rate = rate;
  }

  /** Counts a call and gives 0, or gives the milliseconds until one is allowed. `now` must never go back. */
  take(now: number): number {
    const { count, perMs } = this.#rate;
    let first = this.#times[this.#oldest];
    while (first !== undefined && first + perMs <= now) first = this.#times[++this.#oldest];
    if (first !== undefined && this.#times.length - this.#oldest >= count) return first + perMs - now;
    if (this.#oldest * 2 > this.#times.length) {
      this.#times.splice(0, this.#oldest);
      this.#oldest = 0;
    }
    this.#times.push(now);
    return 0;
  }
}
