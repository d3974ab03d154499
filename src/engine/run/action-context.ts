import type { Cancellation } from '../../base/cancellation.ts';
import type { Lifetime } from '../../base/lifetime.ts';
import type { Json, JsonObject } from '../../data/json.ts';
import { Failure } from '../../failure/failure.ts';
import type { Readable, Scope } from '../../values/value.ts';
import type { Limits } from '../limits.ts';
import type { Reply } from '../message/messages.ts';
import type { Workflow } from '../plan.ts';
import type { Ports } from '../ports/ports.ts';
import type { Block, StepNode } from '../program.ts';
import type { Frame } from '../scope/frame.ts';
import type { Awaitable, Locals, StepContext, StepResponse } from '../step-kind.ts';
import type { StepTrace } from '../trace.ts';
import { runBounded, runGraph } from './blocks.ts';
import { Group } from './group.ts';
import { Supervisor } from './supervisor.ts';
import type { WorkflowRun } from './workflow-run.ts';

/** Where a step runs. */
export interface Setting {
  readonly run: WorkflowRun;
  readonly supervisor: Supervisor;
  readonly frame: Frame;
  readonly lifetime: Lifetime;
  readonly allOptional?: boolean;
}

/** What a step's action can do while it runs. */
export abstract class ActionContext extends Supervisor implements StepContext {
  readonly run: WorkflowRun;
  readonly frame: Frame;
  readonly trace: StepTrace;
  /** The lifetime of the action alone; `catch` runs under the outer one. */
  cancellation: Lifetime;
  response: StepResponse | undefined;
  reply: Reply | undefined;
  readonly outerLifetime: Lifetime;
  protected readonly node: StepNode;
  /** A write succeeded in it or below it that only its own `compensate` would undo. */
  protected coversWrite = false;
  protected heldBytes = 0;
  #isWriting = false;

  constructor(node: StepNode, { run, supervisor, frame, lifetime }: Setting) {
    super(supervisor);
    this.run = run;
    this.frame = frame;
    this.cancellation = lifetime;
    this.outerLifetime = lifetime;
    this.node = node;
    this.trace = run.shared.recorder.create(node, supervisor.tracePosition, frame.index);
  }

  get ports(): Ports {
    return this.run.shared.ports;
  }

  get limits(): Limits {
    return this.run.shared.limits;
  }

  get occurrence(): string {
    return `${this.run.id}${this.place}#${this.timesUndone}`;
  }

  override get timesUndone(): number {
    return super.timesUndone + (this.run.shared.options.undone?.[this.place] ?? 0);
  }

  protected get place(): string {
    return `${this.frame.pass}/${this.node.id}`;
  }

  get previousResponse(): StepResponse | undefined {
    const previous = this.node.block.steps[this.node.position - 1];
    const result = previous && this.frame.resultOf(previous);
    return result?.error === null ? result.response : undefined;
  }

  get answersCaller(): boolean {
    return this.run.parent === undefined;
  }

  get isOnlyPassedOn(): boolean {
    return this.node.isOnlyPassedOn && this.answersCaller && !this.trace.inspection;
  }

  get log(): ((line: string) => void) | undefined {
    return this.run.shared.recorder.logger(this.trace);
  }

  read(name: string): Readable | undefined {
    return this.frame.read(name);
  }

  with(locals: Locals): Scope {
    return this.frame.with(locals);
  }

  hold(bytes: number): void {
    // Refusing the answer to a write would only lose a known outcome; the next write is refused instead.
    if (bytes > 0 && !this.#isWriting) this.run.shared.checkRoom(bytes);
    this.heldBytes += bytes;
    if (this.frame.held) this.frame.held.bytes += bytes;
    this.run.shared.hold(bytes);
  }

  async write<T>(send: (cancellation: Cancellation, whileQueued: Cancellation) => Promise<T>): Promise<T> {
    if (this.cancellation.reason) throw this.cancellation.reason;
    const { shared } = this.run;
    shared.checkRoom(0);
    shared.writesUnderWay++;
    this.#isWriting = true;
    try {
      const result = await send(this.cancellation.forWrites(), shared.queued(this.cancellation));
      shared.wrote = true;
      this.wroteBelow();
      return result;
    } catch (thrown) {
      const { harmless, upstreamStatus = 500 } = Failure.from(thrown).facts;
      if (!harmless) this.markUncertain(this.node.id);
      if (!harmless || upstreamStatus < 300) shared.wrote = true;
      throw thrown;
    } finally {
      this.#isWriting = false;
    }
  }

  override wroteBelow(): void {
    if (this.node.settings.compensate) this.coversWrite = true;
    else super.wroteBelow();
  }

  runSequence(block: Block): Awaitable<Json> {
    return this.run.runBlock(block, this.frame, this, this.cancellation);
  }

  runGraph(block: Block, allOptional: boolean): Promise<JsonObject> {
    const group = new Group(this, this.cancellation);
    const setting = { run: this.run, supervisor: group, frame: this.frame, lifetime: group.lifetime, allOptional };
    return runGraph(block, group, this.frame, (node) => this.run.startStep(node, setting));
  }

  async runPass(block: Block, index: number, locals: Locals): Promise<void> {
    const held = { bytes: 0 };
    try {
      await this.run.runBlock(block, this.frame.forPass(index, locals, held), this, this.cancellation);
    } finally {
      this.run.shared.hold(-held.bytes);
    }
  }

  runPasses(block: Block, count: number, concurrency: number, localsOf: (index: number) => Locals): Promise<Json[]> {
    const group = new Group(this, this.cancellation);
    return runBounded(count, concurrency, group, (index) =>
      this.run.runBlock(block, this.frame.forPass(index, localsOf(index)), group, group.lifetime),
    );
  }

  runWorkflow(workflow: Workflow, input: JsonObject): Promise<Json> {
    return this.run.call(workflow, input, this);
  }
}
