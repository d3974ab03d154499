import type { NewRun } from '../../store/runs/run-store.ts';

/** Runs that may be busy at once. A run stops counting as busy once it is evidently waiting for something. */
const MOST_BUSY = 64;
const BUSY_FOR_MS = 1000;
/** Bounds the input that one claim reads from the store. */
const LARGEST_CLAIM = 16;

/**
 * Decides how many background runs may begin. A quarter of `limits.runsInFlight` is left to callers. A lane may hold
 * no more slots than are still free, so runs that all wait on one absent worker leave room for every other lane.
 */
export class Slots {
  readonly #room: () => number;
  readonly #leftToCallers: number;
  readonly #onFreed: () => void;
  readonly #byLane = new Map<string, number>();
  readonly #busy = new Map<string, NodeJS.Timeout>();
  /** Claimed, but not yet counted by `room`. */
  readonly #preparing = new Set<NewRun>();

  /** `room` gives how many more runs of any kind the instance can take. */
  constructor(runsInFlight: number, room: () => number, onFreed: () => void) {
    this.#room = room;
    this.#leftToCallers = Math.min(Math.ceil(runsInFlight / 4), runsInFlight - 1);
    this.#onFreed = onFreed;
  }

  /** At most half of the free slots, since one lane may get them all. */
  get claimable(): number {
    return Math.max(0, Math.min(LARGEST_CLAIM, MOST_BUSY - this.#busy.size, Math.ceil(this.#free / 2)));
  }

  get fullLanes(): string[] {
    return [...this.#byLane.keys()].filter((lane) => this.isFull(lane));
  }

  isFull(lane: string): boolean {
    return (this.#byLane.get(lane) ?? 0) >= this.#free;
  }

  take(run: NewRun): void {
    this.#byLane.set(run.lane, (this.#byLane.get(run.lane) ?? 0) + 1);
    this.#preparing.add(run);
    const timer = setTimeout(() => this.markWaiting(run.id), BUSY_FOR_MS);
    this.#busy.set(run.id, timer);
  }

  markStarted(run: NewRun): void {
    this.#preparing.delete(run);
  }

  markWaiting(id: string): void {
    if (this.#endBusy(id)) this.#onFreed();
  }

  free(run: NewRun): void {
    const left = (this.#byLane.get(run.lane) ?? 0) - 1;
    if (left > 0) this.#byLane.set(run.lane, left);
    else this.#byLane.delete(run.lane);
    this.#preparing.delete(run);
    this.#endBusy(run.id);
    this.#onFreed();
  }

  get #free(): number {
    return this.#room() - this.#leftToCallers - this.#preparing.size;
  }

  #endBusy(id: string): boolean {
    clearTimeout(this.#busy.get(id));
    return this.#busy.delete(id);
  }
}
