import { createRequire } from 'node:module';
import { parentPort, workerData } from 'node:worker_threads';
import { withoutWasmOptimising } from '../../base/wasm-tiering.ts';
import type { Request } from './messages.ts';

// Optimising SQLite would take 60 MB that the process never gives back, to save a quarter of this thread's time.
withoutWasmOptimising(() => createRequire(import.meta.url)('node-sqlite3-wasm'));
const { Connection } = await import('./connection.ts');

const LARGE_BATCH = 32 * 1024;

const connection = new Connection(workerData as string);
parentPort?.on('message', (request: Request) => {
  // This thread seldom collects its garbage, so large batches would pile up here. The main thread does so often.
  const spent =
    request.kind === 'batch' && request.batch.bytes.length > LARGE_BATCH ? [request.batch.bytes.buffer] : [];
  parentPort?.postMessage(connection.answer(request), spent as ArrayBuffer[]);
});
