import type { Cancellation } from '../base/cancellation.ts';
import type { Meter } from '../data/memory-cost.ts';
import type { ReplyMeter } from '../engine/ports/upstream.ts';

/** Above this, a body of known length goes straight into one buffer, which spares holding it twice. */
const LARGE_BODY = 256 * 1024;
const NO_BODY = Buffer.alloc(0);

/** The body of one reply as it arrives, and the memory that has been taken for it. */
export class Download implements Meter {
  size = 0;
  readonly #memory: ReplyMeter | undefined;
  readonly #cancellation: Cancellation;
  #chunks: Buffer[] = [];
  #whole: Buffer | undefined;
  #declared = 0;
  #taken = 0;

  constructor(memory: ReplyMeter | undefined, cancellation: Cancellation) {
    this.#memory = memory;
    this.#cancellation = cancellation;
  }

  take(bytes: number): Promise<void> | undefined {
    return this.#memory?.take(bytes, this.#cancellation);
  }

  give(bytes: number): void {
    this.#memory?.give(bytes);
  }

  /** Starts over for a body of `declared` bytes, or 0 if that is not known. Gives and throws what `take` does. */
  begin(declared: number): Promise<void> | undefined {
    this.size = 0;
    this.#chunks = [];
    this.#whole = undefined;
    this.#declared = declared;
    return this.#cover(declared);
  }

  add(chunk: Buffer): Promise<void> | undefined {
    if (this.#declared > LARGE_BODY) {
      this.#whole ??= Buffer.allocUnsafe(this.#declared);
      chunk.copy(this.#whole, this.size);
    } else {
      this.#chunks.push(chunk);
    }
    this.size += chunk.length;
    return this.#cover(this.size);
  }

  finish(): Buffer {
    const chunks = this.#chunks;
    this.#chunks = [];
    if (this.#whole) return this.#whole.subarray(0, this.size);
    return chunks.length > 1 ? Buffer.concat(chunks, this.size) : (chunks[0] ?? NO_BODY);
  }

  #cover(size: number): Promise<void> | undefined {
    const missing = size - this.#taken;
    if (missing <= 0) return undefined;
    this.#taken = size;
    return this.take(missing);
  }
}
