import type { RunState, RunTrace } from '../../engine/trace.ts';

export interface NewRun {
  /** A UUID. */
  id: string;
  workflow: string;
  version: number;
  /** The name and the id of the caller who started it. */
  caller: string | null;
  owner: string;
  /** Runs of one lane begin in order. A claim can pass over whole lanes. */
  lane: string;
}

/** What a list shows of how a run ended. */
export type RunEnding = Pick<
  RunTrace,
  'durationMs' | 'status' | 'error' | 'uncertain' | 'compensations' | 'omittedSteps'
>;

export interface StoredRun extends NewRun {
  state: RunState;
  /** One, and one more for each rerun. */
  attempt: number;
  /** When this attempt began or, until it has, when it was queued. Milliseconds since the epoch. */
  startedAt: number;
  ending?: RunEnding;
}

export interface Outcome {
  state: RunState;
  ending: RunEnding;
  /** JSON text, which the store does not read. The same goes for a run's input. */
  result: string;
  /** What a rerun is to be given. Without it, the run's input is deleted. */
  input?: string;
}

/** A run that is stored as begun, and that is this instance's to run. */
export interface Claim {
  readonly run: StoredRun;
  readonly input: string;
  /** Aborts when someone cancels the run, on any instance. */
  readonly cancelled: AbortSignal;
  /** Safe to repeat after an error. False if the run was given up for interrupted, and has begun again elsewhere. */
  finish(outcome: Outcome): Promise<boolean>;
  /** Puts back a run that has taken no step. Safe to repeat after an error. */
  release(): Promise<void>;
}

export interface RunFilter {
  workflow?: string;
  state?: RunState;
  owner?: string;
  limit: number;
}

/** Background runs. Every change is stored for good before its promise resolves. */
export interface RunStore {
  /** Changes nothing if the id is taken, or if `mostQueued` runs are waiting. */
  add(run: NewRun, input: string, mostQueued: number): Promise<'added' | 'exists' | 'full'>;
  /** Marks up to `count` waiting runs as begun. No run is given to two claims. */
  claim(count: number, exceptLanes: readonly string[]): Promise<Claim[]>;
  /** `listener` hears that runs may be waiting, and in which lane if that is known. */
  onQueued(listener: (lane?: string) => void): void;
  get(id: string): Promise<{ run: StoredRun; result: string | undefined } | undefined>;
  /** Newest first. */
  list(filter: RunFilter): Promise<StoredRun[]>;
  /** Ends a queued run, or tells a running one's claim. False if it is neither. */
  cancel(id: string): Promise<boolean>;
  /** Queues a failed or interrupted run again. `stale` if that attempt is not, or no longer, in such a state. */
  requeue(id: string, attempt: number, mostQueued: number): Promise<'queued' | 'stale' | 'full'>;
  /** Deletes the runs that ended more than this many milliseconds ago. */
  expire(keepFor: number): Promise<void>;
  close(): Promise<void>;
}

export function canRerun(state: RunState): boolean {
  return state === 'failed' || state === 'interrupted';
}
