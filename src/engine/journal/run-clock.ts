import type { Clock } from '../../base/clock.ts';

/**
 * Time as a journalled run sees it. A recovered run seems to have started just long enough ago to be where it was cut
 * off, so time in which no instance ran it counts towards no timeout. While it is replayed, the clock shows the time of
 * the entry last given, and no timer fires.
 */
export class RunClock implements Clock {
  readonly #real: Clock;
  /** Says whether a deadline that has come must not take effect yet. */
  readonly #putsOffDeadline: () => boolean;
  readonly #origin: number;
  #discounted = 0;
  #replayedTo: number | undefined;
  readonly #unarmed = new Set<() => void>();

  /** `ranFor` is undefined for a run that is new. */
  constructor(real: Clock, ranFor: number | undefined, putsOffDeadline: () => boolean) {
    this.#real = real;
    this.#putsOffDeadline = putsOffDeadline;
    this.#origin = real.now() - (ranFor ?? 0);
    this.#replayedTo = ranFor === undefined ? undefined : 0;
  }

  /** How long the run has been running, for the next instance that takes it up. */
  get ranFor(): number {
    return this.now() - this.#origin - this.#discounted;
  }

  now(): number {
    return this.#replayedTo === undefined ? this.#real.now() : this.#origin + this.#replayedTo;
  }

  after(milliseconds: number, callback: () => void, purpose: 'wait' | 'limit'): () => void {
    const due = this.now() + milliseconds;
    let cancel = (): void => void this.#unarmed.delete(arm);
    const fire = (): void => {
      if (purpose === 'limit' && this.#putsOffDeadline()) cancel = this.#real.after(milliseconds, callback, purpose);
      else callback();
    };
    const arm = (): void => {
      cancel = this.#real.after(Math.max(0, due - this.#real.now()), fire, purpose);
    };
    if (this.#replayedTo === undefined) arm();
    else this.#unarmed.add(arm);
    return () => cancel();
  }

  replayTo(ranFor: number): void {
    if (this.#replayedTo !== undefined) this.#replayedTo = Math.max(this.#replayedTo, ranFor);
  }

  endReplay(): void {
    this.#replayedTo = undefined;
    for (const arm of this.#unarmed) arm();
    this.#unarmed.clear();
  }

  /** Time spent waiting for the store is not the run's own. */
  discount(milliseconds: number): void {
    this.#discounted += milliseconds;
  }
}
