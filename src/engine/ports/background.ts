import type { Cancellation } from '../../base/cancellation.ts';
import type { Json, JsonObject } from '../../data/json.ts';
import type { RunCaller, TaskDomains } from '../run-options.ts';

export interface ChildRun {
  /** The same whenever this step of this run starts it, so that a rerun does not start it twice. */
  key: string;
  workflow: string;
  version: number | undefined;
  input: JsonObject;
  caller: RunCaller;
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

/** Work that goes on outside the run. Both reject with a Failure, marked `harmless` if the work certainly never began. */
export interface Background {
  /** Resolves with the run's id once it is stored. */
  start(child: ChildRun): Promise<string>;
  /**
   * Resolves with the worker's output. While no worker has claimed the task, `whileUnclaimed` withdraws it;
   * after that only `cancellation` ends the wait.
   */
  task(task: WorkerTask, cancellation: Cancellation, whileUnclaimed: Cancellation): Promise<Json>;
}
