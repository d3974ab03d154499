/** Milliseconds of background work, after which requests get a turn. */
export const SLICE_MS = 2;

/** How many milliseconds to rest after work that began at `started`, so that it takes a twentieth of the time. */
export function restAfter(started: number): number {
  return Math.min((performance.now() - started) * 19, 1000);
}
