import type { NewRun, RunRevision } from '../runs/run-store.ts';

/** Where a workflow's schedule stands. Times are milliseconds since the epoch. */
export interface ScheduleRecord {
  workflow: string;
  /** A schedule with tenants has a record for each, beside its own. */
  tenant?: string;
  /** Goes up with each change, so that of two instances that see a tick only one acts on it. */
  revision: number;
  /** The timing that `doneUntil` was reached under. Empty while the workflow has no schedule. */
  timing: string;
  /** Every tick up to this moment has been dealt with. */
  doneUntil: number;
  paused: boolean;
  /** The id of the last run that it started. */
  run: string | undefined;
  /** How often ticks have rerun that run since it last got further. */
  reruns: number;
  /** A tick that reran the last run, and gets its own once that has completed. */
  owedTick: number | undefined;
  skipped: number;
}

/** What a tick does to the queue of runs. */
export type TickAction =
  { start: NewRun; input: string } | { rerun: { id: string; revision: number }; change: RunRevision };

export interface FailingTenant {
  tenant: string;
  runId: string;
  attention: boolean;
}

export interface ScheduleStore {
  /** A schedule that was never stored has revision zero. */
  get(workflow: string, tenant?: string): Promise<ScheduleRecord>;
  /** The tenants whose records have an `owedTick`. */
  tenantsOwedTick(workflow: string): Promise<string[]>;
  /** The tenants whose last run failed or needs a person: the latter first, and then by id. */
  failingTenants(workflow: string, limit: number): Promise<FailingTenant[]>;
  /** How many ticks were skipped, for all tenants together. */
  countSkipped(workflow: string): Promise<number>;
  /**
   * Stores the record and does `action`, both or neither. False if the record has changed since its `revision` was
   * read, or the run to rerun has. A schedule has one run at a time, so the queue's limit does not apply.
   */
  advance(record: ScheduleRecord, action?: TickAction): Promise<boolean>;
  /** Empties the `timing` of all others, so that one which comes back does not make up for the time between. */
  retireAllBut(workflows: readonly string[]): Promise<void>;
}
