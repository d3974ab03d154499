import { pipeline, type Transform } from 'node:stream';
import zlib from 'node:zlib';
import { DataError } from './data-error.ts';
import { bufferOf, type StoredBytes } from './files/bytes.ts';
import type { Meter } from './memory-cost.ts';
import { UnpacksTooLarge } from './unpacks-too-large.ts';

interface Decoder {
  now(packed: Buffer, options: zlib.ZlibOptions): Buffer;
  offThread(options: zlib.ZlibOptions): Transform;
}

const gzip: Decoder = { now: zlib.gunzipSync, offThread: zlib.createGunzip };
const deflate: Decoder = { now: zlib.inflateSync, offThread: zlib.createInflate };
const bareDeflate: Decoder = { now: zlib.inflateRawSync, offThread: zlib.createInflateRaw };
const brotli: Decoder = { now: zlib.brotliDecompressSync, offThread: zlib.createBrotliDecompress };

const CODINGS = ['gzip', 'x-gzip', 'deflate', 'br'] as const;
/** The rest of IANA's registry of content codings. */
const OTHER_CODINGS = ['zstd', 'compress', 'x-compress', 'aes128gcm', 'dcb', 'dcz', 'exi', 'pack200-gzip'];
/** A value of Content-Encoding that can be undone. */
export type ContentCoding = (typeof CODINGS)[number];

/** Up to this much output, decoding takes less time than handing the work to another thread. */
const SMALL_BODY = 128 * 1024;

export function isContentCoding(name: string): name is ContentCoding {
  return (CODINGS as readonly string[]).includes(name);
}

/** The codings of a Content-Encoding, in the order to undo them. Other words that servers put there, such as `UTF-8`, are left out. */
export function codingsOf(contentEncoding: string): string[] {
  const names = contentEncoding.split(',').map((name) => name.trim().toLowerCase());
  return names.filter((name) => isContentCoding(name) || OTHER_CODINGS.includes(name)).reverse();
}

/**
 * Rejects with UnpacksTooLarge as soon as the output passes `limit` bytes, with a DataError if it is broken, and as
 * `memory` does, which is asked for the output as it grows.
 */
export async function decompress(
  packed: Buffer,
  coding: ContentCoding,
  limit: number,
  memory?: Meter,
): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of unpacked(packed, coding)) {
    size += chunk.length;
    if (size > limit) throw new UnpacksTooLarge(`The ${coding} data unpacks to more than ${limit} bytes.`);
    await memory?.take(chunk.length);
    chunks.push(chunk);
  }
  return chunks.length === 1 ? (chunks[0] as Buffer) : Buffer.concat(chunks, size);
}

function decoderFor(coding: ContentCoding, packed: Buffer): Decoder {
  if (coding === 'br') return brotli;
  if (coding !== 'deflate') return gzip;
  // Some senders leave out the zlib wrapper, whose first byte names compression method 8 (RFC 9110, 8.4.1.2).
  return ((packed[0] ?? 0) & 0x0f) === 8 ? deflate : bareDeflate;
}

/** What `packed` unpacks to, piece by piece. Rejects with a DataError if it is broken. */
export async function* unpacked(packed: Buffer | StoredBytes, coding: ContentCoding): AsyncGenerator<Buffer> {
  const decoder = decoderFor(coding, bufferOf(packed, 1));
  try {
    if (!(packed instanceof Uint8Array))
      return yield* pipeline(packed.open(), decoder.offThread({ chunkSize: SMALL_BODY }), () => {});
    const whole = packed.length < SMALL_BODY / 8 ? decodeIfSmall(decoder, packed) : undefined;
    if (whole) yield whole;
    else yield* decoder.offThread({ chunkSize: SMALL_BODY }).end(packed);
  } catch {
    throw new DataError(`The data is cut off or is not valid ${coding}.`);
  }
}

function decodeIfSmall(decoder: Decoder, packed: Buffer): Buffer | undefined {
  try {
    return decoder.now(packed, { maxOutputLength: SMALL_BODY });
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'ERR_BUFFER_TOO_LARGE') return undefined;
    throw error;
  }
}
