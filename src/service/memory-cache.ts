import { LRUCache } from 'lru-cache';
import type { Cache } from '../engine/ports/cache.ts';

/** What an entry costs beside its key and value. */
const ENTRY_OVERHEAD = 200;

/** Evicts what was used longest ago once the entries pass `maxBytes`. */
export function createMemoryCache(maxBytes: number): Cache {
  const entries = new LRUCache<string, object>({ maxSize: Math.max(1, maxBytes) });
  return {
    get: (key) => entries.get(key),
    set: (key, value, bytes) => entries.set(key, value, { size: bytes + key.length + ENTRY_OVERHEAD }).has(key),
    delete: (key) => void entries.delete(key),
    entries: () => entries.entries(),
  };
}
