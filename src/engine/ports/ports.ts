import type { Clock } from '../../base/clock.ts';
import type { MemoryBudget } from '../../base/memory-budget.ts';
import type { TempSpace } from '../../base/temp-file.ts';
import type { Json, JsonObject } from '../../data/json.ts';
import type { Failure } from '../../failure/failure.ts';
import type { Workflow } from '../plan.ts';
import type { Background } from './background.ts';
import type { Cache } from './cache.ts';
import type { Publisher } from './publisher.ts';
import type { Sandbox } from './sandbox.ts';
import type { Signals } from './signals.ts';
import type { State } from './state.ts';
import type { TurnTaking } from './turns.ts';
import type { Upstream } from './upstream.ts';

/** All that a step can reach of the world. */
export interface Ports {
  clock: Clock;
  upstream: Upstream;
  sandbox: Sandbox;
  cache: Cache;
  publisher: Publisher;
  background: Background;
  signals: Signals;
  state: State;
  workflows: WorkflowSource;
  /** Only journalled runs take turns with others. */
  turns?: TurnTaking;
  /** Without one, memory is not bounded. */
  memory?: MemoryBudget;
  /** Without one, files stay in memory. */
  temp?: TempSpace;
  /** Stands between a plugin's step and its work, in tests. */
  plugins?: PluginSteps;
}

export interface PluginCall {
  /** The step's id. */
  readonly step: string;
  readonly writes: boolean;
  /** It runs steps of its own. */
  readonly hasChildren: boolean;
  /** Makes `result` the step's outcome: as a write, if the step writes. */
  answer(result: () => Promise<Json>): Promise<Json>;
  /** Its fields, with their values evaluated. */
  fields(): JsonObject;
}

export interface PluginSteps {
  /** Gives the step's output. `perform` runs the plugin's own code. */
  run(call: PluginCall, perform: () => Promise<Json>): Promise<Json>;
  /** Present where no write may be made. Gives what a step that tries one fails with. */
  refuseWrite?(call: PluginCall): Failure;
}

export interface WorkflowSource {
  /** The current version, or the one given; undefined if there is none. */
  find(name: string, version?: number): Workflow | undefined | Promise<Workflow | undefined>;
  /** The version that a run began with, even if the workflow has been deleted since. Only journalled runs ask. */
  findBegun?(name: string, version: number): Promise<Workflow | undefined>;
}
