export interface BackoffPolicy {
  /** Milliseconds to wait after the first failure. Each further failure doubles the wait. */
  first: number;
  /** The doubling stops here. Jitter is applied afterwards. */
  longest?: number;
  /**
   * Spreads the waits at random, so that clients that failed together do not all return together.
   * 0.25 makes a wait up to a quarter longer, and -0.25 up to a quarter shorter.
   */
  jitter?: number;
}

/** Milliseconds to wait after `failures` failures in a row, counted from 1. */
export function backoff(failures: number, { first, longest = Infinity, jitter = 0 }: BackoffPolicy): number {
  return Math.min(first * 2 ** (failures - 1), longest) * (1 + Math.random() * jitter);
}
