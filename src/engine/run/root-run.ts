import { randomUUID } from 'node:crypto';
import { StreamedBytes } from '../../data/files/bytes.ts';
import type { FailureCode } from '../../failure/codes.ts';
import { Failure } from '../../failure/failure.ts';
import { Effects } from '../effects/effects.ts';
import type { WorkTime } from '../effects/work-time.ts';
import { failureOf, type Halt, toHalt } from '../halt.ts';
import { type Journal, never, type Stop } from '../journal/journal.ts';
import { problemReply, type Reply, type RunRequest } from '../message/messages.ts';
import { writeAnswer } from '../message/reply-template.ts';
import type { Workflow } from '../plan.ts';
import type { RunHandle, RunObserver, RunOptions, RunResult } from '../run-options.ts';
import { RequestView } from '../scope/request-view.ts';
import { needsPerson, type RunState, type RunTrace, type UnsettledWrite } from '../trace.ts';
import { HeldData } from './held-data.ts';
import { Recorder, roundMilliseconds, tracedError } from './recorder.ts';
import { RunMemory } from './run-memory.ts';
import type { RunEnvironment } from './setting.ts';
import { runTimedOut, WorkflowRun } from './workflow-run.ts';

const ATTENDED_TIMEOUT = 30_000;
const UNATTENDED_TIMEOUT = 3_600_000;
const OWN_TIMEOUT = "the workflow's timeout";
const CALLERS_DEADLINE = "its caller's deadline";
const STATE_BY_CODE: Partial<Record<FailureCode, RunState>> = { cancelled: 'cancelled', interrupted: 'interrupted' };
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
  readonly cancel: () => void;
  readonly #run: WorkflowRun;
  #workTime: WorkTime | undefined;
  #unsettled: UnsettledWrite[] | undefined;

  constructor(
    workflow: Workflow,
    request: RunRequest,
    options: RunOptions,
    environment: RunEnvironment,
    watcher: Watcher = options,
  ) {
    const { ports, limits, secrets, vars } = environment;
    const effects = new Effects(ports.clock, options.journal, options.undone);
    const { clock } = effects;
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
    if (options.tenant) this.trace.tenant = options.tenant.id;
    const recorder = new Recorder(this.trace, clock, options.inspect ?? false, watcher.observer, options.journal);
    const held = new HeldData(limits.runData);
    const memory = new RunMemory(ports, this.trace.id, effects, options.unattended ?? false);
    memory.account.add(request.body.length);
    const parts = {
      ports,
      limits,
      secrets,
      vars,
      options,
      recorder,
      effects,
      held,
      memory,
      onAwait: (reply: Reply | undefined) => this.#onAwait(reply),
      traceHeaders: traceHeaders(request, watcher),
    };
    const view = new RequestView(request);
    this.#run = new WorkflowRun(parts, workflow, view);
    this.#limit(workflow, options);
    const { branch, lifetime } = this.#run;
    this.cancel = effects.canceller(branch, () => lifetime.stop(new Failure('cancelled', 'The run was cancelled.')));
    this.result = options.journal ? this.#executeJournalled(view, options.journal) : this.#execute(view);
  }

  abandon(): void {
    if (!this.#run.parts.effects.hasBegunWriting)
      this.#run.lifetime.abort(new Failure('cancelled', 'The caller hung up.'));
  }

  #limit(workflow: Workflow, { unattended = false, timeout: callers = Infinity, awaits }: RunOptions): void {
    const run = this.#run;
    const { timeout: written, oneAtATime } = workflow.plan.program;
    const own = timeoutOf(workflow, unattended);
    if (!(awaits ?? workflow.plan.footprint.awaits) && !oneAtATime) {
      if (callers < own) run.limitTo(callers, CALLERS_DEADLINE, { callersDeadline: true });
      else run.limitTo(own, OWN_TIMEOUT);
      return;
    }
    if (written !== undefined) run.limitTo(written, OWN_TIMEOUT);
    const reason = (allowed: number): Failure =>
      allowed === callers
        ? runTimedOut(callers, CALLERS_DEADLINE, { callersDeadline: true })
        : runTimedOut(allowed, OWN_TIMEOUT);
    const allowed = Math.min(callers, written === undefined ? own : Infinity);
    this.#workTime = run.parts.effects.limitWork(run.branch, run.lifetime, allowed, reason);
  }

  #onAwait(reply: Reply | undefined): void {
    const { parts, workflow } = this.#run;
    if (!parts.options.onAwait?.(reply)) return;
    this.#workTime?.allow(workflow.plan.program.timeout === undefined ? UNATTENDED_TIMEOUT : Infinity);
  }

  /** A run that its journal stops is left where it is: its steps never hear back, so none fails and nothing is undone. */
  #executeJournalled(request: RequestView, journal: Journal): Promise<RunResult> {
    const { effects } = this.#run.parts;
    effects.adoptLifetime(this.#run.lifetime);
    return new Promise((resolve) => {
      journal.onStopped = (stop) => {
        if (this.trace.state !== 'running') return;
        resolve(this.#stop(stop));
        effects.abandonAll();
      };
      void this.#execute(request).then(resolve);
    });
  }

  async #execute(request: RequestView): Promise<RunResult> {
    const run = this.#run;
    const { effects, limits, memory } = run.parts;
    const { journal } = effects;
    let halt: Halt | undefined;
    try {
      const reading = request.readBody(run.workflow.plan.program, limits, memory.forRequest(run.lifetime));
      if (reading) await effects.during(reading);
      await run.runAllSteps();
    } catch (thrown) {
      halt = toHalt(thrown);
    }
    run.lifetime.close();
    this.#workTime?.hold();

    const failure = journal?.isUndoing ? new Failure('cancelled', 'The run was cancelled.') : halt && failureOf(halt);
    if (failure && journal?.stop) await never();
    if (failure) {
      await run.forgoAwaits();
      await effects.rollBack(run.branch, 0);
    }
    if (journal) await journal.beforeEnd(failure !== undefined);
    if (failure) return this.#fail(failure);
    try {
      const passedOn = halt ? undefined : run.lastStep()?.reply;
      const reply = passedOn ?? writeAnswer(run.answer(halt));
      if (reply.body instanceof StreamedBytes) reply.body.checkPresent();
      return this.#finish(reply, undefined);
    } catch (thrown) {
      // The reply needs a file that the run lost in a crash.
      if (journal?.stop?.kind === 'interrupted') await never();
      // Every step did its work, so nothing is undone.
      return this.#fail(Failure.from(thrown));
    }
  }

  #stop({ kind, failure }: Stop): RunResult {
    this.#workTime?.hold();
    for (const step of kind === 'paused' ? [] : this.trace.steps)
      if (step.state === 'running') step.state = 'interrupted';
    return { ...this.#fail(failure), stop: kind };
  }

  #fail(failure: Failure): RunResult {
    const { trace } = this;
    this.#account();
    trace.error = tracedError(failure);
    const { id: runId, written, uncertain, compensations } = trace;
    // The workflow's own error reply may be sent after a clean rollback. An upstream's would hide that there was one.
    const isOwn = failure.code === 'workflow_failed';
    const mustReport = uncertain || compensations?.some(({ state }) => !isOwn || state !== 'completed');
    const own = mustReport ? undefined : failure.facts.reply;
    const reply = own ?? problemReply(failure, { runId, written, uncertain, compensations });
    if (written) reply.headers['bridge-written'] = written.join(', ');
    return this.#finish(reply, failure);
  }

  #finish(reply: Reply, failure: Failure | undefined): RunResult {
    const { trace } = this;
    const { recorder, effects, memory } = this.#run.parts;
    memory.close();
    if (!failure) this.#account();
    reply.headers['bridge-run-id'] = trace.id;
    if (effects.partial) reply.headers['bridge-partial'] = [...effects.partial].join(', ');
    if (trace.uncertain) reply.headers['bridge-uncertain'] = trace.uncertain.join(', ');
    trace.state = failure ? (STATE_BY_CODE[failure.code] ?? 'failed') : 'completed';
    if (needsPerson(trace)) trace.attention = true;
    trace.status = reply.status;
    trace.durationMs = roundMilliseconds(recorder.elapsed());
    return { reply, trace, failure, wrote: effects.wrote, unsettled: this.#unsettled, stop: undefined };
  }

  #account(): void {
    const { trace } = this;
    const { effects } = this.#run.parts;
    const writes = effects.account(this.#run.branch);
    if (writes?.written) trace.written = writes.written;
    if (writes?.uncertain) trace.uncertain = writes.uncertain;
    this.#unsettled = writes?.unsettled;
    if (effects.compensations) trace.compensations = effects.compensations;
  }
}

export function timeoutOf({ plan }: Workflow, isUnattended: boolean): number {
  return plan.program.timeout ?? (isUnattended ? UNATTENDED_TIMEOUT : ATTENDED_TIMEOUT);
}

function traceHeaders({ headers }: RunRequest, watcher: Watcher): Record<string, string> | undefined {
  const traceparent = watcher.traceparent ?? headers.traceparent;
  if (typeof traceparent !== 'string' || !TRACEPARENT.test(traceparent)) return undefined;
  const { tracestate } = headers;
  return typeof tracestate === 'string' && /^[\x20-\x7e]{1,512}$/.test(tracestate)
    ? { traceparent, tracestate }
    : { traceparent };
}
