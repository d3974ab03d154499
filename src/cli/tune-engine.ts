import { setFlagsFromString } from 'node:v8';

/** V8's defaults suit web pages. These suit a process that does the same short work again and again. */
export const SERVING_FLAGS = [
  // After one burst, V8 would allocate every later request straight into the old heap: a fifth of a gRPC call's time.
  '--no-allocation-site-pretenuring',
  // A run is many small closures, which pay off only when they are inlined together.
  '--max-inlined-bytecode-size=900',
  '--max-inlined-bytecode-size-cumulative=3000',
];

export function tuneEngineForServing(): void {
  for (const flag of SERVING_FLAGS) setFlagsFromString(flag);
}
