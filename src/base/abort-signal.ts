import type { Failure } from '../failure/failure.ts';
import type { Cancellation } from './cancellation.ts';

// Libraries cancel with an AbortSignal, and the bridge with a Cancellation. These two convert between them.

/** Is cancelled with `reason` when `signal` aborts. Without a signal, it never is. */
export function cancelledBy(signal: AbortSignal | undefined, reason: Failure): Cancellation {
  return {
    get reason() {
      return signal?.aborted ? reason : undefined;
    },
    deadline: Number.POSITIVE_INFINITY,
    subscribe(listener) {
      const onAbort = (): void => listener(reason);
      signal?.addEventListener('abort', onAbort);
      return () => signal?.removeEventListener('abort', onAbort);
    },
  };
}

/** Runs `work` with a signal that aborts on cancellation. */
export async function withAbortSignal<T>(
  cancellation: Cancellation,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const controller = new AbortController();
  if (cancellation.reason) controller.abort(cancellation.reason);
  const unsubscribe = cancellation.subscribe((reason) => controller.abort(reason));
  try {
    return await work(controller.signal);
  } finally {
    unsubscribe();
  }
}
