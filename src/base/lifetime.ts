import type { Failure } from '../failure/failure.ts';
import { type Cancellation, DerivedCancellation } from './cancellation.ts';
import type { Clock } from './clock.ts';
import { Roster } from './roster.ts';

type Listener = (reason: Failure) => void;

/**
 * The span in which some work may go on, nested in its parent's. It ends in one of two ways: `stop` cancels reads and
 * lets writes in flight finish, so that their outcome is known; `abort` cancels everything.
 */
export class Lifetime implements Cancellation {
  reason: Failure | undefined;
  abortReason: Failure | undefined;
  deadline: number;
  #readers: Roster<Listener> | undefined;
  #writers: Roster<Listener> | undefined;
  #children: Roster<Lifetime> | undefined;
  readonly #root: Lifetime;
  readonly #leaveParent: (() => void) | undefined;
  #timeoutReason: (() => Failure) | undefined;
  /** The root has the only timer, set for the earliest deadline below it. */
  #alarm: { at: number; cancel(): void } | undefined;

  constructor(parent?: Lifetime) {
    this.#root = parent ? parent.#root : this;
    this.reason = parent?.reason;
    this.abortReason = parent?.abortReason;
    this.deadline = parent?.deadline ?? Number.POSITIVE_INFINITY;
    if (!parent) return;
    parent.#children ??= new Roster();
    this.#leaveParent = parent.#children.add(this);
  }

  /** Aborts after `milliseconds`, unless an earlier deadline already applies. */
  limit(milliseconds: number, clock: Clock, reason: () => Failure, now = clock.now()): this {
    if (now + milliseconds >= this.deadline) return this;
    this.deadline = now + milliseconds;
    this.#timeoutReason = reason;
    this.#root.#wakeIn(milliseconds, now, clock);
    return this;
  }

  subscribe(listener: Listener): () => void {
    this.#readers ??= new Roster();
    return this.#readers.add(listener);
  }

  /** For a write in flight: `abort` cancels it, and `stop` does not. */
  forWrites(): Cancellation {
    return new DerivedCancellation(
      this.deadline,
      () => this.abortReason,
      (listener) => {
        this.#writers ??= new Roster();
        return this.#writers.add(listener);
      },
    );
  }

  stop(reason: Failure): void {
    if (this.reason) return;
    this.reason = reason;
    for (const child of this.#children?.members() ?? []) child.stop(reason);
    for (const listener of this.#readers?.members() ?? []) listener(reason);
  }

  abort(reason: Failure): void {
    if (this.abortReason) return;
    this.abortReason = reason;
    for (const child of this.#children?.members() ?? []) child.abort(reason);
    this.stop(reason);
    for (const listener of this.#writers?.members() ?? []) listener(reason);
  }

  /** Must be called when the work is over. */
  close(): void {
    this.#alarm?.cancel();
    this.#leaveParent?.();
  }

  #wakeIn(milliseconds: number, now: number, clock: Clock): void {
    if (this.#alarm && this.#alarm.at <= now + milliseconds) return;
    this.#alarm?.cancel();
    this.#alarm = { at: now + milliseconds, cancel: clock.after(milliseconds, () => this.#wake(clock), 'limit') };
  }

  #wake(clock: Clock): void {
    // A timer can fire a little early, and what it was set for is due all the same.
    const now = Math.max(clock.now(), this.#alarm?.at ?? 0);
    this.#alarm = undefined;
    const next = this.#expire(now);
    if (next < Number.POSITIVE_INFINITY) this.#wakeIn(next - now, now, clock);
  }

  /** Aborts whatever is due here or below, and gives the next deadline. */
  #expire(now: number): number {
    if (this.#timeoutReason && this.deadline <= now) this.abort(this.#timeoutReason());
    if (this.abortReason) return Number.POSITIVE_INFINITY;
    const children = this.#children?.members() ?? [];
    return children.reduce((next, child) => Math.min(next, child.#expire(now)), this.deadline);
  }
}

/** Runs `work` until `outer` is cancelled or `milliseconds` have passed. */
export async function withTimeLimit<T>(
  outer: Cancellation,
  clock: Clock,
  milliseconds: number,
  reason: () => Failure,
  work: (cancellation: Cancellation) => Promise<T>,
): Promise<T> {
  if (outer.reason || outer.deadline <= clock.now() + milliseconds) return work(outer);
  const lifetime = new Lifetime().limit(milliseconds, clock, reason);
  const unsubscribe = outer.subscribe((cause) => lifetime.abort(cause));
  try {
    return await work(lifetime);
  } finally {
    unsubscribe();
    lifetime.close();
  }
}
