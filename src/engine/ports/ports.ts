import type { Clock } from '../../base/clock.ts';
import type { Workflow } from '../plan.ts';
import type { Background } from './background.ts';
import type { Cache } from './cache.ts';
import type { Publisher } from './publisher.ts';
import type { Sandbox } from './sandbox.ts';
import type { Upstream } from './upstream.ts';

/** All that a step can reach of the world. */
export interface Ports {
  clock: Clock;
  upstream: Upstream;
  sandbox: Sandbox;
  cache: Cache;
  publisher: Publisher;
  background: Background;
  workflows: WorkflowSource;
}

export interface WorkflowSource {
  /** The current version, or the one given; undefined if there is none. */
  find(name: string, version?: number): Workflow | undefined | Promise<Workflow | undefined>;
  /** The version that a run began with, even if the workflow has been deleted since. Only journalled runs ask. */
  findBegun?(name: string, version: number): Promise<Workflow | undefined>;
}
