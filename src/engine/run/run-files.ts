import type { TempFile, TempSpace } from '../../base/temp-file.ts';
import { StoredBytes } from '../../data/files/bytes.ts';
import { filesIn } from '../../data/files/files-in.ts';
import type { Json } from '../../data/json.ts';
import { type Journal, runContinues } from '../journal/journal.ts';
import type { PassData } from './held-data.ts';

/**
 * A run's first temporary files, up to this size together, are stored in its journal. Of later ones it has the digest.
 * Storing a file takes about six times its size in memory.
 */
const JOURNALLED_BYTES = 8 * 2 ** 20;

/** The temporary files of one run. */
export class RunFiles {
  readonly #space: TempSpace;
  readonly #journal: Journal | undefined;
  readonly #open = new Set<TempFile>();
  #journalled = 0;

  constructor(space: TempSpace, journal: Journal | undefined) {
    this.#space = space;
    this.#journal = journal;
  }

  /** The file goes with `pass`, or else with the run. */
  create(pass: PassData | undefined): TempFile {
    const file = this.#space.createFile();
    this.#open.add(file);
    pass?.addFile(file);
    return file;
  }

  /** Frees the files of a pass that has ended, except those in `kept`, which it gives. */
  endPass({ files = [] }: PassData, kept: Json): TempFile[] {
    const keptBytes = new Set(filesIn(kept).map(({ bytes }) => bytes));
    for (const file of files.filter((each) => !keptBytes.has(each))) {
      file.release();
      this.#open.delete(file);
    }
    return files.filter((file) => keptBytes.has(file));
  }

  /** Whether the journal can take these bytes too. */
  fitsInJournal(bytes: StoredBytes): boolean {
    if (this.#journalled + bytes.size > JOURNALLED_BYTES) return false;
    this.#journalled += bytes.size;
    return true;
  }

  /** Keeps the run from being put away, which would lose its files, until the returned function is called. */
  keepRunInMemory(): (() => void) | undefined {
    return this.#journal?.idleness.work();
  }

  /** Stands for a file that a recovered run could not get back. The run goes on until it needs the bytes. */
  lost(size: number, digest: string, detail: string): StoredBytes {
    return new LostBytes(size, digest, () => void this.#journal?.interrupt(detail));
  }

  /** Whoever gets the run's reply has until the next turn of the event loop to hold its file. */
  close(): void {
    setImmediate(() => {
      for (const file of this.#open) file.release();
    });
  }
}

class LostBytes extends StoredBytes {
  readonly size: number;
  readonly digest: string;
  readonly #onNeeded: () => void;

  constructor(size: number, digest: string, onNeeded: () => void) {
    super();
    this.size = size;
    this.digest = digest;
    this.#onNeeded = onNeeded;
  }

  open(): never {
    return this.checkPresent();
  }

  openNow(): never {
    return this.checkPresent();
  }

  release(): void {}

  hold(): () => void {
    return () => {};
  }

  /** The journal has stopped the run by the time that this failure reaches a step, so no step acts on it. */
  checkPresent(): never {
    this.#onNeeded();
    throw runContinues().with({ harmless: true });
  }
}
