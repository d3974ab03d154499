/**
 * `{ ...base, ...more }` for code that every run passes. When a spread is followed by a name that it lacks, Node 20 makes
 * a new hidden class each time, and all code that then reads the object misses its caches.
 */
export function extended<Base extends object, More extends object>(base: Base, more: More): Base & More {
  return Object.assign({}, base, more);
}
