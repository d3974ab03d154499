import { expect, it } from 'vitest';
import { ScriptMemory } from './memory.ts';
import { loadQuickJs } from './quickjs.ts';

// This fails if another build of QuickJS lays out its memory otherwise, which would let state pass between rounds.
it('restores everything but the stack and the unused heap', async () => {
  const wasmMemory = new ScriptMemory(0);
  const context = (await loadQuickJs(wasmMemory)).newContext();
  const bytes = Buffer.from(wasmMemory.buffer);
  const before = Buffer.from(bytes);
  const restore = wasmMemory.snapshot();
  const code = 'Object.prototype.seen = Array.from({ length: 2e4 }, (_, n) => ({ n, at: new Date(n).toString() }))';
  context.evalCode(code).unwrap();
  restore();

  const heapStart = context.runtime.rt.value;
  const stackStart = heapStart - 5 * 2 ** 20;
  expect(stackStart).toBeGreaterThan(0);
  expect(stackStart).toBeLessThan(256 * 1024);
  expect(bytes.subarray(0, stackStart).equals(before.subarray(0, stackStart))).toBe(true);
  const heapEnd = before.findLastIndex((byte) => byte !== 0) + 1;
  expect(bytes.subarray(heapStart, heapEnd).equals(before.subarray(heapStart, heapEnd))).toBe(true);
  expect(context.dump(context.evalCode('typeof {}.seen').unwrap())).toBe('undefined');
});
