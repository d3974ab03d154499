import type { AccessService } from '../access/access.ts';
import type { Caller } from '../access/caller.ts';
import type { TaskService } from '../background/tasks/worker-tasks.ts';
import type { CallMemory } from '../base/call-memory.ts';
import type { Log } from '../base/log.ts';
import type { MemoryBudget } from '../base/memory-budget.ts';
import type { Config } from '../config/schema.ts';
import type { Json, JsonObject } from '../data/json.ts';
import type { Finding } from '../document/finding.ts';
import type { Reply, RunRequest } from '../engine/message/messages.ts';
import type { PlanInput, Workflow } from '../engine/plan.ts';
import type { Recovery, RunTrace } from '../engine/trace.ts';
import type { Catalog } from '../registry/catalog.ts';
import type { WorkflowService } from '../registry/workflow-service.ts';
import type { RunFootprint } from '../runs/footprint.ts';
import type { SettleRequest } from '../runs/interventions.ts';
import type { EarlierAttempt, ShownReply } from '../runs/run-result.ts';
import type { WriteReport } from '../runs/write-report.ts';
import type { RunEnding, RunFilter } from '../store/runs/run-store.ts';
import type { DraftShapes, OperationSummary } from './drafts/draft-shapes.ts';
import type { Overview } from './overview.ts';
import type { RunPayloads } from './run-payloads.ts';
import type { ScheduleService } from './schedule-service.ts';
import type { SignalService } from './signal-service.ts';
import type { StateService } from './state-service.ts';
import type { TenantService } from './tenant-service.ts';

/** What REST, gRPC, the command line and the library all call. Methods throw or reject with a Failure. */
export interface BridgeService {
  readonly config: Config;
  readonly log: Log;
  readonly memory: MemoryBudget;
  readonly workflows: WorkflowService;
  readonly execution: ExecutionService;
  readonly drafts: DraftService;
  readonly runs: RunService;
  readonly tasks: TaskService;
  readonly signals: SignalService;
  readonly state: StateService;
  readonly schedules: ScheduleService;
  readonly tenants: TenantService;
  readonly access: AccessService;
  readonly catalog: Catalog;
  /** In Prometheus's text format. */
  metrics(caller: Caller): Promise<string>;
  overview(caller: Caller): Overview;
  /** False once it is stopping. */
  readonly isReady: boolean;
  /** Takes no new work, and resolves when each run in flight has finished or been handed over. Workers can still report. */
  drain(): Promise<void>;
  /** Drains, and then lets go of everything. */
  close(): Promise<void>;
}

export interface ExecuteCall {
  caller: Caller;
  /** With neither `name` nor `definition`, the request's method and path pick a route. */
  name?: string;
  /** The text of a definition to run without registering it. */
  definition?: string;
  request: Omit<RunRequest, 'params'>;
  /** With `name`: values for the parameters of the workflow's route. */
  params?: RunRequest['params'];
  /** Has the request's body counted, until a run takes it over. */
  memory?: CallMemory;
  /** The caller's own bound on the run, in milliseconds from now. */
  timeout?: number;
  /** Is given what to call if the caller hangs up before the reply. */
  onHangUp?(listener: () => void): void;
}

export interface Runnable {
  readonly workflow: Workflow;
  readonly footprint: RunFootprint;
}

export interface ExecutionService {
  /** The workflows that a caller may run, as far as that can be told without a request, by name. */
  listRunnable(caller: Caller): Promise<Runnable[]>;
  /** Fails as `execute` would for a name that is unknown, or not this caller's to run. */
  findRunnable(caller: Caller, name: string): Promise<Runnable>;
  /** Whether a workflow has this path for a route, by any method. */
  hasRoute(path: string): boolean;
  /** Fails as `execute` would, for any reason that can be known before the request's body is read. */
  screen(call: ExecuteCall): Promise<void>;
  /** A run's reply, failed or not, or a 202 for `Prefer: respond-async`. Fails only where no run began. */
  execute(call: ExecuteCall): Promise<Reply>;
}

export interface DraftReport {
  findings: Finding[];
  warnings: Finding[];
  /** Both are empty while it cannot run. */
  inputs: readonly PlanInput[];
  writes: readonly string[];
}

export interface TestRun {
  reply: { status: number; headers: Reply['headers']; body: string };
  /** With payloads, and credentials masked. */
  trace: RunTrace;
  /** The calls that no canned reply matched, each as the `request` of an entry that would. */
  unanswered: { method: string; url: string }[];
  /** The keys that `await` steps waited for, and that no canned signal had. */
  unsignalled: string[];
  /** The text of a `NAME.test.yaml` that replays this run, with credentials removed. */
  testFile: string;
}

export interface DraftService {
  check(caller: Caller, source: string, name?: string): DraftReport;
  /** Checks texts, by name, against each other in place of their stored versions. */
  checkTogether(
    caller: Caller,
    sources: Record<string, string>,
  ): Promise<Record<string, Pick<DraftReport, 'findings' | 'warnings'>>>;
  shapes(caller: Caller, source: string, name?: string): DraftShapes;
  /** Those in a connection's OpenAPI document. */
  operations(caller: Caller, connection: string): OperationSummary[];
  /** `test` is `{source, name?, request?, upstreams?}`, the last two as in a test file. With `upstreams`, nothing real is reached. */
  test(caller: Caller, test: Json, onHangUp?: ExecuteCall['onHangUp']): Promise<TestRun>;
  editorSchema(caller: Caller): JsonObject;
}

export interface RunView extends RunTrace, Pick<RunEnding, 'unsettled' | 'settled' | 'dismissed'> {
  background?: boolean;
  /** Counts a stored run's reruns, from 1. */
  attempt?: number;
  earlierAttempts?: EarlierAttempt[];
  recoveries?: Recovery[];
  /** The keys of the signals that it waits for, and of those that came after it had stopped waiting. */
  waitsFor?: string[];
  lateSignals?: string[];
  /** For viewers: the fields that the workflow needs in the value of the signal that it waits for. */
  signalFields?: string[];
  /** The id of the run that has the turn which this one waits for. */
  waitsBehind?: string;
  /** Of a stored run whose caller did not get it, for that caller and for admins. */
  reply?: ShownReply;
}

export type RunSummary = Omit<RunView, 'steps' | 'reply' | 'earlierAttempts'>;

export interface RunQuery extends Partial<Omit<RunFilter, 'owner' | 'after'>> {
  /** Lists the runs after those of an earlier page. */
  cursor?: string;
}

export interface RunService {
  /** Newest first. */
  list(caller: Caller, query: RunQuery): Promise<RunSummary[]>;
  get(caller: Caller, id: string): Promise<RunView>;
  /** Of a stored run that has ended. */
  writes(caller: Caller, id: string): Promise<WriteReport>;
  /** For admins, and audited. */
  payloads(caller: Caller, id: string): Promise<RunPayloads>;
  /** Stops a run in progress, or undoes one that failed or was interrupted. */
  cancel(caller: Caller, id: string): Promise<void>;
  rerun(caller: Caller, id: string): Promise<{ runId: string }>;
  settle(caller: Caller, id: string, request: SettleRequest): Promise<void>;
  dismiss(caller: Caller, id: string, note?: string): Promise<void>;
}
