import { StoredBytes } from '../../data/files/bytes.ts';
import type { RunFiles } from '../../engine/run/run-files.ts';
import { memoryOf } from '../../engine/run/step-memory.ts';
import type { StepContext } from '../../engine/step-kind.ts';
import type { FileMark } from './read-again.ts';

/**
 * A recovered run's file, which is fetched when it is first opened. Code that reads it synchronously before then finds
 * it lost.
 */
export class DeferredFile extends StoredBytes {
  readonly size: number;
  readonly digest: string;
  readonly #fetch: () => Promise<StoredBytes>;
  #fetched: Promise<StoredBytes> | undefined;
  #bytes: StoredBytes;

  constructor({ size, digest }: FileMark, fetch: () => Promise<StoredBytes>, step: StepContext) {
    super();
    this.size = size;
    this.digest = digest;
    this.#fetch = fetch;
    const detail = `The run needs the file that "${step.trace.id}" read in batches before it was cut off.`;
    this.#bytes = (memoryOf(step).files as RunFiles).lost(size, digest, detail);
  }

  async *open(start?: number, end?: number): AsyncGenerator<Uint8Array> {
    this.#fetched ??= this.#fetch();
    this.#bytes = await this.#fetched;
    yield* this.#bytes.open(start, end);
  }

  openNow(): Iterable<Uint8Array> {
    return this.#bytes.openNow();
  }

  hold(): () => void {
    return this.#bytes.hold();
  }

  release(): void {
    this.#bytes.release();
  }

  checkPresent(): void {
    this.#bytes.checkPresent();
  }
}
