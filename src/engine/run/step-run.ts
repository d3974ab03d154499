import { Lifetime } from '../../base/lifetime.ts';
import { describingFiles } from '../../data/files/files-in.ts';
import type { Json } from '../../data/json.ts';
import { formatDuration } from '../../data/quantities.ts';
import type { UnparsedJson } from '../../data/unparsed-json.ts';
import { Failure } from '../../failure/failure.ts';
import { Branch, type HaltHandler, StepBranch } from '../branch.ts';
import type { Effects } from '../effects/effects.ts';
import { EarlyEnd, failureOf, type Halt, isRecoverable, toHalt } from '../halt.ts';
import { CATCH } from '../journal/names.ts';
import { SettledWrite } from '../journal/writes.ts';
import type { Reply } from '../message/messages.ts';
import { type CatchEntry, type StepNode, takesUncertain } from '../program.ts';
import type { StepResult } from '../scope/frame.ts';
import type { Awaitable, StepAction, StepResponse } from '../step-kind.ts';
import type { StepState, StepTrace } from '../trace.ts';
import { ActionContext } from './action-context.ts';
import { type Recorder, tracedError } from './recorder.ts';
import type { Setting } from './setting.ts';

/**
 * One execution of a step: all that is the same for every type, around the type's own action. It reads in the order
 * that it runs: `when`, the action, and then either completion, or `catch`, `optional` and the halt.
 */
export class StepRun implements StepResult, HaltHandler {
  state: StepResult['state'] = 'failed';
  output: Json | undefined;
  error: Json = null;
  readonly #node: StepNode;
  readonly #setting: Setting;
  readonly #branch: StepBranch;
  readonly #context: ActionContext;
  readonly #trace: StepTrace;
  readonly #recorder: Recorder;
  readonly #effects: Effects;
  /** A long loop's steps are left out of the trace. */
  readonly #isLeftOut: boolean;
  #mayCatch: boolean;

  constructor(node: StepNode, setting: Setting) {
    const { frame, workflow } = setting;
    this.#node = node;
    this.#setting = setting;
    this.#recorder = workflow.parts.recorder;
    this.#effects = workflow.parts.effects;
    this.#mayCatch = node.settings.catch !== undefined;
    this.#branch = new StepBranch(setting.branch, this, node, frame.pass);
    this.#trace = this.#recorder.create(node, setting.branch.tracePosition, frame.index);
    this.#context = new ActionContext(node, this.#branch, this.#trace, setting);
    const position = this.#recorder.started(this.#trace);
    this.#isLeftOut = position === undefined;
    if (position !== undefined) this.#branch.tracePosition = position;
    frame.keep(node, this);
  }

  get response(): StepResponse | undefined {
    return this.#context.response;
  }

  get reply(): Reply | undefined {
    return this.#context.reply;
  }

  get unparsed(): UnparsedJson | undefined {
    return this.error === null ? this.#context.unparsed : undefined;
  }

  /** Gives the step's output. Throws or rejects with a halt. */
  execute(): Awaitable<Json> {
    const { action, settings } = this.#node;
    try {
      if (settings.when && !settings.when.holds(this.#context)) return this.#end('skipped', this.#fallback());
    } catch (thrown) {
      // Not even `optional` lets a step run because its `when` could not be read.
      const halt = (): never => this.#halt(toHalt(thrown));
      return this.#effects.failing(this.#branch)?.then(halt) ?? halt();
    }
    if (settings.timeout !== undefined) this.#limitTo(settings.timeout);
    let output: Awaitable<Json>;
    try {
      output = (action as StepAction).run(this.#context);
    } catch (thrown) {
      return this.#fail(thrown);
    }
    if (!(output instanceof Promise)) return this.#complete(output);
    return output.then(
      (value) => this.#complete(value),
      (thrown) => this.#fail(thrown),
    );
  }

  mayRecover(halt: Halt): boolean {
    const isOptional = this.#node.settings.optional ?? this.#setting.allOptional ?? false;
    return (isOptional || this.#mayCatch) && isRecoverable(halt) && !this.#isCancelledFromOutside(halt);
  }

  #limitTo(timeout: number): void {
    const { id } = this.#node;
    const reason = (): Failure =>
      new Failure('timeout', `The step "${id}" passed its timeout (${formatDuration(timeout)}).`, { step: id });
    const startedAt = this.#recorder.trace.startedAt + this.#trace.startMs;
    const lifetime = new Lifetime(this.#setting.lifetime);
    this.#context.cancellation = this.#effects.limit(this.#branch, lifetime, timeout, reason, startedAt);
  }

  #complete(output: Json): Json {
    this.#context.close();
    this.#oweCompensation();
    return this.#end('completed', output);
  }

  #fail(thrown: unknown): Awaitable<Json> {
    if (thrown instanceof SettledWrite) return this.#complete(thrown.output);
    const turn = this.#effects.failing(this.#branch);
    return turn ? turn.then(() => this.#recover(thrown)) : this.#recover(thrown);
  }

  #recover(thrown: unknown): Awaitable<Json> {
    this.#context.close();
    this.#context.release();
    this.#oweForLateVerdict();
    const halt = this.#note(toHalt(thrown));
    if (!this.mayRecover(halt) || !this.#mayCatch || this.#setting.lifetime.reason) return this.#fallBack(halt);
    this.#mayCatch = false;
    return this.#catch(halt);
  }

  async #catch(failure: Halt): Promise<Json> {
    const { workflow, frame, lifetime } = this.#setting;
    const doubts = this.#effects.doubtsUnder(this.#branch);
    const locals = { error: this.error };
    const applies = (entry: CatchEntry): boolean =>
      (doubts.length === 0 || takesUncertain(entry)) && (entry.when?.holds(this.#context.with(locals)) ?? true);
    let halt = failure;
    try {
      const entry = this.#node.settings.catch?.find(applies);
      if (entry) {
        const branch = new Branch(this.#branch, CATCH);
        const output = await workflow.runBlock(entry.children, branch, frame.with(locals), lifetime);
        this.#effects.settle(doubts, true);
        this.#effects.absorb(this.#branch, false);
        // An entry that only gives a default after a refusal leaves nothing to undo.
        if (doubts.length > 0 || this.#branch.coversWrite) this.#oweCompensation();
        return this.#end('completed', output);
      }
    } catch (thrown) {
      // An entry that itself fails has found nothing out, so the writes stay uncertain.
      if (thrown instanceof EarlyEnd) this.#effects.settle(doubts, !thrown.failure);
      if (thrown instanceof EarlyEnd && !thrown.failure) this.#effects.absorb(this.#branch, false);
      halt = this.#note(toHalt(thrown));
    }
    return this.#fallBack(halt);
  }

  #fallBack(halt: Halt): Json {
    this.#mayCatch = false;
    // A write that a crash left uncertain is for a `catch` entry to find out about, not for `optional` to pass over.
    if (!this.mayRecover(halt) || failureOf(halt)?.code === 'interrupted') return this.#halt(halt);
    let output: Json;
    try {
      output = this.#fallback();
    } catch (thrown) {
      return this.#halt(toHalt(thrown));
    }
    this.#effects.absorb(this.#branch, true);
    return this.#end('failed', output);
  }

  #halt(cause: Halt): never {
    const halt = this.#note(cause);
    const failure = failureOf(halt);
    this.state = failure ? 'failed' : 'completed';
    this.#record(failure?.code === 'cancelled' ? 'cancelled' : this.state);
    this.#setting.branch.announce(halt);
    throw halt;
  }

  #end(state: StepResult['state'], output: Json): Json {
    this.state = state;
    this.output = output;
    if (this.#trace.inspection) this.#trace.inspection.output = describingFiles(output);
    this.#record(state);
    return output;
  }

  /** Makes a failure this step's `error`, and names this step in it unless it already names one further in. */
  #note(halt: Halt): Halt {
    const cause = failureOf(halt);
    if (!cause) return halt;
    const failure = cause.facts.step === undefined ? cause.with({ step: this.#node.id }) : cause;
    const { upstreamStatus, reply, body = null, privateDetail } = failure.facts;
    const status = upstreamStatus ?? reply?.status ?? failure.status;
    this.error = { code: failure.code, status, body, uncertain: this.#effects.hasDoubtsUnder(this.#branch) };
    this.#trace.error = tracedError(failure);
    if (this.#trace.inspection) this.#trace.inspection.message = privateDetail;
    return halt instanceof EarlyEnd ? new EarlyEnd(failure, halt.answer) : failure;
  }

  #fallback(): Json {
    return this.#node.settings.fallback?.evaluate(this.#context) ?? null;
  }

  #isCancelledFromOutside(failure: Failure): boolean {
    const { abortReason, reason } = this.#setting.lifetime;
    return abortReason !== undefined || (reason !== undefined && failure.code === 'cancelled');
  }

  /** The run went on from this step's uncertain write, and a person has since said that it happened. */
  #oweForLateVerdict(): void {
    for (const { branch, write } of this.#effects.journal?.replay ? this.#effects.doubtsUnder(this.#branch) : []) {
      if (branch !== this.#branch || !write?.lateVerdict) continue;
      this.#oweCompensation(this.#setting.frame.with({ [this.#node.outputName]: write.lateVerdict.output }));
    }
  }

  #oweCompensation(frame = this.#setting.frame): void {
    const { compensate } = this.#node.settings;
    if (!compensate) return;
    const { workflow } = this.#setting;
    const compensation = compensate.steps[0] as StepNode;
    this.#effects.owe({
      branch: this.#branch,
      timeout: compensation.settings.timeout,
      async undo(branch, lifetime) {
        try {
          await workflow.runBlock(compensate, branch, frame, lifetime);
        } catch {
          // Its state says how it went, and its trace why.
        }
        return frame.resultOf(compensation)?.state ?? 'failed';
      },
    });
  }

  #record(state: StepState): void {
    this.#recorder.ended(this.#trace, state, this.#isLeftOut);
  }
}
