import { type Cancellation, sleep } from './cancellation.ts';
import { systemClock } from './clock.ts';

// For the loops that last as long as the bridge does. To them a stop is a normal end, so these waits resolve on it.

/** Waits in real time, or until `stop` if that comes first. */
export function pause(milliseconds: number, stop: Cancellation): Promise<void> {
  return sleep(milliseconds, systemClock, stop).catch(() => {});
}

/** Resolves on `stop`, or rejects when `watch` reports a failure. `watch` is not called if the stop has already come. */
export function untilStopped(stop: Cancellation, watch: (fail: (error: unknown) => void) => void): Promise<void> {
  return new Promise((resolve, reject) => {
    if (stop.reason) return resolve();
    const unsubscribe = stop.subscribe(() => resolve());
    watch((error) => {
      unsubscribe();
      reject(error);
    });
  });
}

/** Settles as `work` does, or rejects when the time is up. The work itself goes on. */
export function within<T>(milliseconds: number, work: Promise<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => reject(new Error('timed out')), milliseconds);
    work.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}
