import type { Clock } from '../../base/clock.ts';

/**
 * The default timeout of a run that can `await`. It stands still while the run waits for a signal, so it cannot be a
 * deadline, which every step below would take for its own.
 */
export class WorkTime {
  #allowed: number;
  #usedBefore: number;
  /** Since when it has been running, if it is. */
  #since: number | undefined;
  /** It starts held, until the run has been replayed. */
  #holds = 1;
  #stopTimer: (() => void) | undefined;
  readonly #clock: Clock;
  readonly #onSpent: (allowed: number) => void;

  constructor(allowed: number, used: number, clock: Clock, onSpent: (allowed: number) => void) {
    this.#allowed = allowed;
    this.#usedBefore = used;
    this.#clock = clock;
    this.#onSpent = onSpent;
  }

  get used(): number {
    return this.#usedBefore + (this.#since === undefined ? 0 : this.#clock.now() - this.#since);
  }

  /** When it runs out; never, while it is held. */
  get deadline(): number {
    return this.#since === undefined ? Infinity : this.#since + this.#allowed - this.#usedBefore;
  }

  allow(milliseconds: number): void {
    this.hold();
    this.#allowed = milliseconds;
    this.release();
  }

  hold(): void {
    this.#holds++;
    this.#usedBefore = this.used;
    this.#since = undefined;
    this.#stopTimer?.();
  }

  release(): void {
    if (--this.#holds > 0) return;
    this.#since = this.#clock.now();
    const left = Math.max(0, this.#allowed - this.#usedBefore);
    if (left < Infinity) this.#stopTimer = this.#clock.after(left, () => this.#onSpent(this.#allowed), 'limit');
  }
}
