import { createHash, randomUUID } from 'node:crypto';
import { readSync } from 'node:fs';
import { type FileHandle, open, unlink } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { asBuffer, StoredBytes } from '../data/files/bytes.ts';
import { formatSize } from '../data/quantities.ts';
import { Failure } from '../failure/failure.ts';

/** How much is read or written at once. */
const PIECE = 256 * 1024;
const DISK_FULL = ['ENOSPC', 'EDQUOT', 'EFBIG'];

/** The room that all temporary files share. */
export class TempSpace {
  readonly limits: { readonly fileSize: number; readonly tempSpace: number };
  readonly folder: string;
  used = 0;

  constructor(limits: TempSpace['limits'], folder = tmpdir()) {
    this.limits = limits;
    this.folder = folder;
  }

  createFile(): TempFile {
    return new TempFile(this);
  }
}

/**
 * A file that is written once and then read. It loses its name as soon as it is open, so no other program can open it,
 * and the system frees it when it is closed or the process dies. Whoever makes one holds it, until `release`.
 */
export class TempFile extends StoredBytes {
  size = 0;
  /** Set by `finish`. */
  digest = '';
  readonly #space: TempSpace;
  readonly #hash = createHash('sha256');
  #handle: FileHandle | undefined;
  /** The piece that is being filled, and those that have been written and can be filled again. */
  #piece: Buffer | undefined;
  #filled = 0;
  readonly #spare: Buffer[] = [];
  #lastWrite: Promise<void> = Promise.resolve();
  #reserved = 0;
  #holds = 0;
  readonly #releaseOwnHold = this.hold();

  constructor(space: TempSpace) {
    super();
    this.#space = space;
  }

  /** Makes room for it to have `size` bytes, or throws. */
  reserve(size: number): void {
    const space = this.#space;
    const { fileSize, tempSpace } = space.limits;
    if (size <= this.#reserved) return;
    this.checkPresent();
    if (size > fileSize)
      throw new Failure('upstream_too_large', `The upstream's reply passes limits.fileSize (${formatSize(fileSize)}).`);
    if (space.used + size - this.#reserved > tempSpace) {
      const detail = `The temporary files would take more than limits.tempSpace (${formatSize(tempSpace)}).`;
      throw new Failure('no_temp_space', detail);
    }
    space.used += size - this.#reserved;
    this.#reserved = size;
  }

  /** Copies `bytes`. Gives a promise if the writer should wait for the disk. Throws or rejects with a Failure. */
  append(bytes: Uint8Array): Promise<void> | undefined {
    this.reserve(this.size + bytes.length);
    this.size += bytes.length;
    this.#hash.update(bytes);
    let wait: Promise<void> | undefined;
    for (let at = 0; at < bytes.length; ) {
      this.#piece ??= this.#spare.pop() ?? Buffer.allocUnsafe(PIECE);
      const copied = asBuffer(bytes).copy(this.#piece, this.#filled, at);
      this.#filled += copied;
      at += copied;
      if (this.#filled < PIECE) break;
      // One write stays in flight while the next piece arrives.
      wait = this.#lastWrite;
      this.#flush();
    }
    return wait;
  }

  async finish(): Promise<this> {
    this.#flush();
    await this.#lastWrite;
    this.#spare.length = 0;
    this.digest = this.#hash.digest('hex');
    return this;
  }

  override openBorrowed(end = this.size): AsyncGenerator<Buffer> {
    return this.open(0, end, Buffer.allocUnsafe(PIECE));
  }

  async *open(start = 0, end = this.size, into?: Buffer): AsyncGenerator<Buffer> {
    for (let at = start; at < end; ) {
      const length = Math.min(PIECE, end - at);
      const piece = into ?? Buffer.allocUnsafe(length);
      const { bytesRead } = await this.#opened.read(piece, 0, length, at).catch(unusable);
      yield piece.subarray(0, checked(bytesRead));
      at += bytesRead;
    }
  }

  *openNow(isBorrowed = false): Generator<Buffer> {
    let piece: Buffer | undefined;
    for (let at = 0; at < this.size; ) {
      if (!piece || !isBorrowed) piece = Buffer.allocUnsafe(Math.min(PIECE, this.size - at));
      const bytesRead = readSync(this.#opened.fd, piece, 0, piece.length, at);
      yield piece.subarray(0, checked(bytesRead));
      at += bytesRead;
    }
  }

  hold(): () => void {
    let isHeld = true;
    this.#holds++;
    return () => {
      if (isHeld && --this.#holds === 0) this.#close();
      isHeld = false;
    };
  }

  release(): void {
    this.#releaseOwnHold();
  }

  checkPresent(): void {
    if (this.#holds <= 0)
      throw new Failure('unusable_value', 'A file is used after the run or pass that read it.', { harmless: true });
  }

  get #opened(): FileHandle {
    this.checkPresent();
    return this.#handle as FileHandle;
  }

  #flush(): void {
    const [piece, length] = [this.#piece, this.#filled];
    if (!piece) return;
    this.#piece = undefined;
    this.#filled = 0;
    this.#lastWrite = this.#lastWrite.then(() => this.#write(piece, length).catch(unusable));
    // The failure reaches whoever next waits for it, which may be nobody.
    this.#lastWrite.catch(() => {});
  }

  async #write(piece: Buffer, length: number): Promise<void> {
    if (this.#holds <= 0) return;
    if (!this.#handle) {
      const path = join(this.#space.folder, `api-bridge-${randomUUID()}`);
      this.#handle = await open(path, 'wx+', 0o600);
      await unlink(path);
    }
    await this.#handle.appendFile(piece.subarray(0, length));
    this.#spare.push(piece);
  }

  #close(): void {
    // No later hold can open it again.
    this.#holds = Number.NEGATIVE_INFINITY;
    this.#space.used -= this.#reserved;
    this.#piece = undefined;
    this.#spare.length = 0;
    const close = (): Promise<void> | undefined => this.#handle?.close();
    this.#lastWrite.then(close, close).catch(() => {});
  }
}

function checked(bytesRead: number): number {
  if (bytesRead === 0) throw new Error('A temporary file is shorter than what was written to it.');
  return bytesRead;
}

function unusable({ code = 'unknown', message }: NodeJS.ErrnoException): never {
  const fault = DISK_FULL.includes(code) ? 'is full' : 'cannot be used';
  throw new Failure('no_temp_space', `The folder for temporary files (TMPDIR) ${fault}: ${code}.`, {
    privateDetail: message,
  });
}
