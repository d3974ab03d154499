import { randomUUID } from 'node:crypto';
import { Failure } from '../../failure/failure.ts';
import { Effects } from '../effects/effects.ts';
import { failureOf, type Halt, toHalt } from '../halt.ts';
import { problemReply, type Reply, type RunRequest } from '../message/messages.ts';
import { writeAnswer } from '../message/reply-template.ts';
import type { Workflow } from '../plan.ts';
import type { RunHandle, RunObserver, RunOptions, RunResult } from '../run-options.ts';
import { RequestView } from '../scope/request-view.ts';
import type { RunTrace } from '../trace.ts';
import { HeldData } from './held-data.ts';
import { Recorder, roundMilliseconds, tracedError } from './recorder.ts';
import type { RunEnvironment } from './setting.ts';
import { WorkflowRun } from './workflow-run.ts';

const ATTENDED_TIMEOUT = 30_000;
const UNATTENDED_TIMEOUT = 3_600_000;
const TRACEPARENT = /^[\da-f]{2}-[\da-f]{32}-[\da-f]{16}-[\da-f]{2}$/;

/** Whoever follows a run from outside. */
interface Watcher {
  readonly observer?: RunObserver;
  /** Sent to upstreams instead of the request's own. */
  readonly traceparent?: string;
}

/** Runs a workflow for a caller, from its request to its reply. */
export class RootRun implements RunHandle {
  readonly trace: RunTrace;
  readonly result: Promise<RunResult>;
  readonly #run: WorkflowRun;

  constructor(
    workflow: Workflow,
    request: RunRequest,
    options: RunOptions,
    environment: RunEnvironment,
    watcher: Watcher = options,
  ) {
    const { clock } = environment.ports;
    this.trace = {
      id: options.id ?? randomUUID(),
      workflow: workflow.name,
      version: workflow.version,
      state: 'running',
      caller: options.caller.name,
      startedAt: clock.now(),
      durationMs: 0,
      status: undefined,
      steps: [],
    };
    const recorder = new Recorder(this.trace, clock, options.inspect ?? false, watcher.observer);
    const { ports, limits, secrets } = environment;
    const effects = new Effects(clock, options.undone);
    const held = new HeldData(limits.runData);
    const parts = {
      ports,
      limits,
      secrets,
      options,
      recorder,
      effects,
      held,
      traceHeaders: traceHeaders(request, watcher),
    };
    const view = new RequestView(request);
    this.#run = new WorkflowRun(parts, workflow, view);
    const timeout = workflow.plan.program.timeout ?? (options.unattended ? UNATTENDED_TIMEOUT : ATTENDED_TIMEOUT);
    if (options.timeout !== undefined && options.timeout < timeout)
      this.#run.limitTo(options.timeout, "its caller's deadline", { callersDeadline: true });
    else this.#run.limitTo(timeout, "the workflow's timeout");
    this.result = this.#execute(view);
  }

  cancel(): void {
    this.#run.lifetime.stop(new Failure('cancelled', 'The run was cancelled.'));
  }

  abandon(): void {
    if (!this.#run.parts.effects.hasBegunWriting)
      this.#run.lifetime.abort(new Failure('cancelled', 'The caller hung up.'));
  }

  async #execute(request: RequestView): Promise<RunResult> {
    const run = this.#run;
    let halt: Halt | undefined;
    try {
      const reading = request.readBody(run.workflow.plan.program, run.parts.limits);
      if (reading) await reading;
      await run.runAllSteps();
    } catch (thrown) {
      halt = toHalt(thrown);
    }
    run.lifetime.close();

    const failure = halt && failureOf(halt);
    if (failure) {
      await run.parts.effects.rollBack(run.branch, 0);
      return this.#fail(failure);
    }
    try {
      const passedOn = halt ? undefined : run.lastStep()?.reply;
      return this.#finish(passedOn ?? writeAnswer(run.answer(halt)), undefined);
    } catch (thrown) {
      // Every step did its work, so nothing is undone.
      return this.#fail(Failure.from(thrown));
    }
  }

  #fail(failure: Failure): RunResult {
    const { trace } = this;
    const uncertain = this.#uncertainSteps();
    const { compensations } = this.#run.parts.effects;
    trace.error = tracedError(failure);
    // The workflow's own error reply may be sent after a clean rollback. An upstream's would hide that there was one.
    const isOwn = failure.code === 'workflow_failed';
    const mustReport = uncertain.length > 0 || compensations?.some(({ state }) => !isOwn || state !== 'completed');
    const members = { runId: trace.id, uncertain: uncertain.length > 0 ? uncertain : undefined, compensations };
    return this.#finish((mustReport ? undefined : failure.facts.reply) ?? problemReply(failure, members), failure);
  }

  #uncertainSteps(): string[] {
    const { parts, branch } = this.#run;
    return [...new Set(parts.effects.doubtsUnder(branch).map((doubt) => doubt.branch.node.id))];
  }

  #finish(reply: Reply, failure: Failure | undefined): RunResult {
    const { trace } = this;
    const { recorder, effects } = this.#run.parts;
    const { partial } = recorder;
    const { compensations, wrote, undone } = effects;
    reply.headers['bridge-run-id'] = trace.id;
    if (partial) reply.headers['bridge-partial'] = [...partial].join(', ');
    if (effects.hasDoubtsUnder(this.#run.branch)) {
      trace.uncertain = this.#uncertainSteps();
      reply.headers['bridge-uncertain'] = trace.uncertain.join(', ');
    }
    if (compensations) trace.compensations = compensations;
    trace.state = failure ? (failure.code === 'cancelled' ? 'cancelled' : 'failed') : 'completed';
    trace.status = reply.status;
    trace.durationMs = roundMilliseconds(recorder.elapsed());
    return { reply, trace, failure, wrote, undone };
  }
}

function traceHeaders({ headers }: RunRequest, watcher: Watcher): Record<string, string> | undefined {
  const traceparent = watcher.traceparent ?? headers.traceparent;
  if (typeof traceparent !== 'string' || !TRACEPARENT.test(traceparent)) return undefined;
  const { tracestate } = headers;
  return typeof tracestate === 'string' && /^[\x20-\x7e]{1,512}$/.test(tracestate)
    ? { traceparent, tracestate }
    : { traceparent };
}
