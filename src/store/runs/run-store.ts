import type { JournalChange, JournalRow, JournalStore } from '../../engine/ports/journal.ts';
import type { RunState, RunTrace, UnsettledWrite, WriteAccount } from '../../engine/trace.ts';

export type { JournalChange, JournalRow };

export interface NewRun {
  /** A UUID. */
  id: string;
  workflow: string;
  version: number;
  /** The name and the id of the caller who started it. */
  caller: string | null;
  owner: string;
  tenant?: string;
  /** Runs of one lane begin in order. A claim can pass over whole lanes. */
  lane: string;
  /** It was accepted with nobody waiting for its reply. */
  background: boolean;
  /** A digest of the caller's idempotency key. No two runs have the same one. */
  key?: string;
  /** A digest of the request or message, by which a repeat is recognised. */
  request?: string;
}

/** What a list shows of how a run ended. The store reads only `error.code`, and keeps any other member as it is. */
export interface RunEnding
  extends WriteAccount,
    Pick<RunTrace, 'durationMs' | 'status' | 'error' | 'compensations' | 'omittedSteps'> {
  /** What people have said of it since. */
  settled?: (UnsettledWrite & { happened: boolean; by: string | null })[];
  dismissed?: { note?: string; by: string | null };
}

export interface StoredRun extends NewRun {
  state: RunState;
  /** One, and one more for each rerun. */
  attempt: number;
  /** Goes up each time that the run ends or is revised, so that of two people who act on it only one succeeds. */
  revision: number;
  /** When this attempt first began or, until it has, when it was queued. Milliseconds since the epoch. */
  startedAt: number;
  /** It needs a person, and is kept until one has dealt with it. */
  attention: boolean;
  ending?: RunEnding;
  /** Of the broker's message that started it, where that is tracked. */
  delivery?: DeliveryState;
}

/** `held`: a live instance has the message. `open`: the broker will deliver it again. `settled`: it was acknowledged. */
export type DeliveryState = 'held' | 'open' | 'settled';

export interface RunOutcome {
  state: RunState;
  ending: RunEnding;
  attention: boolean;
  /** It sent a write, so `runs.keepFailed` never drops it. */
  wrote: boolean;
  /** JSON text, which the store does not read. The same goes for a run's input. */
  result: string;
  /** The journal's last change. Without it, the run's input and its whole journal are erased. */
  journal?: JournalChange;
}

/** Hears what happens to a claim. */
export interface ClaimListener {
  /** Someone asked to cancel the run, on any instance. */
  cancelled(): void;
  /** This instance was taken for dead, so the run is no longer its to run. */
  lost(): void;
  /** A change is waiting for the store to come back. It may already have been stored. */
  stalled(): void;
}

/**
 * A run that is this instance's to run. The changes of all claims share commits, and apply in the order asked, each
 * exactly once. They wait out an outage, and reject only if the claim is lost or the store is closed.
 */
export interface Claim extends JournalStore {
  readonly run: StoredRun;
  readonly input: string;
  /** It has done something before, in this attempt or an earlier one. */
  readonly hasJournal: boolean;
  /** Someone has asked to cancel the run, perhaps before this claim. */
  readonly isCancelled: boolean;
  listen(listener: ClaimListener): void;
  finish(outcome: RunOutcome): Promise<void>;
  /** Puts the run back at the front of the queue with its journal, for any instance to go on with. */
  release(change: JournalChange): Promise<void>;
  /** Makes the run `waiting`. It is queued again shortly before `dueAt`, or when it has a signal or a worker's answer. */
  putAway(change: JournalChange, dueAt: number, result: string): Promise<void>;
}

export interface RunFilter {
  workflow?: string;
  state?: RunState;
  owner?: string;
  caller?: string;
  tenant?: string;
  /** The code of its error. */
  code?: string;
  attention?: boolean;
  /** Bounds on `startedAt`: at or after `since`, and before `until`. */
  since?: number;
  until?: number;
  /** Only runs that come after this one in the list's order. */
  after?: Pick<StoredRun, 'startedAt' | 'id'>;
  limit: number;
}

/** A change to a run that has ended. What it leaves out stays as it is. */
export interface RunRevision {
  attention: boolean;
  ending?: RunEnding;
  result?: string;
  input?: string;
  request?: string;
  version?: number;
  /** A higher one than the run's also makes `startedAt` now. */
  attempt?: number;
  /** `erase` takes the input too. */
  journal?: JournalChange | 'erase';
}

/** Runs and their journals. Every change would survive a power cut before its promise resolves. */
export interface RunStore {
  /**
   * A claim on a new run that starts here and now. Nothing is stored until its first `commit`, `finish` or `release`.
   * That one alone can also reject with `conflict`, if the run's id or key is taken, and with a harmless `unavailable`,
   * if the store is away and certainly does not have it. With `holdsDelivery`, its `delivery` is `held`.
   */
  begin(run: NewRun, input: string, holdsDelivery?: boolean): Claim;
  /**
   * Queues a run. It changes nothing if the id or key is taken, or if `mostQueued` runs are waiting. It rejects with
   * `unavailable`: if that is not harmless, the run may be stored, and the store goes on trying until it is.
   */
  add(run: NewRun, input: string, mostQueued: number): Promise<'added' | 'exists' | 'full'>;
  /**
   * Keeps a run that had no claim and has ended. A later one with the same id replaces it. During an outage, the
   * latest 10,000 wait, and more if they wrote.
   */
  keep(run: NewRun & { startedAt: number }, outcome: RunOutcome): Promise<void>;
  /**
   * Takes up to `count` queued runs. No run is given to two claims. The runs of an instance that has died are queued
   * again by themselves, ahead of the others and whatever the queue's limit.
   */
  claim(count: number, exceptLanes: readonly string[]): Promise<Claim[]>;
  /** `listener` hears that runs may be waiting, and in which lane if that is known. */
  onQueued(listener: (lane?: string) => void): void;

  get(id: string): Promise<{ run: StoredRun; result: string | undefined } | undefined>;
  getByKey(key: string): Promise<{ run: StoredRun; result: string | undefined } | undefined>;
  /** Undefined if there is no such run, or its input is erased. */
  read(id: string): Promise<{ input: string; journal: JournalRow[] } | undefined>;
  /** By `startedAt` and then `id`, the highest first. */
  list(filter: RunFilter): Promise<StoredRun[]>;
  countAttention(): Promise<number>;

  /**
   * Ends a queued run that has never begun, and erases its input. For any other that is queued or running, it tells
   * the claim, now or when there is one. False if the run has ended.
   */
  cancel(id: string): Promise<boolean>;
  /** Changes a run that has ended, and leaves it so. False if `revision` is no longer the run's. */
  revise(id: string, revision: number, change: RunRevision): Promise<boolean>;
  /** As `revise`, but it also queues the run, with no `ending` and no request to cancel. */
  requeue(id: string, revision: number, change: RunRevision, mostQueued: number): Promise<'queued' | 'stale' | 'full'>;
  /** As `requeue`, but this instance claims the run at once. */
  retake(id: string, revision: number, change: RunRevision): Promise<Claim | undefined>;

  /** The runs with this `request` that have a `delivery`: all that are not settled, and the latest few that are. */
  deliveries(request: string): Promise<StoredRun[]>;
  /** Makes an `open` delivery `held` by this instance. False if it was not open. */
  holdDelivery(id: string): Promise<boolean>;
  /** Shares the claims' commits, and waits out an outage as they do. */
  endDelivery(id: string, state: 'open' | 'settled'): Promise<void>;

  /**
   * Deletes the runs that ended more than `keepFor` milliseconds ago, and the oldest failed or cancelled ones that
   * sent no write past `keepFailed` of them. It never deletes one that needs attention, or that a schedule is
   * to rerun.
   */
  expire(keepFor: number, keepFailed: number): Promise<void>;
  /** Waits for pending changes, but only so long if the store is away. */
  close(): Promise<void>;
}

export function hasEnded(state: RunState): boolean {
  return state !== 'queued' && state !== 'running' && state !== 'waiting';
}

export function canRerun(state: RunState): boolean {
  return state === 'failed' || state === 'interrupted';
}
