import { LRUCache } from 'lru-cache';
import type { MemoryBudget } from '../base/memory-budget.ts';
import type { Cache } from '../engine/ports/cache.ts';

/** What an entry costs beside its key and value. */
const ENTRY_OVERHEAD = 200;

/** Evicts what was used longest ago once the entries pass `maxBytes`, or what runs and calls leave of `budget`. */
export function createMemoryCache(maxBytes: number, budget?: MemoryBudget): Cache {
  const entries = new LRUCache<string, object>({ maxSize: Math.max(1, maxBytes) });
  const makeWay = (): void => {
    while (budget && entries.size > 0 && entries.calculatedSize > budget.limit - budget.used) entries.pop();
  };
  if (budget) budget.onGrown = makeWay;
  return {
    get: (key) => entries.get(key),
    set(key, value, bytes) {
      const fits = entries.set(key, value, { size: bytes + key.length + ENTRY_OVERHEAD }).has(key);
      makeWay();
      return fits;
    },
    delete: (key) => void entries.delete(key),
    entries: () => entries.entries(),
  };
}
