import type { Cancellation } from '../base/cancellation.ts';
import type { TempFile } from '../base/temp-file.ts';
import { LARGE_BYTES, NO_BYTES } from '../data/files/bytes.ts';
import { mayBeText, OPENING_BYTES } from '../data/files/is-file.ts';
import { formatOf } from '../data/media-type.ts';
import type { UpstreamRequest, UpstreamResponse } from '../engine/ports/upstream.ts';
import { tooLarge } from './failures.ts';

/** Above this, a body of known length goes straight into one buffer, which spares holding it twice. */
const LARGE_BODY = 256 * 1024;

type Head = Pick<UpstreamResponse, 'status' | 'contentType'>;
type Wishes = Pick<UpstreamRequest, 'memory' | 'large'>;

/** The body of one reply as it arrives: in memory, or if it is large and its request allows, in a temporary file. */
export class Download {
  /** It has had to wait for memory, which can take long. Waiting for the disk does not count. */
  wasKeptWaiting = false;
  readonly #wishes: Wishes;
  readonly cancellation: Cancellation;
  /** What a body in memory may have. */
  readonly #limit: number;
  #head!: Head;
  /** `undecided` is in memory until it turns out to be large. */
  #place: 'undecided' | 'memory' | 'nowhere' | TempFile = 'undecided';
  #chunks: Buffer[] = [];
  #whole: Buffer | undefined;
  #size = 0;
  #declared = 0;
  #taken = 0;

  constructor(wishes: Wishes, limit: number, cancellation: Cancellation) {
    this.#wishes = wishes;
    this.#limit = limit;
    this.cancellation = cancellation;
  }

  /** Nothing reads this body, so nothing about it is a fault. */
  get isUnwanted(): boolean {
    return this.#wishes.large === 'dropped' && this.#head.status < 300;
  }

  /** If so, `add` keeps none of the buffers that it is given. */
  get isOnDisk(): boolean {
    return typeof this.#place === 'object';
  }

  /** If so, it keeps the memory that it has been granted, even when it starts over. */
  get isInMemory(): boolean {
    return this.#place === 'memory' || this.#place === 'undecided';
  }

  /** A download for what this one's bytes unpack to. */
  another(): Download {
    return new Download(this.#wishes, this.#limit, this.cancellation);
  }

  /** Starts over for a body of `declared` bytes, or 0 if that is not known. Gives and throws what `add` does. */
  begin(head: Head, declared: number): Promise<void> | undefined {
    if (typeof this.#place === 'object') this.#place.release();
    this.#head = head;
    this.wasKeptWaiting = false;
    this.#place = 'undecided';
    this.#size = 0;
    this.#chunks = [];
    this.#whole = undefined;
    this.#declared = declared;
    return this.#isLarge(declared) ? this.#choosePlace() : this.#cover(declared);
  }

  /** Gives a promise if the socket must wait. Throws or rejects with a Failure. */
  add(chunk: Buffer): Promise<void> | undefined {
    const place = this.#place;
    if (typeof place === 'object') return place.append(chunk);
    if (place === 'nowhere') return undefined;
    if (place === 'memory' && this.#size + chunk.length > this.#limit) throw tooLarge(this.#limit, this.#head.status);
    if (this.#declared > LARGE_BODY && (place === 'memory' || !this.#isLarge(this.#declared))) this.#copy(chunk);
    else this.#chunks.push(chunk);
    this.#size += chunk.length;
    const needsPlace = place === 'undecided' && this.#isLarge(Math.max(this.#size, this.#declared));
    return needsPlace ? this.#choosePlace() : this.#cover(this.#size);
  }

  finish(): Buffer | Promise<TempFile> {
    if (typeof this.#place === 'object') return this.#place.finish();
    const chunks = this.#chunks;
    this.#chunks = [];
    if (this.#whole) return this.#whole.subarray(0, this.#size);
    return chunks.length > 1 ? Buffer.concat(chunks, this.#size) : (chunks[0] ?? NO_BYTES);
  }

  /** Frees the memory or the file that it has taken. */
  discard(): void {
    if (typeof this.#place === 'object') this.#place.release();
    this.#place = 'nowhere';
    this.#chunks = [];
    this.#wishes.memory?.give(this.#taken);
    this.#taken = 0;
  }

  #isLarge(size: number): boolean {
    return size > LARGE_BYTES || size > this.#limit;
  }

  #choosePlace(): Promise<void> | undefined {
    const chunks = this.#chunks;
    const size = Math.max(this.#size, this.#declared);
    if (this.isUnwanted) return void this.discard();
    const belongsInFile = this.#belongsInFile();
    if (belongsInFile === undefined) return this.#cover(this.#size);
    const file = belongsInFile ? this.#wishes.memory?.createFile() : undefined;
    if (file) {
      this.discard();
      this.#place = file;
      file.reserve(size);
      return file.append(Buffer.concat(chunks));
    }
    if (size > this.#limit) throw tooLarge(this.#limit, this.#head.status);
    this.#place = 'memory';
    return this.#cover(size);
  }

  /** Undefined until its first bytes have come, where only those can tell. */
  #belongsInFile(): boolean | undefined {
    const { status, contentType } = this.#head;
    const { large } = this.#wishes;
    if (large === undefined || status >= 300) return false;
    if (large === 'file') return true;
    if (contentType !== undefined) return formatOf(contentType) === undefined;
    if (this.#size <= Math.min(OPENING_BYTES, this.#limit)) return undefined;
    return !mayBeText(Buffer.concat(this.#chunks, Math.min(this.#size, OPENING_BYTES)));
  }

  #copy(chunk: Buffer): void {
    if (!this.#whole) {
      this.#whole = Buffer.allocUnsafe(this.#declared);
      Buffer.concat(this.#chunks.splice(0)).copy(this.#whole);
    }
    chunk.copy(this.#whole, this.#size);
  }

  #cover(size: number): Promise<void> | undefined {
    const missing = size - this.#taken;
    if (missing <= 0) return undefined;
    const wait = this.#wishes.memory?.take(missing, this.cancellation);
    this.wasKeptWaiting ||= wait !== undefined;
    // Only what was granted can be given back.
    if (!wait) this.#taken = size;
    return wait?.then(() => {
      this.#taken += missing;
    });
  }
}
