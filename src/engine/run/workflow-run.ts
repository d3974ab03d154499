import { Lifetime } from '../../base/lifetime.ts';
import type { Json, JsonObject } from '../../data/json.ts';
import { formatDuration } from '../../data/quantities.ts';
import { Failure, type FailureFacts } from '../../failure/failure.ts';
import type { Readable, Scope } from '../../values/value.ts';
import type { Answer } from '../message/reply-template.ts';
import type { Workflow } from '../plan.ts';
import type { Block, Program, StepNode } from '../program.ts';
import type { RunCaller, TaskDomains } from '../run-options.ts';
import { ContextView, requireInputs } from '../scope/context-view.ts';
import { Frame, type RootScope } from '../scope/frame.ts';
import { RequestView } from '../scope/request-view.ts';
import type { Awaitable, RunFacts } from '../step-kind.ts';
import type { ActionContext, Setting } from './action-context.ts';
import { runInOrder } from './blocks.ts';
import { Compensations } from './compensations.ts';
import { EarlyEnd, failureOf, type Halt, toHalt } from './halt.ts';
import type { SharedRunState } from './shared-run-state.ts';
import { StepRun } from './step-run.ts';
import { Supervisor } from './supervisor.ts';

const NO_DOMAINS: TaskDomains = {};

/** One workflow being run: for a caller, or for a `call` step. */
export class WorkflowRun extends Supervisor implements RunFacts, RootScope {
  readonly shared: SharedRunState;
  readonly workflow: Workflow;
  readonly depth: number;
  readonly keepSpelling: boolean;
  readonly lifetime: Lifetime;
  readonly frame: Frame;
  readonly compensations: Compensations;
  readonly #program: Program;
  readonly #request: RequestView;
  #context: Readable | undefined;

  constructor(shared: SharedRunState, workflow: Workflow, request: RequestView, callStep?: ActionContext) {
    super(callStep);
    this.shared = shared;
    this.workflow = workflow;
    this.#program = workflow.plan.program;
    this.#request = request;
    this.depth = callStep ? callStep.run.depth + 1 : (shared.options.depth ?? 0);
    this.keepSpelling = this.#program.keepSpelling || (callStep?.run.keepSpelling ?? false);
    this.lifetime = new Lifetime(callStep?.cancellation);
    this.compensations = new Compensations(shared);
    const around = callStep?.frame;
    this.frame = Frame.top(
      this,
      around && { pass: `${around.pass}/${callStep.trace.id}`, index: around.index, held: around.held },
    );
  }

  get id(): string {
    return this.shared.recorder.trace.id;
  }

  get caller(): RunCaller {
    return this.shared.options.caller;
  }

  get taskToDomain(): TaskDomains {
    return this.shared.options.taskToDomain ?? NO_DOMAINS;
  }

  get traceHeaders(): RunFacts['traceHeaders'] {
    return this.shared.traceHeaders;
  }

  get byId(): ReadonlyMap<string, StepNode> {
    return this.#program.byId;
  }

  get byOutputName(): ReadonlyMap<string, StepNode> {
    return this.#program.byOutputName;
  }

  claim(key: string, fingerprint: string): boolean {
    return this.shared.claim(`${this.workflow.name} ${key}`, fingerprint);
  }

  elapsed(): number {
    return this.shared.recorder.elapsed();
  }

  read(name: string): Readable | undefined {
    switch (name) {
      case 'context':
        return this.#context;
      case 'request':
        return this.#request;
      case 'secrets':
        return this.shared.secrets;
      case 'run':
        return { id: this.id, workflow: this.workflow.name, version: this.workflow.version };
      case 'caller':
        return { name: this.caller.name, claims: this.caller.claims };
      default:
        return undefined;
    }
  }

  /** A called workflow's ending is its own; only a failure concerns its caller. */
  override halting(halt: Halt): void {
    const failure = failureOf(halt);
    if (failure) super.halting(failure);
  }

  limitTo(timeout: number, setting: string, facts?: FailureFacts): void {
    const reason = (): Failure =>
      new Failure('timeout', `The run passed ${setting} (${formatDuration(timeout)}).`, facts);
    this.lifetime.limit(timeout, this.shared.ports.clock, reason);
  }

  /** Checks the input, then runs the steps. Throws or rejects with a halt. */
  runAllSteps(): Awaitable<unknown> {
    const { inputSchema, requiredInputs, earlyChecks, steps } = this.#program;
    const context = new ContextView(this.#request, inputSchema === undefined);
    this.#context = inputSchema ? context.validated(inputSchema) : context;
    requireInputs(requiredInputs, this);
    for (const check of earlyChecks) refuseBadInput(check, this);
    return this.runBlock(steps, this.frame, this, this.lifetime);
  }

  runBlock(block: Block, frame: Frame, supervisor: Supervisor, lifetime: Lifetime): Awaitable<Json> {
    const setting = { run: this, supervisor, frame, lifetime };
    return runInOrder(block, (node) => this.startStep(node, setting));
  }

  startStep(node: StepNode, setting: Setting): Awaitable<Json> {
    if (setting.lifetime.reason) throw setting.lifetime.reason;
    return new StepRun(node, setting).execute();
  }

  /** The result of the last top-level step; undefined if it did not run. */
  lastStep(): StepRun | undefined {
    const last = this.#program.steps.steps.at(-1);
    return last && (this.frame.resultOf(last) as StepRun | undefined);
  }

  /** What a run that did not fail answers. */
  answer(ending: Halt | undefined): Answer {
    if (ending instanceof EarlyEnd && ending.answer) return ending.answer();
    const { response } = this.#program;
    if (response) return response.evaluate(this.frame, 200);
    const last = this.lastStep();
    if (ending || !last || last.state === 'skipped') return { status: 204, headers: {}, body: undefined };
    return { status: 200, headers: {}, body: last.output };
  }

  /** Runs `workflow` for one of this run's steps. */
  call(workflow: Workflow, input: JsonObject, callStep: ActionContext): Promise<Json> {
    const { shared } = this;
    // Calls that each make several more would fill the memory long before they got too deep.
    if (shared.callsInFlight >= shared.limits.runsInFlight) {
      const limit = `limits.runsInFlight (${shared.limits.runsInFlight})`;
      throw new Failure(
        'call_too_deep',
        `The run has more called workflows in progress than ${limit}, though within limits.callDepth (${shared.limits.callDepth}).`,
      );
    }
    shared.callsInFlight++;
    return this.#runChild(workflow, input, callStep).finally(() => shared.callsInFlight--);
  }

  async #runChild(workflow: Workflow, input: JsonObject, callStep: ActionContext): Promise<Json> {
    const child = new WorkflowRun(this.shared, workflow, RequestView.forCall(input), callStep);
    const { timeout } = workflow.plan.program;
    if (timeout !== undefined) child.limitTo(timeout, `the timeout of "${workflow.name}"`);
    let halt: Halt | undefined;
    try {
      await child.runAllSteps();
    } catch (thrown) {
      halt = toHalt(thrown);
    }
    child.lifetime.close();
    const failure = halt && failureOf(halt);
    // If this run may carry on, the child cleans up now. Otherwise all is undone together, once every write has ended.
    const carriesOn = failure && !callStep.outerLifetime.reason && callStep.anyMayRecover(failure);
    if (carriesOn && child.uncertainSteps.length === 0) await child.compensations.settle(child);
    child.compensations.handTo(this.compensations);
    if (failure) throw failure;
    return child.answer(halt).body ?? null;
  }
}

/** Any failure but the caller's is left to come up at its own step, after the gates before it. */
function refuseBadInput(check: (scope: Scope) => unknown, scope: Scope): void {
  try {
    check(scope);
  } catch (thrown) {
    if (Failure.from(thrown).status === 400) throw thrown;
  }
}
