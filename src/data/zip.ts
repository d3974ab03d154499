import { Readable } from 'node:stream';
import { crc32 } from 'node:zlib';
import yauzl, { type Entry, type ZipFile } from 'yauzl';
import { DataError } from './data-error.ts';
import type { StoredBytes } from './files/bytes.ts';
import { asBuffer } from './files/bytes.ts';
import { NotData } from './files/is-file.ts';
import type { Meter } from './memory-cost.ts';
import { formatSize } from './quantities.ts';
import { UnpacksTooLarge } from './unpacks-too-large.ts';

export interface ZippedFile {
  name: string;
  bytes: Buffer;
}

/** Folders, and what macOS adds to any archive that it makes. */
const NOT_A_FILE = /\/$|^__MACOSX\/|(?:^|\/)\.DS_Store$/;

/** The one file in a ZIP archive. Rejects with a DataError, or as `memory` does. */
export async function unzipOnlyFile(archive: Uint8Array, maxBytes: number, memory?: Meter): Promise<ZippedFile> {
  const buffer = asBuffer(archive);
  const zip = await yauzl.fromBufferPromise(buffer).catch(damaged);
  const entry = await onlyEntry(zip).catch(damaged);
  checkEntry(entry);
  // The stream fails as soon as it passes the declared size, so that size can be trusted.
  if (entry.uncompressedSize > maxBytes) {
    throw new UnpacksTooLarge(`the file in the ZIP archive passes limits.responseBody (${formatSize(maxBytes)})`);
  }
  await memory?.take(entry.uncompressedSize);
  return { name: entry.fileName, bytes: Buffer.concat(await Readable.from(unpack(zip, entry)).toArray()) };
}

/** The one file in a ZIP archive, to be read piece by piece. It and its content reject with a DataError. */
export async function openOnlyFile(
  archive: Buffer | StoredBytes,
): Promise<{ name: string; content(): AsyncIterable<Buffer> }> {
  const zip = await (archive instanceof Uint8Array
    ? yauzl.fromBufferPromise(archive)
    : yauzl.fromRandomAccessReaderPromise(new RangeReader(archive), archive.size, { autoClose: false })
  ).catch(damaged);
  const entry = await onlyEntry(zip).catch(damaged);
  checkEntry(entry);
  return { name: entry.fileName, content: () => unpack(zip, entry) };
}

/** Reads only the directory of an archive on disk. Undefined unless that lists one file. Rejects with a DataError. */
export async function nameOfOnlyFile(archive: StoredBytes): Promise<string | undefined> {
  try {
    const zip = await yauzl.fromRandomAccessReaderPromise(new RangeReader(archive), archive.size);
    return (await onlyEntry(zip)).fileName;
  } catch (error) {
    if (error instanceof NotData) return undefined;
    return damaged(error);
  }
}

class RangeReader extends yauzl.RandomAccessReader {
  readonly #bytes: StoredBytes;

  constructor(bytes: StoredBytes) {
    super();
    this.#bytes = bytes;
  }

  override _readStreamForRange(start: number, end: number): Readable {
    return Readable.from(this.#bytes.open(start, end), { objectMode: false });
  }
}

function damaged(error: unknown): never {
  throw error instanceof DataError ? error : new DataError('the ZIP archive is cut off or damaged');
}

async function onlyEntry(zip: ZipFile): Promise<Entry> {
  let found: Entry | undefined;
  for await (const entry of zip.eachEntry()) {
    if (NOT_A_FILE.test(entry.fileName)) continue;
    if (found) throw new NotData('the ZIP archive holds more than one file');
    found = entry;
  }
  if (!found) throw new NotData('the ZIP archive holds no file');
  return found;
}

function checkEntry(entry: Entry): void {
  if (entry.isEncrypted()) throw new NotData('the ZIP archive is encrypted');
  if (entry.compressionMethod !== 0 && !entry.isCompressed()) {
    throw new NotData('the ZIP archive uses a compression other than deflate');
  }
}

async function* unpack(zip: ZipFile, entry: Entry): AsyncGenerator<Buffer> {
  let checksum = 0;
  try {
    for await (const piece of await zip.openReadStreamPromise(entry)) {
      checksum = crc32(piece, checksum);
      yield piece;
    }
  } catch (error) {
    damaged(error);
  }
  if (checksum !== entry.crc32) throw new DataError('the file in the ZIP archive fails its checksum');
}
