import { setTimeout as sleep } from 'node:timers/promises';

const PATIENCE_MS = 45_000;
const SHORTEST_PAUSE_MS = 20;
const LONGEST_PAUSE_MS = 200;

/**
 * Repeats `check` until it stops throwing, with patience enough for a loaded machine. The pauses grow with the wait, as
 * a check can cost a request or a process, and a wait for a broker or a lease takes many seconds.
 */
export async function eventually(check) {
  const start = performance.now();
  for (;;) {
    try {
      return await check();
    } catch (error) {
      const waited = performance.now() - start;
      if (waited > PATIENCE_MS) throw error;
      await sleep(Math.min(LONGEST_PAUSE_MS, Math.max(SHORTEST_PAUSE_MS, waited / 10)));
    }
  }
}
