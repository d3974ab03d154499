import { Lifetime } from '../../base/lifetime.ts';
import type { Json, JsonObject } from '../../data/json.ts';
import { formatDuration } from '../../data/quantities.ts';
import { Failure, type FailureFacts } from '../../failure/failure.ts';
import { CURRENT_TIME, type Readable, type Scope } from '../../values/value.ts';
import { Branch, type HaltHandler } from '../branch.ts';
import { EarlyEnd, failureOf, type Halt, toHalt } from '../halt.ts';
import { CALL } from '../journal/names.ts';
import type { UnparsedLookup } from '../message/passed-on-body.ts';
import type { Answer } from '../message/reply-template.ts';
import type { Workflow } from '../plan.ts';
import type { Block, Program, StepNode } from '../program.ts';
import type { RunCaller, RunTenant, TaskDomains } from '../run-options.ts';
import { checkAllowed } from '../scope/admission.ts';
import { ContextView, requireInputs } from '../scope/context-view.ts';
import { Frame, type RootScope } from '../scope/frame.ts';
import { RequestView } from '../scope/request-view.ts';
import { chooseTenant, otherTenant } from '../scope/tenant.ts';
import type { Awaitable, RunFacts } from '../step-kind.ts';
import { runInOrder } from './blocks.ts';
import { blameForInput } from './child-input.ts';
import { CallsInTurn, turnKey } from './one-at-a-time.ts';
import type { CallSite, RunParts, Setting, StepHost } from './setting.ts';
import { StepRun } from './step-run.ts';
import { unreachedSignalKeys } from './unreached-awaits.ts';

const NO_DOMAINS: TaskDomains = {};

/** One workflow being run: for a caller, or for a `call` step. */
export class WorkflowRun implements StepHost, RootScope, HaltHandler {
  readonly parts: RunParts;
  readonly workflow: Workflow;
  readonly depth: number;
  readonly keepSpelling: boolean;
  readonly answersCaller: boolean;
  readonly tenant: (RunTenant & JsonObject) | undefined;
  readonly branch: Branch;
  readonly lifetime: Lifetime;
  readonly #frame: Frame;
  readonly #program: Program;
  readonly #request: RequestView;
  /** Shared by all the workflows of one run. */
  readonly #calls: { inFlight: number; inTurn?: CallsInTurn };
  readonly #calledBy: WorkflowRun | undefined;
  readonly #site: CallSite | undefined;
  readonly #vars: JsonObject | undefined;
  #turn: string | undefined;
  #context: Readable | undefined;

  constructor(parts: RunParts, workflow: Workflow, request: RequestView, caller?: WorkflowRun, site?: CallSite) {
    this.parts = parts;
    this.workflow = workflow;
    this.#program = workflow.plan.program;
    this.#request = request;
    this.#calls = caller ? caller.#calls : { inFlight: 0 };
    this.#calledBy = caller;
    this.#site = site;
    this.depth = caller ? caller.depth + 1 : (parts.options.depth ?? 0);
    this.keepSpelling = this.#program.keepSpelling || (caller?.keepSpelling ?? false);
    this.answersCaller = caller === undefined;
    this.branch = new Branch(site?.branch, site ? CALL : '', this);
    this.lifetime = new Lifetime(site?.lifetime);
    this.#frame = site ? site.frame.forCall(this, site.step) : Frame.top(this);
    this.tenant = caller ? caller.tenant : this.#recordTenant();
    this.#vars = this.#program.vars.length > 0 ? this.#recordVars() : undefined;
  }

  get id(): string {
    return this.parts.recorder.trace.id;
  }

  get isJournalled(): boolean {
    return this.parts.effects.journal !== undefined;
  }

  get caller(): RunCaller {
    return this.parts.options.caller;
  }

  get taskToDomain(): TaskDomains {
    return this.parts.options.taskToDomain ?? NO_DOMAINS;
  }

  get traceHeaders(): RunFacts['traceHeaders'] {
    return this.parts.traceHeaders;
  }

  get byId(): ReadonlyMap<string, StepNode> {
    return this.#program.byId;
  }

  get byOutputName(): ReadonlyMap<string, StepNode> {
    return this.#program.byOutputName;
  }

  get #scheduledAt(): string {
    return new Date(this.parts.options.scheduledAt ?? this.parts.recorder.trace.startedAt).toISOString();
  }

  claim(key: string, fingerprint: string): boolean {
    return this.parts.effects.useKey(`${this.workflow.name} ${key}`, fingerprint);
  }

  callersHeader(name: string): string | undefined {
    return this.#calledBy ? this.#calledBy.callersHeader(name) : this.#request.headers.get(name)?.toString();
  }

  elapsed(): number {
    return this.parts.recorder.elapsed();
  }

  read(name: string): Readable | undefined {
    switch (name) {
      case 'context':
        return this.#context;
      case 'request':
        return this.#request;
      case 'secrets':
        return this.parts.secrets;
      case 'vars':
        return this.#vars ?? {};
      case 'run':
        return {
          id: this.id,
          workflow: this.workflow.name,
          version: this.workflow.version,
          scheduledAt: this.#scheduledAt,
        };
      case 'caller':
        return { name: this.caller.name, claims: this.caller.claims };
      case 'tenant':
        return this.tenant;
      case CURRENT_TIME:
        return this.parts.options.now?.();
      default:
        return undefined;
    }
  }

  recallIn<T extends Json>(branch: Branch, site: string, compute: () => T): T {
    return this.parts.effects.recall(branch, site, compute);
  }

  async stored(): Promise<void> {
    await this.parts.effects.journal?.writer.commit();
  }

  /** A called workflow that ends early ends only itself; its caller hears only of a failure. */
  hearHalt(halt: Halt): Failure | undefined {
    const failure = failureOf(halt);
    const site = this.#site;
    return failure && site ? blameForInput(failure, site.workflow.workflow, site.step, this.workflow.name) : failure;
  }

  limitTo(timeout: number, setting: string, facts?: FailureFacts): void {
    this.parts.effects.limit(this.branch, this.lifetime, timeout, () => runTimedOut(timeout, setting, facts));
  }

  /** Checks the input, then runs the steps. Throws or rejects with a halt. */
  runAllSteps(): Awaitable<unknown> {
    const { inputSchema, requiredInputs, earlyChecks, steps } = this.#program;
    const context = new ContextView(this.#request, inputSchema === undefined);
    this.#context = inputSchema ? context.validated(inputSchema) : context;
    if (!this.answersCaller || !this.parts.options.isAdmitted) checkAllowed(this.#program.allow, this.#frame);
    const named = this.#program.tenant && chooseTenant(this.#program.tenant, this.#frame);
    if (named && named.id !== this.tenant?.id) throw otherTenant(this.workflow.name);
    requireInputs(requiredInputs, this);
    for (const check of earlyChecks) refuseBadInput(check, this);
    this.#turn = turnKey(this.workflow, this.#frame, this.tenant?.id);
    if (this.#turn !== undefined && !this.#isCalledWithin(this.#turn)) return this.#runInTurn(this.#turn);
    return this.runBlock(steps, this.branch, this.#frame, this.lifetime);
  }

  #isCalledWithin(turn: string): boolean {
    const caller = this.#calledBy;
    return caller !== undefined && (caller.#turn === turn || caller.#isCalledWithin(turn));
  }

  #runInTurn(key: string): Promise<unknown> {
    const { effects, ports, options } = this.parts;
    const { branch, lifetime } = this;
    // A run that calls may hold other turns. Its time must run out if two such runs wait for each other.
    const isPatient = this.answersCaller && options.unattended === true;
    this.#calls.inTurn ??= new CallsInTurn();
    return this.#calls.inTurn.run(key, lifetime, async () => {
      await effects.waits.takeTurn(branch, ports.turns, { runId: this.id, key, cancellation: lifetime }, isPatient);
      return this.runBlock(this.#program.steps, branch, this.#frame, lifetime);
    });
  }

  runBlock(block: Block, branch: Branch, frame: Frame, lifetime: Lifetime): Awaitable<Json> {
    const setting = { workflow: this, branch, frame, lifetime };
    return runInOrder(block, (node) => this.startStep(node, setting));
  }

  startStep(node: StepNode, setting: Setting): Awaitable<Json> {
    if (setting.lifetime.reason) throw setting.lifetime.reason;
    return new StepRun(node, setting).execute();
  }

  /** For a workflow that has failed. Its writes may be answered all the same, under the keys that it was to wait for. */
  forgoAwaits(): Promise<void> | undefined {
    const { effects, ports } = this.parts;
    if (!effects.wrote || effects.debtMark === 0) return undefined;
    const keys = unreachedSignalKeys(this.#program, this.#frame);
    return keys.length > 0 ? effects.waits.forgo(ports.signals, this.id, keys) : undefined;
  }

  /** The result of the last top-level step; undefined if it did not run. */
  lastStep(): StepRun | undefined {
    const last = this.#program.steps.steps.at(-1);
    return last && (this.#frame.resultOf(last) as StepRun | undefined);
  }

  /** What a run that did not fail answers. */
  answer(ending: Halt | undefined): Answer {
    if (ending instanceof EarlyEnd && ending.answer) return ending.answer();
    const { response, passedOn } = this.#program;
    const unparsedOf = passedOn && this.answersCaller ? this.#unparsedOf : undefined;
    if (response) return response.evaluate(this.#frame, 200, unparsedOf);
    const last = this.lastStep();
    if (ending || !last || last.state === 'skipped') return { status: 204, headers: {}, body: undefined };
    return { status: 200, headers: {}, body: last.output };
  }

  /** Runs `workflow` for one of this run's steps. */
  call(workflow: Workflow, input: JsonObject, site: CallSite): Promise<Json> {
    const { runsInFlight, callDepth } = this.parts.limits;
    // Calls that each make several more would fill the memory long before they got too deep.
    if (this.#calls.inFlight >= runsInFlight) {
      throw new Failure(
        'call_too_deep',
        `The run has more called workflows in progress than limits.runsInFlight (${runsInFlight}), though within limits.callDepth (${callDepth}).`,
      );
    }
    this.#calls.inFlight++;
    return this.#runChild(workflow, input, site).finally(() => this.#calls.inFlight--);
  }

  async #runChild(workflow: Workflow, input: JsonObject, site: CallSite): Promise<Json> {
    const { effects } = this.parts;
    const { debtMark } = effects;
    const child = new WorkflowRun(this.parts, workflow, RequestView.forCall(input), this, site);
    const { timeout } = workflow.plan.program;
    if (timeout !== undefined) child.limitTo(timeout, `the timeout of "${workflow.name}"`);
    let halt: Halt | undefined;
    try {
      await child.runAllSteps();
    } catch (thrown) {
      halt = toHalt(thrown);
    }
    child.lifetime.close();
    const failure = halt && child.hearHalt(halt);
    if (!failure) return child.answer(halt).body ?? null;
    // If this run may carry on, the child cleans up now. Otherwise all is undone together, once every write has ended.
    const carriesOn = !site.outerLifetime.reason && site.branch.mayRecover(failure);
    const forgoing = child.forgoAwaits();
    if (forgoing) await forgoing;
    if (carriesOn && !effects.hasDoubtsUnder(child.branch)) await effects.rollBack(child.branch, debtMark);
    throw failure;
  }

  /** A recovered run must make the same requests again, whatever has become of the tenant's values since. */
  #recordTenant(): WorkflowRun['tenant'] {
    const { tenant } = this.parts.options;
    if (!tenant) return undefined;
    const values = this.recallIn(this.branch, 'tenant', () => tenant.values);
    return { id: tenant.id, values, secrets: tenant.secrets };
  }

  /** Likewise for `vars`, which a restart can change. A later version of the workflow may read more than were recorded. */
  #recordVars(): JsonObject {
    const { vars = {} } = this.parts;
    if (!this.isJournalled) return vars;
    const read = (): JsonObject => Object.fromEntries(this.#program.vars.map((name) => [name, vars[name] ?? null]));
    return { ...vars, ...this.recallIn(this.branch, 'vars', read) };
  }

  readonly #unparsedOf: UnparsedLookup = (part) => {
    const node = this.#program.passedOn?.get(part);
    return node && this.#frame.resultOf(node)?.unparsed;
  };
}

export function runTimedOut(timeout: number, setting: string, facts?: FailureFacts): Failure {
  return new Failure('timeout', `The run passed ${setting} (${formatDuration(timeout)}).`, facts);
}

/** Throws only for bad input. Any other failure is left to come up at its own step, which may never run. */
function refuseBadInput(check: (scope: Scope) => unknown, scope: Scope): void {
  try {
    check(scope);
  } catch (thrown) {
    if (Failure.from(thrown).status === 400) throw thrown;
  }
}
