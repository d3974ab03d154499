import type { JsonObject } from '../data/json.ts';
import type { Failure } from '../failure/failure.ts';
import type { Journal, Stop } from './journal/journal.ts';
import type { Reply } from './message/messages.ts';
import type { RunTrace, StepTrace, UnsettledWrite } from './trace.ts';

export interface RunCaller {
  /** Null for an anonymous caller. */
  readonly name: string | null;
  readonly claims: JsonObject;
  /** The tenants that it may cause runs for: those that match a pattern, or that its claims name. By default any. */
  readonly tenants?: readonly string[] | 'fromClaims';
}

/** The customer that a run works for. */
export interface RunTenant {
  readonly id: string;
  readonly values: JsonObject;
  readonly secrets: JsonObject;
}

/** Domains by task name, or `*` for all others. */
export type TaskDomains = Readonly<Record<string, string>>;

/** How often compensations have undone each step, by its place in the run. */
export type Undone = Readonly<Record<string, number>>;

/** Hears of a run as it goes. It must be quick, and must not throw. */
export interface RunObserver {
  /** `step` is live: its counts go on changing until it ends. Called for steps left out of the trace too. */
  stepStarted?(step: StepTrace, run: RunTrace): void;
  stepEnded?(step: StepTrace, run: RunTrace): void;
  /** A line of a script's `console.log`. It may hold values. */
  logged?(line: string, step: StepTrace): void;
}

export interface RunOptions {
  caller: RunCaller;
  /** The run's ports must be this tenant's. */
  tenant?: RunTenant;
  /** By default a new UUID. */
  id?: string;
  /** Nobody waits for the reply, so the default timeout is an hour instead of 30 seconds. */
  unattended?: boolean;
  /** The caller's own bound on the run, in milliseconds from now. */
  timeout?: number;
  /** What `run.scheduledAt` gives, in milliseconds since the epoch. By default the run's start. */
  scheduledAt?: number;
  /** What `now()` gives. By default the system's time. */
  now?(): number;
  /** How many `call` and `start` steps lead to this run. */
  depth?: number;
  taskToDomain?: TaskDomains;
  /** It, or a workflow that it calls, can wait for a signal. By default only its own steps are looked at. */
  awaits?: boolean;
  /** A step has begun to wait for a signal. Says whether the run now goes on without its caller. */
  onAwait?(reply: Reply | undefined): boolean;
  /** The workflow's `allow` has been checked. */
  isAdmitted?: boolean;
  /** Of a run stored in format 1. */
  undone?: Undone;
  /** With one, the run goes on from what it holds, and records what it does. */
  journal?: Journal;
  /** Keeps payloads in the trace. Whoever shows it must mask secrets. */
  inspect?: boolean;
  observer?: RunObserver;
}

export interface RunResult {
  reply: Reply;
  trace: RunTrace;
  /** Why the run failed or was cancelled. */
  failure: Failure | undefined;
  /** A write succeeded or is uncertain, so running it again could repeat that write. */
  wrote: boolean;
  unsettled: UnsettledWrite[] | undefined;
  /** Set if its journal stopped it before it ended by itself. */
  stop: Stop['kind'] | undefined;
}

export interface RunHandle {
  /** Live until the run ends. */
  readonly trace: RunTrace;
  /** Never rejects. */
  readonly result: Promise<RunResult>;
  /** Stops the run as a failing step would: writes in flight are awaited, and completed steps are compensated. */
  cancel(): void;
  /** The caller is gone: cancels the run, unless it has written. */
  abandon(): void;
}
