export interface NewTask {
  /** A UUID. */
  id: string;
  /** Stands for the task's name and domain together. */
  queue: string;
  /** JSON text, which the store does not read. The same goes for `progress` and `outcome`. */
  payload: string;
  /** The id of the journalled run that it belongs to. Without one, it belongs to this instance. */
  run?: string;
}

export interface ClaimedTask {
  id: string;
  payload: string;
  /** How often it has been handed out, this time included. */
  polls: number;
  /** What its holder left when it asked to be called back. */
  progress: string | null;
}

export type TaskVerdict = 'completed' | 'failed';

/** A task as it stands. Once it has ended, its payload, progress and outcome are null. */
export interface StoredTask {
  /** `offered` also while it waits for a callback; `lapsed` if its lease ran out. */
  state: 'offered' | 'leased' | TaskVerdict | 'lapsed' | 'cancelled';
  holder: string | null;
  polls: number;
  payload: string | null;
  progress: string | null;
  outcome: string | null;
  logs: string;
}

export type TaskChange =
  | { outcome: string; verdict: TaskVerdict }
  | {
      /** The lease runs for this long from now. */
      leaseMs: number;
      /** Offers the task again, to its holder alone. */
      callback?: { afterMs: number; progress: string };
    };

/** `ignored`: the task or its lease had ended. `foreign`: it was never leased to this holder. */
export type ChangeResult = 'changed' | 'ignored' | 'foreign' | 'unknown';

export interface TaskListener {
  /** A task may be waiting in this queue. Repeated now and then while one is. */
  offered(queue: string): void;
  /** A task has an outcome. Between instances this can be missed. */
  reported(id: string): void;
}

/** How long an ended task is remembered, so that a repeated update is ignored instead of refused. */
export const ENDED_TASKS_KEPT_MS = 3_600_000;

/**
 * Worker tasks. A run's task stays on offer or leased through crashes and restarts, until the run is completed,
 * cancelled or gone. Any other lasts only as long as the instance that offered it.
 */
export interface TaskStore {
  /** Changes nothing if the id is known, except that it revives a run's task that ended before any worker held it. */
  offer(task: NewTask): Promise<void>;
  /** Leases up to `count` tasks to `holder`, oldest first. No task is given to two claims. */
  claim(queue: string, holder: string, count: number, leaseMs: number): Promise<ClaimedTask[]>;
  /** Undoes a claim whose tasks never reached the worker. */
  giveBack(ids: readonly string[]): Promise<void>;
  /** An outcome is committed before this resolves, and is kept until `end`. */
  change(id: string, holder: string, change: TaskChange): Promise<ChangeResult>;
  /** The outcomes that these tasks have so far: null for one that a worker held, and that has ended without one. */
  outcomes(ids: readonly string[]): Promise<Map<string, string | null>>;
  /** Ends the task if no worker has claimed it. True if none has, or ever will. */
  withdraw(id: string): Promise<boolean>;
  /** Ends the task whatever its state, and deletes its data. */
  end(id: string): Promise<void>;
  find(id: string): Promise<StoredTask | undefined>;
  /** Adds to the logs of a task that exists. False, and nothing is added, if they would pass `longest` characters. */
  appendLogs(id: string, text: string, longest: number): Promise<boolean>;
  /** Records, for every instance, that a worker is polling this queue now. */
  notePoll(queue: string): Promise<void>;
  /** Those of the queues that were polled within this time. */
  polledWithin(queues: readonly string[], milliseconds: number): Promise<Set<string>>;
  listen(listener: TaskListener): void;
}
