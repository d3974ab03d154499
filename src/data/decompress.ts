import { promisify } from 'node:util';
import zlib from 'node:zlib';
import { DataError } from './data-error.ts';
import { UnpacksTooLarge } from './unpacks-too-large.ts';

interface Decoder {
  now(packed: Buffer, options: zlib.ZlibOptions): Buffer;
  offThread(packed: Buffer, options: zlib.ZlibOptions): Promise<Buffer>;
}

const gzip: Decoder = { now: zlib.gunzipSync, offThread: promisify(zlib.gunzip) };
const deflate: Decoder = { now: zlib.inflateSync, offThread: promisify(zlib.inflate) };
const bareDeflate: Decoder = { now: zlib.inflateRawSync, offThread: promisify(zlib.inflateRaw) };
const brotli: Decoder = { now: zlib.brotliDecompressSync, offThread: promisify(zlib.brotliDecompress) };

const CODINGS = ['gzip', 'x-gzip', 'deflate', 'br'] as const;
/** A value of Content-Encoding that can be undone. */
export type ContentCoding = (typeof CODINGS)[number];

/** Up to this much output, decoding takes less time than handing the work to another thread. */
const SMALL_BODY = 128 * 1024;

export function isContentCoding(name: string): name is ContentCoding {
  return (CODINGS as readonly string[]).includes(name);
}

/** Rejects with UnpacksTooLarge as soon as the output passes `limit` bytes, and with a DataError if it is broken. */
export async function decompress(packed: Buffer, coding: ContentCoding, limit: number): Promise<Buffer> {
  try {
    return await decode(decoderFor(coding, packed), packed, limit);
  } catch (error) {
    if (isTooLarge(error)) throw new UnpacksTooLarge(`The ${coding} data unpacks to more than ${limit} bytes.`);
    throw new DataError(`The data is cut off or is not valid ${coding}.`);
  }
}

function decoderFor(coding: ContentCoding, packed: Buffer): Decoder {
  if (coding === 'br') return brotli;
  if (coding !== 'deflate') return gzip;
  // Some senders leave out the zlib wrapper, whose first byte names compression method 8 (RFC 9110, 8.4.1.2).
  return ((packed[0] ?? 0) & 0x0f) === 8 ? deflate : bareDeflate;
}

function decode(decoder: Decoder, packed: Buffer, limit: number): Buffer | Promise<Buffer> {
  if (packed.length < SMALL_BODY / 8) {
    try {
      return decoder.now(packed, { maxOutputLength: Math.min(limit, SMALL_BODY) });
    } catch (error) {
      // It is not small after all, so start again on another thread.
      if (!isTooLarge(error)) throw error;
    }
  }
  return decoder.offThread(packed, { maxOutputLength: limit, chunkSize: SMALL_BODY });
}

function isTooLarge(error: unknown): boolean {
  return (error as NodeJS.ErrnoException).code === 'ERR_BUFFER_TOO_LARGE';
}
