import { setTimeout as sleep } from 'node:timers/promises';
import { type BackoffPolicy, backoff } from '../../base/backoff.ts';
import { afterRunning } from '../../base/event-loop-round.ts';
import { Roster } from '../../base/roster.ts';
import { Failure } from '../../failure/failure.ts';
import type { Instance } from '../sql/instance.ts';
import { Refusal, storeClosed } from '../sql/sql.ts';
import { type Batch, encodeBatch, type RunChange, type Unapplied } from './batch.ts';

/** A batch takes no further change once it is this large, so that one commit stays short. */
export const FULL_BATCH_BYTES = 2 ** 20;
/** Well within what both databases can store in one row, and give back. */
const LARGEST_CHANGE_BYTES = 128 * 2 ** 20;
/** So few changes are not worth a second commit. */
const SMALL_BATCH = 16;
const BACKOFF: BackoffPolicy = { first: 25, longest: 250 };

/** A change on its way to the database, and whoever waits for it. */
export interface PendingChange {
  readonly change: RunChange;
  size: number;
  /** It has been part of a batch that was, or may have been, applied. It must not be altered any more. */
  isSent: boolean;
  /** Set for as long as it is pending. */
  leaveLine?: () => void;
  stored(verdict: 'applied' | keyof Unapplied): void;
  /** The store is away. It stays pending, unless it is withdrawn. Called again after each further try. */
  delayed(failure: Failure): void;
  /** It is no longer pending: the database refuses it, or the store is closed. */
  failed(failure: Failure): void;
}

interface Attempt {
  lease: string;
  batch: Batch;
  members: PendingChange[];
  /** A try got no answer. Only the very same batch can be sent again without applying a change twice. */
  isInDoubt: boolean;
}

/**
 * Commits the changes of all runs together, with one commit in flight at a time. Whatever is asked for meanwhile
 * joins the next, so a busy instance pays for few commits and a quiet one waits for none.
 */
export class SharedCommits {
  readonly #instance: Instance;
  /** In the order asked. A change stays here until its batch is answered. */
  readonly #pending = new Roster<PendingChange>();
  #batches = 0;
  #inLastBatch = 0;
  /** Halved each time that a batch is refused, until the change that is at fault stands alone. */
  #mostInBatch = Infinity;
  #working: Promise<void> | undefined;
  #isClosed = false;

  constructor(instance: Instance) {
    this.#instance = instance;
  }

  submit(pending: PendingChange): void {
    if (this.#isClosed) {
      pending.failed(storeClosed());
      return;
    }
    pending.leaveLine = this.#pending.add(pending);
    this.#working ??= this.#work();
  }

  /** It will be in no further batch, and hears nothing more. False if it was no longer pending. */
  withdraw(pending: PendingChange): boolean {
    const { leaveLine } = pending;
    pending.leaveLine = undefined;
    leaveLine?.();
    return leaveLine !== undefined;
  }

  async close(patienceMs: number): Promise<void> {
    const patience = new AbortController();
    await Promise.race([this.#working, sleep(patienceMs, undefined, { signal: patience.signal })]);
    patience.abort();
    this.#isClosed = true;
    for (const pending of this.#pending.members()) this.#fail(pending, storeClosed(!pending.isSent));
  }

  async #work(): Promise<void> {
    let attempt: Attempt | undefined;
    let failures = 0;
    // This lets the changes of all replies that have arrived join.
    await new Promise<void>(afterRunning);
    while (this.#pending.size > 0) {
      try {
        // If the lease turns out to be lost, new runs are then certain that nothing of theirs was stored.
        if (!attempt && !this.#instance.holdsLease) await this.#instance.beat();
        attempt ??= this.#nextAttempt(await this.#instance.lease());
        if (attempt) await this.#send(attempt);
        attempt = undefined;
        failures = 0;
      } catch (error) {
        if (!attempt?.isInDoubt) attempt = undefined;
        for (const pending of this.#pending.members()) if (pending.leaveLine) pending.delayed(Failure.from(error));
        failures++;
        if (this.#pending.size > 0) await sleep(backoff(failures, BACKOFF));
      }
    }
    this.#mostInBatch = Infinity;
    this.#working = undefined;
  }

  #nextAttempt(lease: string): Attempt | undefined {
    const members: PendingChange[] = [];
    const changes: RunChange[] = [];
    const runs = new Set<string>();
    // If all runs were in one batch, the process would idle during its commit, and the database in between. Two batches
    // of about one size take turns instead.
    const evenShare = Math.max(SMALL_BATCH, (this.#inLastBatch + this.#pending.size) / 2);
    const most = Math.min(this.#mostInBatch, evenShare);
    let bytes = 0;
    for (const pending of this.#pending.members()) {
      if (bytes >= FULL_BATCH_BYTES || members.length >= most) break;
      // A batch sorts its changes by kind, so a run's later change waits for the next one.
      if (runs.has(pending.change.id) || !pending.leaveLine) continue;
      if (pending.size > LARGEST_CHANGE_BYTES) {
        this.#fail(
          pending,
          new Refusal(`The store takes at most ${LARGEST_CHANGE_BYTES / 2 ** 20} MiB of a run at once.`),
        );
        continue;
      }
      runs.add(pending.change.id);
      members.push(pending);
      changes.push(pending.change);
      bytes += pending.size;
    }
    if (members.length === 0) return undefined;
    this.#inLastBatch = members.length;
    return { lease, members, batch: encodeBatch(++this.#batches, changes), isInDoubt: false };
  }

  /** Rejects if the store is away. */
  async #send(attempt: Attempt): Promise<void> {
    const { lease, batch, members } = attempt;
    const firstSent = members.filter(({ isSent }) => !isSent);
    for (const pending of firstSent) pending.isSent = true;
    let unapplied: Unapplied | undefined;
    try {
      unapplied = await this.#instance.commit(lease, batch);
    } catch (error) {
      if (Failure.from(error).facts.harmless) for (const pending of firstSent) pending.isSent = false;
      else attempt.isInDoubt = true;
      if (error instanceof Refusal) return this.#narrowDown(members, error);
      throw error;
    }
    // The lease is lost. Its claims have withdrawn their changes, and the rest go out again under the next.
    if (!unapplied) return;
    for (const pending of members) {
      if (this.withdraw(pending)) pending.stored(verdictOn(pending.change.id, unapplied));
    }
  }

  #narrowDown(members: PendingChange[], refusal: Refusal): void {
    this.#mostInBatch = members.length > 1 ? Math.ceil(members.length / 2) : Infinity;
    if (members.length === 1) this.#fail(members[0] as PendingChange, refusal);
  }

  #fail(pending: PendingChange, failure: Failure): void {
    if (this.withdraw(pending)) pending.failed(failure);
  }
}

function verdictOn(id: string, { exists, full }: Unapplied): 'applied' | keyof Unapplied {
  if (exists.includes(id)) return 'exists';
  return full.includes(id) ? 'full' : 'applied';
}
