import { afterRunning } from '../../base/event-loop-round.ts';
import type { JournalChange, JournalRow, JournalStore } from '../ports/journal.ts';
import type { Draft, Entry } from './entries.ts';
import { Ledger } from './ledger.ts';
import { moveToRow } from './rows.ts';
import type { SecretMask } from './secret-mask.ts';

export interface WriterEvents {
  /** Sets the times of an entry that is added now. */
  stamp(entry: Entry): void;
  failed(error: unknown): void;
}

/** Numbers a run's entries, and holds them back until something depends on their being stored. */
export class JournalWriter {
  readonly #store: JournalStore;
  readonly #mask: SecretMask;
  readonly #events: WriterEvents;
  readonly #unsent = new Map<number, Entry>();
  #dropped: number[] = [];
  /** The entries that tell of writes, without their payloads. */
  readonly #ofWrites = new Map<number, Entry>();
  #next = 0;
  #lastCommit: Promise<void> | undefined;
  #isCommitDue = false;
  #isClosed = false;

  constructor(store: JournalStore, mask: SecretMask, stored: Iterable<Entry>, events: WriterEvents) {
    this.#store = store;
    this.#mask = mask;
    this.#events = events;
    for (const entry of stored) {
      this.#next = Math.max(this.#next, entry.position + 1);
      if (tellsOfWrites(entry)) this.#ofWrites.set(entry.position, entry);
    }
  }

  get ledger(): Ledger {
    return new Ledger([...this.#ofWrites.values()].sort((a, b) => a.position - b.position));
  }

  add<T extends Entry>(draft: Draft<T>): T {
    const entry = draft as unknown as T;
    this.#events.stamp(entry);
    entry.position = this.#next++;
    this.#unsent.set(entry.position, entry);
    if (tellsOfWrites(entry)) this.#ofWrites.set(entry.position, entry);
    return entry;
  }

  /** An entry can still be added to until it is sent. */
  isUnsent({ position }: Entry): boolean {
    return this.#unsent.has(position);
  }

  drop(position: number): void {
    this.#ofWrites.delete(position);
    if (!this.#unsent.delete(position)) this.#dropped.push(position);
  }

  /** Resolves once the run, and all that has been added, is stored. */
  commit(): Promise<void> {
    const hasNews = this.#unsent.size > 0 || this.#dropped.length > 0 || !this.#store.mayBeStored;
    if (hasNews && !this.#isClosed) {
      this.#lastCommit = this.#store.commit(this.#takeChange());
      this.#lastCommit.catch(this.#events.failed);
    }
    return this.#lastCommit ?? Promise.resolve();
  }

  /** A write often follows at once, or the run's end, and then one commit does for both. */
  commitSoon(): void {
    if (this.#isCommitDue || !this.#store.mayBeStored) return;
    this.#isCommitDue = true;
    afterRunning(() => {
      this.#isCommitDue = false;
      void this.commit();
    });
  }

  /** Commits no more. What is left goes to the store with the run's end, unless that erases the journal. */
  close(): () => JournalChange {
    this.#isClosed = true;
    return () => this.#takeChange();
  }

  #takeChange(): JournalChange {
    const add: JournalRow[] = [];
    for (const entry of this.#unsent.values()) add.push(moveToRow(entry, this.#mask));
    const drop = this.#dropped;
    this.#unsent.clear();
    this.#dropped = [];
    return { add, drop };
  }
}

function tellsOfWrites(entry: Entry): boolean {
  if (entry.kind === 'result') return entry.intent !== undefined;
  if (entry.kind === 'fold') return entry.written.length > 0;
  return entry.kind === 'intent' || entry.kind === 'verdict' || entry.kind === 'undone';
}
