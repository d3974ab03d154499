import { setFlagsFromString } from 'node:v8';
import { getEnvironmentData, setEnvironmentData } from 'node:worker_threads';

const OWNS_PROCESS = 'api-bridge: may set the options of V8';

/** V8's options belong to the whole process, so only a command calls this, and never the library. */
export function allowUnoptimisedWasm(): void {
  setEnvironmentData(OWNS_PROCESS, true);
}

/** Where that is allowed, the WebAssembly that `load` compiles stays as V8's baseline compiler makes it. */
export function withoutWasmOptimising<T>(load: () => T): T {
  if (!getEnvironmentData(OWNS_PROCESS)) return load();
  // A module keeps the dynamic-tiering setting that it was compiled with, and --no-wasm-tier-up affects only modules
  // without dynamic tiering. So turning that on again is enough for later modules.
  setFlagsFromString('--no-wasm-tier-up --no-wasm-dynamic-tiering');
  try {
    return load();
  } finally {
    setFlagsFromString('--wasm-dynamic-tiering');
  }
}
