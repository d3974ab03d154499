import type { AccessService } from '../access/access.ts';
import type { Caller } from '../access/caller.ts';
import type { TaskService } from '../background/tasks/worker-tasks.ts';
import type { Log } from '../base/log.ts';
import type { Config } from '../config/schema.ts';
import type { Json, JsonObject } from '../data/json.ts';
import type { Finding } from '../document/finding.ts';
import type { Reply, RunRequest } from '../engine/message/messages.ts';
import type { PlanInput } from '../engine/plan.ts';
import type { RunState, RunTrace } from '../engine/trace.ts';
import type { Catalog } from '../registry/catalog.ts';
import type { WorkflowService } from '../registry/workflow-service.ts';

/** What REST, gRPC, the command line and the library all call. Methods throw or reject with a Failure. */
export interface BridgeService {
  readonly config: Config;
  readonly log: Log;
  readonly workflows: WorkflowService;
  readonly execution: ExecutionService;
  readonly drafts: DraftService;
  readonly runs: RunService;
  readonly tasks: TaskService;
  readonly access: AccessService;
  readonly catalog: Catalog;
  /** In Prometheus's text format. */
  metrics(caller: Caller): string;
  /** False once it is stopping. */
  readonly isReady: boolean;
  /** Takes no new work, and resolves when the runs in flight have finished. Workers can still finish their tasks. */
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
  /** The caller's own bound on the run, in milliseconds from now. */
  timeout?: number;
  /** Is given what to call if the caller hangs up before the reply. */
  onHangUp?(listener: () => void): void;
}

export interface ExecutionService {
  /** A run's reply, failed or not, or a 202 for `Prefer: respond-async`. Fails only where no run began. */
  execute(call: ExecuteCall): Promise<Reply>;
}

export interface DraftReport {
  findings: Finding[];
  /** Both are empty while there are findings. */
  inputs: readonly PlanInput[];
  writes: readonly string[];
}

export interface TestRun {
  reply: { status: number; headers: Reply['headers']; body: string };
  /** With payloads, and credentials masked. */
  trace: RunTrace;
  /** The text of a `NAME.test.yaml` that replays this run, with credentials removed. */
  testFile: string;
}

export interface DraftService {
  check(caller: Caller, source: string, name?: string): DraftReport;
  /** `test` is `{source, name?, request?, upstreams?}`, the last two as in a test file. With `upstreams`, nothing real is reached. */
  test(caller: Caller, test: Json): Promise<TestRun>;
  editorSchema(caller: Caller): JsonObject;
}

export interface RunView extends RunTrace {
  background?: boolean;
  /** Counts a background run's reruns, from 1. */
  attempt?: number;
  /** Of a finished background run, for whoever started it and for admins. */
  reply?: { status: number; body: Json; encoding?: 'base64' };
}

export interface RunService {
  /** Newest first. */
  list(
    caller: Caller,
    filter: { workflow?: string; state?: RunState; limit?: number },
  ): Promise<Omit<RunView, 'steps' | 'reply'>[]>;
  get(caller: Caller, id: string): Promise<RunView>;
  cancel(caller: Caller, id: string): Promise<void>;
  rerun(caller: Caller, id: string): Promise<{ runId: string }>;
}
