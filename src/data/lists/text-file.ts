import { setImmediate as nextTurn } from 'node:timers/promises';
import { archiveKindOf, nameInGzip, typeInArchive } from '../archive.ts';
import { DataError } from '../data-error.ts';
import { unpacked } from '../decompress.ts';
import { asBuffer, type StoredBytes } from '../files/bytes.ts';
import { lineAt } from '../line-at.ts';
import { charsetOf, formatOf, mediaTypeOf } from '../media-type.ts';
import { formatSize } from '../quantities.ts';
import { streamDecoder, wrongCharset } from '../text.ts';
import { UnpacksTooLarge } from '../unpacks-too-large.ts';
import { type LazyText, type PartDecoder, partDecoder } from './part-decoder.ts';

export interface TextFileOptions {
  contentType: string | undefined;
  name: string | undefined;
  /** Wins over the charset of `contentType`. */
  charset?: string;
  /** Bounds the file in an archive. Past it the error is an UnpacksTooLarge. */
  maxBytes: number;
}

type Content = () => AsyncIterable<Uint8Array> | Iterable<Uint8Array>;

/** Parsing this much takes a few milliseconds, and its text is small enough for V8's young generation. */
const PART_BYTES = 48 * 1024;
const ARCHIVE_HEAD_BYTES = 4096;
/** So many of a file's last parts can still be made into text once all have been read. */
export const ENDING_PARTS = 8;

/** The text of a file, or of the one file in an archive. It can be read any number of times, and is never held whole. */
export class TextFile {
  /** That of the text itself, as far as its label or its name tells. */
  readonly contentType: string | undefined;
  /** Only the name of a plain file tells its type. An upstream may answer with a message under that name. */
  readonly isTypedByName: boolean;
  readonly #content: Content;
  readonly #charset: string | undefined;
  readonly #maxBytes: number;

  private constructor(
    content: Content,
    contentType: string | undefined,
    options: TextFileOptions,
    isTypedByName = false,
  ) {
    this.#content = content;
    this.isTypedByName = isTypedByName;
    this.contentType = contentType;
    this.#charset = options.charset ?? charsetOf(contentType);
    this.#maxBytes = options.maxBytes;
  }

  /** Rejects with a DataError. */
  static async open(file: Uint8Array | StoredBytes, options: TextFileOptions): Promise<TextFile> {
    const { contentType, name } = options;
    const bytes = file instanceof Uint8Array ? asBuffer(file) : file;
    const opening = await openingOf(bytes);
    const archive = archiveKindOf(opening);
    if (archive === 'zip') {
      const zipped = await (await import('../zip.ts')).openOnlyFile(bytes);
      return new TextFile(zipped.content, typeInArchive([zipped.name], contentType), options);
    }
    if (archive === 'gzip')
      return new TextFile(() => gunzip(bytes), typeInArchive([nameInGzip(opening), name], contentType), options);
    const namesFormat = formatOf(contentType) !== undefined && mediaTypeOf(contentType) !== 'text/plain';
    const type = namesFormat ? contentType : typeInArchive([name], undefined);
    const charset = options.charset ?? charsetOf(contentType);
    return new TextFile(
      () => (bytes instanceof Uint8Array ? [bytes] : piecesOnDisk(bytes)),
      type,
      { ...options, charset },
      !namesFormat,
    );
  }

  /** Other requests get a turn between its parts. Make a part's text before asking for the next. Rejects with a DataError. */
  async *parts(): AsyncGenerator<LazyText> {
    let decoder: PartDecoder | undefined;
    for await (const bytes of this.#slices()) {
      decoder ??= partDecoder(bytes, this.#charset);
      yield decoder.decode(bytes) ?? (await this.#refuseBytes(decoder.encoding));
    }
    if (decoder) yield decoder.decode() ?? (await this.#refuseBytes(decoder.encoding));
  }

  async *#slices(): AsyncGenerator<Uint8Array> {
    let size = 0;
    for await (const piece of this.#content()) {
      size += piece.length;
      if (size > this.#maxBytes)
        throw new UnpacksTooLarge(`the file in the archive passes limits.fileSize (${formatSize(this.#maxBytes)})`);
      for (let start = 0; start < piece.length; start += PART_BYTES) {
        await nextTurn();
        yield piece.subarray(start, start + PART_BYTES);
      }
    }
  }

  /** Reads the file once more to find the line, which spares every sound file the counting. */
  async #refuseBytes(encoding: string): Promise<never> {
    let decoder: ReturnType<typeof streamDecoder> | undefined;
    let line = 1;
    let last = '';
    for await (const bytes of this.#slices()) {
      decoder ??= streamDecoder(bytes, encoding, false);
      const text = decoder.decode(bytes, { stream: true });
      const fault = text.indexOf('\ufffd');
      line += lineAt(text, fault === -1 ? text.length : fault) - (last === '\r' && text[0] === '\n' ? 2 : 1);
      last = text.slice(-1);
      if (fault !== -1) break;
    }
    throw wrongCharset(line, encoding);
  }
}

async function openingOf(bytes: Buffer | StoredBytes): Promise<Uint8Array> {
  if (bytes instanceof Uint8Array) return bytes;
  for await (const piece of bytes.open(0, Math.min(bytes.size, ARCHIVE_HEAD_BYTES))) return piece;
  return new Uint8Array();
}

/** Reading all but the ending through one buffer spares the garbage collector and the system most of their work. */
async function* piecesOnDisk(bytes: StoredBytes): AsyncGenerator<Uint8Array> {
  const ending = Math.max(0, bytes.size - ENDING_PARTS * PART_BYTES);
  yield* bytes.openBorrowed(ending);
  yield* bytes.open(ending);
}

async function* gunzip(bytes: Buffer | StoredBytes): AsyncGenerator<Buffer> {
  try {
    yield* unpacked(bytes, 'gzip');
  } catch (error) {
    throw error instanceof DataError ? new DataError('the gzip file is cut off or damaged') : error;
  }
}
