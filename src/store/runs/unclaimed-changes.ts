import { Failure } from '../../failure/failure.ts';
import { type RunChange, sizeOf } from './batch.ts';
import { newRunColumns, outcomeColumns } from './run-rows.ts';
import type { NewRun, RunOutcome } from './run-store.ts';
import type { PendingChange, SharedCommits } from './shared-commits.ts';

const MOST_WAITING_READERS = 10_000;

/** The changes that share the claims' commits, but need no claim. They outlast the loss of a lease. */
export class UnclaimedChanges {
  readonly #commits: SharedCommits;
  /** Ended runs that sent no write, oldest first. A long outage must not fill the memory with them. */
  readonly #waitingReaders = new Set<PendingChange>();

  constructor(commits: SharedCommits) {
    this.#commits = commits;
  }

  add(run: NewRun, input: string, mostQueued: number): Promise<'added' | 'exists' | 'full'> {
    return new Promise((resolve, reject) => {
      const added = Object.assign(newRunColumns(run), { input, most_queued: mostQueued });
      const pending = pendingChange(
        { id: run.id, added },
        (verdict) => resolve(verdict === 'applied' ? 'added' : verdict),
        reject,
      );
      pending.delayed = (failure) => {
        if (!pending.isSent) this.#commits.withdraw(pending);
        reject(asOutage(failure, pending.isSent));
      };
      this.#commits.submit(pending);
    });
  }

  keep(run: NewRun & { startedAt: number }, outcome: RunOutcome): Promise<void> {
    return new Promise((resolve, reject) => {
      const kept = Object.assign(newRunColumns(run), outcomeColumns(outcome), { started_at: run.startedAt });
      const pending = pendingChange(
        { id: run.id, kept },
        () => {
          this.#waitingReaders.delete(pending);
          resolve();
        },
        (failure) => {
          this.#waitingReaders.delete(pending);
          reject(failure);
        },
      );
      if (!outcome.wrote && !outcome.attention) this.#waitingReaders.add(pending);
      this.#commits.submit(pending);
      if (this.#waitingReaders.size > MOST_WAITING_READERS) this.#dropOldestReader();
    });
  }

  endDelivery(id: string, delivery: 'open' | 'settled'): Promise<void> {
    return new Promise((resolve, reject) => {
      this.#commits.submit(pendingChange({ id, delivery }, () => resolve(), reject));
    });
  }

  #dropOldestReader(): void {
    const [oldest] = this.#waitingReaders;
    if (!oldest) return;
    this.#commits.withdraw(oldest);
    oldest.failed(
      new Failure('unavailable', 'Too many ended runs are waiting for the store, so this one is not kept.'),
    );
  }
}

/** What one change is told of an outage. The batch that met it may have held other changes, or not this one. */
export function asOutage({ facts }: Failure, mayBeStored: boolean): Failure {
  const detail = mayBeStored ? 'The run may or may not have been stored.' : 'The run was not stored.';
  return new Failure('unavailable', `The store cannot be written just now. ${detail}`, {
    harmless: !mayBeStored,
    retryAfter: 1,
    privateDetail: facts.privateDetail,
  });
}

function pendingChange(
  change: RunChange,
  stored: PendingChange['stored'],
  failed: PendingChange['failed'],
): PendingChange {
  return { change, size: sizeOf(change), isSent: false, stored, failed, delayed: () => {} };
}
