import { setTimeout as sleep } from 'node:timers/promises';
import type { Roster } from '../../base/roster.ts';
import { Failure } from '../../failure/failure.ts';
import { BEATS_PER_LAPSE, type Instance } from '../sql/instance.ts';
import { Refusal } from '../sql/sql.ts';
import { type BegunRun, type FinishedRun, type RunChange, sizeOf } from './batch.ts';
import { outcomeColumns } from './run-rows.ts';
import type { Claim, ClaimListener, JournalChange, JournalRow, RunOutcome, StoredRun } from './run-store.ts';
import { FULL_BATCH_BYTES, type PendingChange, type SharedCommits } from './shared-commits.ts';
import { asOutage } from './unclaimed-changes.ts';

/** What all claims of an instance share. */
export interface ClaimParts {
  instance: Instance;
  commits: SharedCommits;
  /** The claims that are stored or being stored, and so depend on the current lease. */
  held: Roster<SqlClaim>;
  /** What the run waits for may have come just before it was put away. */
  onPutAway(): void;
}

interface ClaimChange extends PendingChange {
  done: Promise<void>;
  reject(failure: Failure): void;
}

export class SqlClaim implements Claim {
  readonly run: StoredRun;
  readonly input: string;
  readonly hasJournal: boolean;
  isCancelled = false;
  isStalled = false;
  mayBeStored = true;
  readonly #parts: ClaimParts;
  #journal: JournalRow[];
  /** The run's row, until the first change takes it along. */
  #unstored: BegunRun | undefined;
  /** Oldest first. */
  #pending: ClaimChange[] = [];
  #listener: ClaimListener | undefined;
  #leaveHeld: (() => void) | undefined;
  #isEnding = false;
  /** Why it takes no more changes. */
  #broken: Failure | undefined;
  #isLost = false;

  constructor(parts: ClaimParts, run: StoredRun, input: string, journal: JournalRow[], unstored?: BegunRun) {
    this.#parts = parts;
    this.run = run;
    this.input = input;
    this.#journal = journal;
    this.hasJournal = journal.length > 0;
    this.#unstored = unstored;
    if (unstored) this.mayBeStored = false;
    else this.#leaveHeld = parts.held.add(this);
  }

  get holdsLease(): boolean {
    return this.#broken === undefined && this.#parts.instance.holdsLease;
  }

  takeJournal(): JournalRow[] {
    const journal = this.#journal;
    this.#journal = [];
    return journal;
  }

  listen(listener: ClaimListener): void {
    this.#listener = listener;
    if (this.#isLost) listener.lost();
  }

  async renewLease(): Promise<void> {
    const { instance } = this.#parts;
    while (!this.holdsLease) {
      if (this.#broken) throw this.#broken;
      try {
        await instance.beat();
      } catch {
        if (instance.isClosed) this.lose();
        this.#stall();
        await sleep(instance.lapseMs / BEATS_PER_LAPSE / 4);
      }
    }
    if (this.#pending.length === 0) this.isStalled = false;
  }

  commit({ add, drop }: JournalChange): Promise<void> {
    return this.#ask({ id: this.run.id, written: add, dropped: drop });
  }

  finish(outcome: RunOutcome): Promise<void> {
    const { id } = this.run;
    const { journal } = outcome;
    const finished: FinishedRun = Object.assign(outcomeColumns(outcome), { id, erases: journal === undefined });
    return this.#ask({ id, written: journal?.add, dropped: journal?.drop, finished });
  }

  release({ add, drop }: JournalChange): Promise<void> {
    return this.#ask({ id: this.run.id, written: add, dropped: drop, isReleased: true });
  }

  async putAway({ add, drop }: JournalChange, dueAt: number, result: string): Promise<void> {
    const { id } = this.run;
    const putAway = { id, due_at: Math.min(dueAt, Number.MAX_SAFE_INTEGER), result };
    await this.#ask({ id, written: add, dropped: drop, isReleased: true, putAway });
    this.#parts.onPutAway();
  }

  cancel(): void {
    if (this.isCancelled) return;
    this.isCancelled = true;
    this.#listener?.cancelled();
  }

  /** The run is no longer this instance's. */
  lose(reason = new Failure('unavailable', 'This instance has lost the run, and another may go on with it.')): void {
    if (this.#broken) return;
    const [first] = this.#pending;
    if (first?.change.begun && !first.isSent) {
      this.#neverBegan(asOutage(reason, false));
      return;
    }
    this.#isLost = true;
    this.#break(reason.with({ harmless: false }));
    this.#listener?.lost();
  }

  #ask(change: RunChange): Promise<void> {
    if (this.#broken) return Promise.reject(this.#broken);
    if (this.#isEnding) return Promise.reject(new Error('The claim was already finished or released.'));
    this.#isEnding = change.finished !== undefined || change.isReleased === true;
    if (this.#unstored) {
      change.begun = this.#unstored;
      this.#unstored = undefined;
      this.mayBeStored = true;
      this.#leaveHeld = this.#parts.held.add(this);
    }
    const last = this.#pending.at(-1);
    if (last && !last.isSent && last.size < FULL_BATCH_BYTES) {
      last.size += sizeOf(change);
      merge(last.change, change);
      return last.done;
    }
    const pending = this.#pendingChange(change);
    this.#pending.push(pending);
    this.#parts.commits.submit(pending);
    return pending.done;
  }

  #pendingChange(change: RunChange): ClaimChange {
    let resolve!: () => void;
    let reject!: (failure: Failure) => void;
    const done = new Promise<void>((onStored, onFailed) => {
      resolve = onStored;
      reject = onFailed;
    });
    const pending: ClaimChange = {
      change,
      size: sizeOf(change),
      isSent: false,
      done,
      reject,
      stored: (verdict) => {
        if (verdict !== 'applied') {
          this.#neverBegan(new Failure('conflict', 'A run with this id or key exists.', { harmless: true }));
          return;
        }
        this.#pending.shift();
        this.isStalled = false;
        if (change.finished || change.isReleased) this.#leaveHeld?.();
        // The next batch leaves first, so that the database works on it while these runs go on.
        process.nextTick(resolve);
      },
      delayed: (failure) => {
        if (change.begun && !pending.isSent) this.#neverBegan(asOutage(failure, false));
        else this.#stall();
      },
      failed: (failure) => {
        if (change.begun && failure.facts.harmless) return this.#neverBegan(failure);
        this.lose(failure);
        if (failure instanceof Refusal) this.#interrupt(failure);
      },
    };
    return pending;
  }

  #stall(): void {
    if (this.isStalled || this.#broken) return;
    this.isStalled = true;
    this.#listener?.stalled();
  }

  #neverBegan(failure: Failure): void {
    this.mayBeStored = false;
    this.#break(failure);
  }

  #break(failure: Failure): void {
    this.#broken = failure;
    this.isStalled = false;
    this.#leaveHeld?.();
    for (const pending of this.#pending.splice(0)) {
      this.#parts.commits.withdraw(pending);
      pending.reject(failure);
    }
  }

  /** The database refused a change, and later ones would leave a gap in the journal. So the run is marked for a person. */
  #interrupt({ message }: Refusal): void {
    const { id } = this.run;
    const ending = { durationMs: 0, error: { code: 'interrupted', detail: message } } as const;
    const outcome = outcomeColumns({ state: 'interrupted', ending, attention: true, wrote: true, result: '' });
    const change = { id, finished: { ...outcome, result: null, id, erases: false } };
    const ignore = (): void => {};
    this.#parts.commits.submit({ change, size: 0, isSent: false, stored: ignore, delayed: ignore, failed: ignore });
  }
}

/** A batch drops rows before it writes any, so a row that the later change drops must not be written at all. */
function merge(earlier: RunChange, later: RunChange): void {
  const { dropped = [], written = [] } = later;
  const gone = new Set(dropped);
  const staying = later.finished?.erases ? [] : (earlier.written ?? []).filter(({ position }) => !gone.has(position));
  earlier.written = staying.concat(written);
  earlier.dropped = (earlier.dropped ?? []).concat(dropped);
  earlier.finished = later.finished;
  earlier.isReleased = later.isReleased;
  earlier.putAway = later.putAway;
}
