import { type Clock, systemClock } from '../base/clock.ts';
import type { RunObserver } from '../engine/run-options.ts';
import type { RunTrace, StepTrace } from '../engine/trace.ts';

interface Timer {
  at: number;
  purpose: 'wait' | 'limit';
  callback: () => void;
}

/** Real time given to steps that are not waiting for this clock: they may be loading a parser, or sharing another's call. */
const PATIENCE = 1000;

/**
 * Time that stands still while a run works, and jumps to the next timer once all its steps are waiting. It must observe
 * the run to know when that is.
 */
export class VirtualClock implements Clock, RunObserver {
  #now: number;
  readonly #timers = new Set<Timer>();
  readonly #running = new Set<StepTrace>();
  /** Ids of the steps seen to hold others, which wait for those and not for the clock. */
  readonly #containers = new Set<string>();
  #holds = 0;
  #isReviewDue = false;
  #stopPatience: (() => void) | undefined;

  constructor(start = Date.now()) {
    this.#now = start;
  }

  now(): number {
    return this.#now;
  }

  after(milliseconds: number, callback: () => void, purpose: Timer['purpose']): () => void {
    const timer = { at: this.#now + milliseconds, purpose, callback };
    this.#timers.add(timer);
    this.#changed();
    return () => {
      this.#timers.delete(timer);
      this.#changed();
    };
  }

  /** Stops time until `work` ends, however long that really takes. */
  hold<T>(work: Promise<T>): Promise<T> {
    this.#holds++;
    this.#changed();
    return work.finally(() => {
      this.#holds--;
      this.#changed();
    });
  }

  stepStarted(step: StepTrace, run: RunTrace): void {
    const parent = step.parent === undefined ? undefined : run.steps[step.parent];
    if (parent) this.#containers.add(parent.id);
    this.#running.add(step);
    this.#changed();
  }

  stepEnded(step: StepTrace): void {
    this.#running.delete(step);
    this.#changed();
  }

  #changed(): void {
    this.#stopPatience?.();
    if (this.#isReviewDue) return;
    this.#isReviewDue = true;
    setImmediate(() => {
      this.#isReviewDue = false;
      this.#review();
    });
  }

  #review(): void {
    let next: Timer | undefined;
    let waits = 0;
    for (const timer of this.#timers) {
      if (timer.purpose === 'wait') waits++;
      if (timer.at < (next?.at ?? Infinity)) next = timer;
    }
    if (!next) return;
    const due = next;
    if (due.at <= this.#now) this.#fire(due);
    else if (this.#holds === 0) this.#advanceTo(due, waits);
  }

  #advanceTo(due: Timer, waits: number): void {
    const working = [...this.#running].filter(({ id }) => !this.#containers.has(id)).length;
    if (waits > 0 && working <= waits) {
      this.#fire(due);
    } else {
      // If no step is sleeping, a plugin's step is at work. It gets its whole timeout in real time.
      const patience = waits > 0 ? PATIENCE : Math.max(PATIENCE, due.at - this.#now);
      this.#stopPatience = systemClock.after(patience, () => this.#fire(due), 'limit');
    }
  }

  #fire(timer: Timer): void {
    this.#timers.delete(timer);
    this.#now = Math.max(this.#now, timer.at);
    this.#changed();
    timer.callback();
  }
}
