import type { Clock } from '../../base/clock.ts';

/** Most answers come within this time, and are then spared a trip through the store. */
const GRACE_MS = 1000;
/** A shorter wait is not worth putting a run away for. */
const LONG_WAIT_MS = 10_000;

/** Notices when all that a run is doing is waiting, and will be for long. */
export class Idleness {
  readonly #clock: Clock;
  readonly #onIdle: (due: number) => void;
  #atWork = 0;
  #waits: Set<{ due: number }> | undefined;
  #stopTimer: (() => void) | undefined;

  /** `onIdle` is given the time at which the run must be looked at again. */
  constructor(clock: Clock, onIdle: (due: number) => void) {
    this.#clock = clock;
    this.#onIdle = onIdle;
  }

  /** An effect has begun. Gives what to call when it is over. */
  work(): () => void {
    this.#atWork++;
    this.review();
    return () => {
      this.#atWork--;
      this.review();
    };
  }

  /** An effect that has begun now only waits, until `due` at the latest. Gives what to call when it stops. */
  wait(due: number): () => void {
    const wait = { due };
    this.#waits ??= new Set();
    this.#waits.add(wait);
    this.review();
    return () => {
      if (this.#waits?.delete(wait)) this.review();
    };
  }

  review(): void {
    this.#stopTimer?.();
    this.#stopTimer = undefined;
    const waits = this.#waits;
    if (!waits?.size || waits.size < this.#atWork) return;
    this.#stopTimer = this.#clock.after(GRACE_MS, () => this.#check(waits), 'limit');
  }

  #check(waits: Set<{ due: number }>): void {
    const due = [...waits].reduce((earliest, wait) => Math.min(earliest, wait.due), Infinity);
    if (due - this.#clock.now() >= LONG_WAIT_MS) this.#onIdle(due);
  }
}
