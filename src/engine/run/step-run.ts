import { Lifetime } from '../../base/lifetime.ts';
import type { Json } from '../../data/json.ts';
import { formatDuration } from '../../data/quantities.ts';
import { Failure } from '../../failure/failure.ts';
import type { Read } from '../../values/value.ts';
import type { CatchEntry, StepNode } from '../program.ts';
import type { StepResult } from '../scope/frame.ts';
import type { Awaitable, StepAction } from '../step-kind.ts';
import type { StepState } from '../trace.ts';
import { ActionContext, type Setting } from './action-context.ts';
import { EarlyEnd, failureOf, type Halt, isRecoverable, toHalt } from './halt.ts';
import { tracedError } from './recorder.ts';
import { Supervisor } from './supervisor.ts';

function asksIfUncertain({ root, keys }: Read): boolean {
  return root === 'error' ? keys[0] === 'uncertain' : root === 'steps' && keys[2] === 'uncertain';
}

/** One execution of a step: everything that is the same for all types, around the type's own action. */
export class StepRun extends ActionContext implements StepResult {
  state: StepResult['state'] = 'failed';
  output: Json | undefined;
  error: Json = null;
  readonly #position: number | undefined;
  readonly #isOptional: boolean;
  #mayCatch: boolean;

  constructor(node: StepNode, setting: Setting) {
    super(node, setting);
    this.#isOptional = node.settings.optional ?? setting.allOptional ?? false;
    this.#mayCatch = node.settings.catch !== undefined;
    this.#position = this.run.shared.recorder.started(this.trace);
    this.frame.keep(node, this);
  }

  execute(): Awaitable<Json> {
    const { action, settings } = this.node;
    try {
      if (settings.when && !settings.when.holds(this.frame))
        return this.#end('skipped', this.frame.outputOf(this.node));
    } catch (thrown) {
      // Not even `optional` lets a gate open because it could not be read.
      return this.#halt(toHalt(thrown));
    }
    if (settings.timeout !== undefined) this.cancellation = this.#limited(settings.timeout);
    let output: Awaitable<Json>;
    try {
      output = (action as StepAction).run(this);
    } catch (thrown) {
      return this.#recover(thrown);
    }
    if (!(output instanceof Promise)) return this.#complete(output);
    return output.then(
      (value) => this.#complete(value),
      (thrown) => this.#recover(thrown),
    );
  }

  override get tracePosition(): number | undefined {
    return this.#position ?? super.tracePosition;
  }

  override mayRecover(halt: Halt): boolean {
    return (this.#isOptional || this.#mayCatch) && isRecoverable(halt) && !this.#isCancelledFromOutside(halt);
  }

  #limited(timeout: number): Lifetime {
    const { id } = this.node;
    const reason = (): Failure =>
      new Failure('timeout', `The step "${id}" passed its timeout (${formatDuration(timeout)}).`, { step: id });
    return new Lifetime(this.outerLifetime).limit(
      timeout,
      this.ports.clock,
      reason,
      this.run.shared.recorder.trace.startedAt + this.trace.startMs,
    );
  }

  #complete(output: Json): Json {
    this.#closeAction();
    this.#oweCompensation();
    return this.#end('completed', output);
  }

  #recover(thrown: unknown): Awaitable<Json> {
    this.#closeAction();
    this.hold(-this.heldBytes);
    const halt = this.#note(toHalt(thrown));
    if (!this.mayRecover(halt) || !this.#mayCatch || this.outerLifetime.reason) return this.#fallBack(halt);
    this.#mayCatch = false;
    return this.#catch(halt);
  }

  async #catch(failure: Halt): Promise<Json> {
    const taken = [...(this.uncertain ?? [])];
    const frame = this.frame.with({ error: this.error });
    const applies = ({ when }: CatchEntry): boolean => {
      const mayTake = taken.length === 0 || when?.reads.some(asksIfUncertain) === true;
      return mayTake && (when?.holds(frame) ?? true);
    };
    let halt = failure;
    try {
      const entry = this.node.settings.catch?.find(applies);
      if (entry) {
        const output = await this.run.runBlock(entry.children, frame, this, this.outerLifetime);
        taken.forEach(Supervisor.settle);
        // An entry that only gives a default after a refusal leaves nothing to undo.
        if (taken.length > 0 || this.coversWrite) this.#oweCompensation();
        return this.#end('completed', output);
      }
    } catch (thrown) {
      // An entry that itself fails has found nothing out, so the writes stay uncertain.
      if (thrown instanceof EarlyEnd) taken.forEach(Supervisor.settle);
      halt = this.#note(toHalt(thrown));
    }
    return this.#fallBack(halt);
  }

  #fallBack(halt: Halt): Json {
    this.#mayCatch = false;
    if (!this.mayRecover(halt)) return this.#halt(halt);
    let output: Json;
    try {
      output = this.frame.outputOf(this.node);
    } catch (thrown) {
      return this.#halt(toHalt(thrown));
    }
    this.run.shared.markPartial(this.node.id);
    return this.#end('failed', output);
  }

  #halt(cause: Halt): never {
    const halt = this.#note(cause);
    const failure = failureOf(halt);
    this.state = failure ? 'failed' : 'completed';
    this.#record(failure?.code === 'cancelled' ? 'cancelled' : this.state);
    this.parent?.halting(halt);
    throw halt;
  }

  /** Makes a failure this step's `error`, and names this step in it unless it already names one further in. */
  #note(halt: Halt): Halt {
    const cause = failureOf(halt);
    if (!cause) return halt;
    const failure = cause.facts.step === undefined ? cause.with({ step: this.node.id }) : cause;
    const { upstreamStatus, reply, body = null, privateDetail } = failure.facts;
    const status = upstreamStatus ?? reply?.status ?? failure.status;
    this.error = { code: failure.code, status, body, uncertain: (this.uncertain?.size ?? 0) > 0 };
    this.trace.error = tracedError(failure);
    if (this.trace.inspection) this.trace.inspection.message = privateDetail;
    return halt instanceof EarlyEnd ? new EarlyEnd(failure, halt.answer) : failure;
  }

  #isCancelledFromOutside(failure: Failure): boolean {
    return (
      this.outerLifetime.abortReason !== undefined ||
      (this.outerLifetime.reason !== undefined && failure.code === 'cancelled')
    );
  }

  #oweCompensation(): void {
    const { compensate } = this.node.settings;
    if (!compensate) return;
    const { run, frame, timesUndone } = this;
    run.compensations.owe({ step: this.node.id, place: this.place, timesUndone, block: compensate, run, frame });
  }

  #closeAction(): void {
    if (this.cancellation !== this.outerLifetime) this.cancellation.close();
  }

  #end(state: StepResult['state'], output: Json): Json {
    this.state = state;
    this.output = output;
    if (this.trace.inspection) this.trace.inspection.output = output;
    this.#record(state);
    return output;
  }

  #record(state: StepState): void {
    this.run.shared.recorder.ended(this.trace, state, this.#position === undefined);
  }
}
