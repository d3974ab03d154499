import type { Log } from '../base/log.ts';
import type { Config } from '../config/schema.ts';
import type { DefinitionStore } from './definition-store.ts';
import type { RunStore } from './runs/run-store.ts';
import type { ScheduleStore } from './schedules/schedule-store.ts';
import type { SharedState } from './shared-state.ts';
import type { SignalStore } from './signals/signal-store.ts';
import type { StateStore } from './state/state-store.ts';
import type { TaskStore } from './tasks/task-store.ts';
import type { TenantStore } from './tenants/tenant-store.ts';
import type { TraceStore } from './traces/trace-store.ts';
import type { TurnStore } from './turns/turn-store.ts';

/** All that outlives a request. Whatever cannot be read or written just now rejects with an `unavailable` Failure. */
export interface Store {
  /** Other instances may be using it too. */
  readonly isShared: boolean;
  readonly definitions: DefinitionStore;
  readonly state: SharedState;
  /** As `state`, but encrypted. */
  readonly tokens: SharedState;
  readonly tenants: TenantStore;
  readonly traces: TraceStore;
  readonly runs: RunStore;
  readonly tasks: TaskStore;
  readonly signals: SignalStore;
  readonly workflowState: StateStore;
  readonly schedules: ScheduleStore;
  readonly turns: TurnStore;
  close(): Promise<void>;
}

export interface StoreOptions {
  /** Of a PostgreSQL database. */
  url?: string;
  /** Used where there is no `url`. With neither, nothing outlives the process. */
  dataFolder?: string;
  /** The value of BRIDGE_STORE_KEY. */
  key?: string;
  /** The value of BRIDGE_PREVIOUS_STORE_KEY. */
  previousKey?: string;
  config: Config;
  log: Log;
  /** How long an instance may be silent before it is taken for dead. Tests shorten it. */
  lapseMs?: number;
}
