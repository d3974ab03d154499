import type { Cancellation } from '../../base/cancellation.ts';
import type { Json, JsonObject } from '../../data/json.ts';
import type { RunCaller, TaskDomains } from '../run-options.ts';
import type { TenantChoice } from '../scope/tenant.ts';

export interface ChildRun {
  /** The same whenever this step of this run starts it, so that a rerun does not start it twice. */
  key: string;
  workflow: string;
  version: number | undefined;
  input: JsonObject;
  caller: RunCaller;
  /** The tenant that the step names, and that of its own run. */
  tenant?: { chosen?: TenantChoice; inherited?: string };
  taskToDomain: TaskDomains;
  /** How many `call` and `start` steps lead to it. */
  depth: number;
}

export interface WorkerTask {
  name: string;
  domain: string | undefined;
  input: Json;
  runId: string;
  workflow: string;
}

export interface TaskWait {
  /** The id of a task that outlives this instance. */
  lastingId: string | undefined;
  /** The run may have offered it before it was cut off. */
  mayExist: boolean;
  /** Ends the wait, whoever has the task. */
  cancellation: Cancellation;
  /** Withdraws the task, if no worker has claimed it. */
  whileUnclaimed: Cancellation;
}

/** Work that goes on outside the run. It rejects with a Failure, marked `harmless` if the work certainly never began. */
export interface Background {
  /** Resolves with the run's id once it is stored. With `whileAway`, it waits out an outage of the store. */
  start(child: ChildRun, whileAway?: Cancellation): Promise<string>;
  /** Resolves with the worker's output. */
  task(task: WorkerTask, wait: TaskWait): Promise<Json>;
  /** Deletes a task that has a `lastingId`. */
  endTask?(id: string): void;
}
