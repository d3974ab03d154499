import { availableParallelism } from 'node:os';
import { packageFile } from '../../package-files.ts';
import { DataError } from '../data-error.ts';
import type { Json } from '../json.ts';
import { ThreadPool } from '../threads/thread-pool.ts';
import type { Conversion, Converted } from './conversion.ts';
import type { XmlReading } from './mapping.ts';

/** A document of this size takes a few milliseconds. Larger ones go to a worker thread. */
const LARGEST_INLINE = 64 * 1024;
const MAX_THREADS = Math.min(4, Math.max(1, availableParallelism() - 1));

const pool = new ThreadPool<Conversion, Converted>({
  file: packageFile('dist/data/xml/thread.js'),
  maxThreads: MAX_THREADS,
  threadsPerGroup: MAX_THREADS,
  // WebAssembly memory never shrinks, so every idle thread ends to give it back.
  idleMs: 5000,
  threadsKept: 0,
});

/** The value of an XML document. Rejects with a DataError. */
export async function decodeXml(bytes: Uint8Array, reading: XmlReading): Promise<Json> {
  if (bytes.length <= LARGEST_INLINE) return (await import('./read.ts')).readXml(bytes, reading);
  // Its values are all text, and parsing JSON is quicker than receiving a tree from a thread.
  return JSON.parse((await convertDocument({ ...reading, bytes, source: 'xml', target: 'json' })).toString());
}

/** A JSON or XML document in either format, as UTF-8. Rejects with a DataError. */
export async function convertDocument(conversion: Conversion): Promise<Buffer> {
  const converted = await (conversion.bytes.length <= LARGEST_INLINE ? inline(conversion) : onThread(conversion));
  if ('refusal' in converted) throw new DataError(converted.refusal);
  return Buffer.from(converted.bytes.buffer, converted.bytes.byteOffset, converted.bytes.length);
}

async function inline(conversion: Conversion): Promise<Converted> {
  return (await import('./conversion.ts')).convert(conversion);
}

function onThread(conversion: Conversion): Promise<Converted> {
  return pool.submit(conversion).outcome;
}
