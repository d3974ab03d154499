/** Time as a run sees it. Workflow tests replace it, so that waits take no real time. */
export interface Clock {
  /** Milliseconds since the epoch, with fractions; never goes back. */
  now(): number;
  /**
   * Calls back once, unless the returned function is called first. A `wait` is time that the run wants to pass;
   * a `limit` is a deadline that it hopes not to reach.
   */
  after(milliseconds: number, callback: () => void, purpose: 'wait' | 'limit'): () => void;
}

/** Node fires a longer timer at once. */
const LONGEST_TIMER = 2 ** 31 - 1;
const { timeOrigin } = performance;

export const systemClock: Clock = {
  now: () => timeOrigin + performance.now(),
  after(milliseconds, callback) {
    let timer: NodeJS.Timeout;
    const arm = (left: number): void => {
      timer =
        left > LONGEST_TIMER
          ? setTimeout(arm, LONGEST_TIMER, left - LONGEST_TIMER)
          : setTimeout(callback, Math.ceil(left));
    };
    arm(milliseconds);
    return () => clearTimeout(timer);
  },
};
