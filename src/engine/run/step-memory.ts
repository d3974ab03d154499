import type { Cancellation } from '../../base/cancellation.ts';
import type { TempFile } from '../../base/temp-file.ts';
import type { CostSeries } from '../../data/memory-cost.ts';
import type { ReplyMeter } from '../ports/upstream.ts';
import type { StepContext } from '../step-kind.ts';
import type { PassData } from './held-data.ts';
import type { RunFiles } from './run-files.ts';
import type { RunMemory } from './run-memory.ts';

/** What one step has of its run's memory: for the reply that it is reading, and for those that it has accepted. */
export class StepMemory implements ReplyMeter {
  /** It is reading the answer to a write, or is part of a rollback. */
  isOwed = false;
  series: CostSeries | undefined;
  readonly #run: RunMemory;
  readonly #step: Pick<StepContext, 'cancellation'>;
  readonly #pass: PassData | undefined;
  #reading = 0;
  #kept = 0;
  #isClosed = false;

  constructor(run: RunMemory, step: Pick<StepContext, 'cancellation'>, pass: PassData | undefined) {
    this.#pass = pass;
    this.#run = run;
    this.#step = step;
  }

  get files(): RunFiles | undefined {
    return this.#run.files;
  }

  createFile(): TempFile | undefined {
    return this.files?.create(this.#pass);
  }

  take(bytes: number, cancellation: Cancellation = this.#step.cancellation): Promise<void> | undefined {
    // A cache refresh goes on after its step.
    if (this.#isClosed) return undefined;
    const wait = this.isOwed
      ? this.#run.takeOwed(bytes, this.#reading + bytes, cancellation)
      : this.#run.take(bytes, cancellation);
    if (!wait) return void this.#note(bytes);
    return wait.then(() => this.#note(bytes));
  }

  give(bytes: number): void {
    if (this.#isClosed) return;
    this.#reading -= bytes;
    this.#run.account.add(-bytes);
  }

  /** Takes what is missing for the reply in hand to have `bytes`. One from a cache or a journal has none yet. */
  cover(bytes: number): Promise<void> | undefined {
    return bytes > this.#reading ? this.take(bytes - this.#reading) : undefined;
  }

  /** The reply in hand is not going to be accepted. */
  discard(): void {
    this.give(this.#reading);
  }

  /** The reply in hand is accepted. Gives its cost. */
  keep(): number {
    const cost = this.#reading;
    this.#kept += cost;
    this.#reading = 0;
    return cost;
  }

  /** Gives back a share of what was kept, and says how much that is. */
  release(share: number): number {
    const cost = Math.round(this.#kept * Math.min(1, share));
    this.#kept -= cost;
    this.#run.account.add(-cost);
    return cost;
  }

  close(): void {
    this.discard();
    this.#isClosed = true;
  }

  #note(bytes: number): void {
    if (this.#isClosed) this.#run.account.add(-bytes);
    else this.#reading += bytes;
  }
}

/** Kept out of `StepContext`, which is what plugins are promised. */
export function memoryOf(step: StepContext): StepMemory {
  return (step as StepContext & { memory: StepMemory }).memory;
}
