import type { Failure } from '../failure/failure.ts';
import type { Clock } from './clock.ts';

/** Tells work when to stop. An AbortSignal would do, but costs a quarter of a request's CPU time. */
export interface Cancellation {
  /** Set once the work should stop. The work then rejects with it, promptly. */
  readonly reason: Failure | undefined;
  /** When it will be cancelled at the latest, on the run's clock. */
  readonly deadline: number;
  /** Calls `listener` once on cancellation, but not if that has already happened. Returns how to unsubscribe. */
  subscribe(listener: (reason: Failure) => void): () => void;
}

/**
 * Settles as `work` does, or rejects as soon as it is cancelled. For work that others share, or that cannot be stopped.
 */
export function untilCancelled<T>(work: Promise<T>, cancellation: Cancellation): Promise<T> {
  return new Promise((resolve, reject) => {
    if (cancellation.reason) reject(cancellation.reason);
    const unsubscribe = cancellation.subscribe(reject);
    work.then(
      (result) => {
        unsubscribe();
        resolve(result);
      },
      (error) => {
        unsubscribe();
        reject(error);
      },
    );
  });
}

export function sleep(milliseconds: number, clock: Clock, cancellation: Cancellation): Promise<void> {
  return new Promise((resolve, reject) => {
    if (cancellation.reason) return reject(cancellation.reason);
    const stopTimer = clock.after(
      milliseconds,
      () => {
        unsubscribe();
        resolve();
      },
      'wait',
    );
    const unsubscribe = cancellation.subscribe((reason) => {
      stopTimer();
      reject(reason);
    });
  });
}

/**
 * A cancellation that is derived from others. It is a class because V8 puts the getter of an object literal in the old
 * heap, where it would keep its whole run alive until a full collection.
 */
export class DerivedCancellation implements Cancellation {
  readonly deadline: number;
  readonly subscribe: Cancellation['subscribe'];
  readonly #reason: () => Failure | undefined;

  constructor(deadline: number, reason: () => Failure | undefined, subscribe: Cancellation['subscribe']) {
    this.deadline = deadline;
    this.#reason = reason;
    this.subscribe = subscribe;
  }

  get reason(): Failure | undefined {
    return this.#reason();
  }
}

/** Is cancelled as soon as either of them is. */
export function eitherOf(first: Cancellation, second: Cancellation): Cancellation {
  return new DerivedCancellation(
    Math.min(first.deadline, second.deadline),
    () => first.reason ?? second.reason,
    (listener) => {
      const once: typeof listener = (reason) => {
        unsubscribe();
        listener(reason);
      };
      const subscriptions = [first.subscribe(once), second.subscribe(once)];
      const unsubscribe = (): void => {
        for (const end of subscriptions) end();
      };
      return unsubscribe;
    },
  );
}
