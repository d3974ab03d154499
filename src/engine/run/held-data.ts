import type { TempFile } from '../../base/temp-file.ts';
import { formatSize } from '../../data/quantities.ts';
import { Failure } from '../../failure/failure.ts';

/** What the steps in one pass of a loop hold. */
export class PassData {
  bytes = 0;
  /** As `limits.memory` counts it. */
  cost = 0;
  files: TempFile[] | undefined;

  add(bytes: number, cost: number): void {
    this.bytes += bytes;
    this.cost += cost;
  }

  addFile(file: TempFile): void {
    this.files ??= [];
    this.files.push(file);
  }
}

/** Counts the upstream data that a run holds, against `limits.runData`. */
export class HeldData {
  readonly #limit: number;
  #bytes = 0;

  constructor(limit: number) {
    this.#limit = limit;
  }

  /** A negative number gives bytes back. */
  add(bytes: number): void {
    this.#bytes += bytes;
  }

  /** Throws if `bytes` more would pass the limit. */
  checkRoom(bytes: number): void {
    if (this.#bytes + bytes <= this.#limit) return;
    throw new Failure(
      'upstream_too_large',
      `The run holds more upstream data than limits.runData (${formatSize(this.#limit)}). With perBatch, pages are not kept.`,
    );
  }
}
