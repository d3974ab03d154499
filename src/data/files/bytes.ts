import { hash } from 'node:crypto';

/** A file above this size is kept on disk, and a body above it is known by its digest. */
export const LARGE_BYTES = 2 ** 20;

export const NO_BYTES = Buffer.alloc(0);

/** Bytes that are not in memory all at once. They can be read any number of times. */
export abstract class StreamedBytes {
  abstract readonly size: number;
  /** Differs between any two contents. */
  abstract readonly digest: string;
  abstract open(): AsyncIterable<Uint8Array>;
  /**
   * As `open`, for a reader that is done with each piece before it asks for the next, which may overwrite it. Pieces
   * that are left to the garbage collector pile up to tens of megabytes.
   */
  openBorrowed(): AsyncIterable<Uint8Array> {
    return this.open();
  }

  /** For an expression, which cannot wait. With `isBorrowed`, each piece may overwrite the last. */
  abstract openNow(isBorrowed?: boolean): Iterable<Uint8Array>;
  /** Keeps them after their run has ended, until the function that it gives is called. */
  abstract hold(): () => void;
  /** Throws if they can no longer be read. */
  abstract checkPresent(): void;
}

/** The content of one file, on disk. Its `digest` is its SHA-256 in hex. */
export abstract class StoredBytes extends StreamedBytes {
  /** The bytes from `start` up to `end`. */
  abstract override open(start?: number, end?: number): AsyncIterable<Uint8Array>;
  override openBorrowed(end?: number): AsyncIterable<Uint8Array> {
    return this.open(0, end);
  }

  /** Frees them before their run ends, unless someone holds them. */
  abstract release(): void;
}

export type Bytes = Uint8Array | StreamedBytes;
/** Text stands for its UTF-8 bytes. */
export type Body = string | Bytes;

export function sizeOf(body: Body): number {
  return typeof body === 'string' || body instanceof Uint8Array ? Buffer.byteLength(body) : body.size;
}

export function digestOf(body: Body): string {
  return body instanceof StreamedBytes ? body.digest : hash('sha256', body);
}

/** What tells a body from any other, whether it is in memory or on disk. */
export function fingerprintOf(body: Body): string | Uint8Array {
  if (typeof body === 'string') return body;
  return body instanceof StreamedBytes || body.length > LARGE_BYTES ? digestOf(body) : body;
}

export function piecesOf(body: Body): Iterable<Uint8Array> {
  return body instanceof StreamedBytes ? body.openNow() : [asBuffer(body)];
}

/** All of a body, or its first `most` bytes. */
export function bufferOf(body: Body, most = Number.POSITIVE_INFINITY): Buffer {
  if (!(body instanceof StreamedBytes)) return asBuffer(body).subarray(0, most);
  const whole = Buffer.allocUnsafe(Math.min(body.size, most));
  let filled = 0;
  for (const piece of body.openNow(true)) {
    filled += asBuffer(piece).copy(whole, filled);
    if (filled === whole.length) break;
  }
  return whole;
}

/** As `bufferOf`, without holding up other work while the disk is read. */
export async function readWhole(body: Body): Promise<Buffer> {
  if (!(body instanceof StreamedBytes)) return asBuffer(body);
  return holding(body, async () => {
    const whole = Buffer.allocUnsafe(body.size);
    let filled = 0;
    for await (const piece of body.openBorrowed()) filled += asBuffer(piece).copy(whole, filled);
    return whole;
  });
}

/** Keeps a body that is on disk until `work` is done, though its run may have ended. */
export async function holding<T>(body: Body, work: () => Promise<T>): Promise<T> {
  const release = body instanceof StreamedBytes ? body.hold() : undefined;
  try {
    return await work();
  } finally {
    release?.();
  }
}

export function asBuffer(content: string | Uint8Array): Buffer {
  if (typeof content === 'string') return Buffer.from(content);
  return content instanceof Buffer ? content : Buffer.from(content.buffer, content.byteOffset, content.length);
}
