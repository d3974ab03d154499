import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';

const PATIENCE_MS = 300_000;

/** Asks `look` again and again, and resolves with its first truthy answer. `what` is for the error. */
export async function until(what, look, everyMs = 10) {
  for (const deadline = performance.now() + PATIENCE_MS; ; await sleep(everyMs)) {
    const found = await look();
    if (found) return found;
    assert.ok(performance.now() < deadline, `Gave up waiting until ${what}.`);
  }
}
