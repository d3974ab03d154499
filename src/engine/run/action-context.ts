import type { Lifetime } from '../../base/lifetime.ts';
import { type Json, type JsonObject, setOwn } from '../../data/json.ts';
import type { UnparsedJson } from '../../data/unparsed-json.ts';
import type { Readable, Scope } from '../../values/value.ts';
import type { StepBranch } from '../branch.ts';
import type { Limits } from '../limits.ts';
import type { Reply } from '../message/messages.ts';
import type { Workflow } from '../plan.ts';
import type { Ports } from '../ports/ports.ts';
import type { Block, StepNode } from '../program.ts';
import type { Frame } from '../scope/frame.ts';
import { LocalScope } from '../scope/local-scope.ts';
import type { Awaitable, Locals, StepContext, StepResponse, WriteSender } from '../step-kind.ts';
import type { StepTrace } from '../trace.ts';
import { runBounded, runGraph } from './blocks.ts';
import { Group } from './group.ts';
import type { RunParts, Setting, StepHost } from './setting.ts';

/** What a step's action can do while it runs. */
export class ActionContext implements StepContext {
  readonly run: StepHost;
  readonly trace: StepTrace;
  /** The lifetime of the action alone; `catch` runs under the outer one. */
  cancellation: Lifetime;
  response: StepResponse | undefined;
  reply: Reply | undefined;
  unparsed: UnparsedJson | undefined;
  readonly #node: StepNode;
  readonly #branch: StepBranch;
  readonly #frame: Frame;
  readonly #outerLifetime: Lifetime;
  readonly #parts: RunParts;
  #heldBytes = 0;
  #isWriting = false;

  constructor(node: StepNode, branch: StepBranch, trace: StepTrace, { workflow, frame, lifetime }: Setting) {
    this.run = workflow;
    this.trace = trace;
    this.cancellation = lifetime;
    this.#node = node;
    this.#branch = branch;
    this.#frame = frame;
    this.#outerLifetime = lifetime;
    this.#parts = workflow.parts;
  }

  get ports(): Ports {
    return this.#parts.ports;
  }

  get limits(): Limits {
    return this.#parts.limits;
  }

  get occurrence(): string {
    return this.run.id + this.#parts.effects.occurrence(this.#branch);
  }

  get previousResponse(): StepResponse | undefined {
    const previous = this.#node.block.steps[this.#node.position - 1];
    const result = previous && this.#frame.resultOf(previous);
    return result?.error === null ? result.response : undefined;
  }

  get answersCaller(): boolean {
    return this.run.answersCaller;
  }

  get isOnlyPassedOn(): boolean {
    return this.#node.isOnlyPassedOn && this.answersCaller && !this.trace.inspection;
  }

  get log(): ((line: string) => void) | undefined {
    return this.#parts.recorder.logger(this.trace);
  }

  read(name: string): Readable | undefined {
    return this.#frame.read(name);
  }

  with(locals: Locals): Scope {
    return new LocalScope(this, locals);
  }

  hold(bytes: number): void {
    // Refusing the answer to a write would only lose a known outcome; the next write is refused instead.
    if (bytes > 0 && !this.#isWriting) this.#checkRoom(bytes);
    this.#heldBytes += bytes;
    if (this.#frame.held) this.#frame.held.bytes += bytes;
    this.#parts.held.add(bytes);
  }

  /** Gives back all that the action held. */
  release(): void {
    this.hold(-this.#heldBytes);
  }

  observe<T>(perform: () => Awaitable<T>): Awaitable<T> {
    return this.#parts.effects.observe(perform);
  }

  recall<T extends Json>(compute: () => T): T {
    return this.#parts.effects.recall(compute);
  }

  sleep(milliseconds: number): Promise<void> {
    return this.#parts.effects.sleep(milliseconds, this.cancellation);
  }

  async write<T>(send: WriteSender<T>): Promise<T> {
    if (this.cancellation.reason) throw this.cancellation.reason;
    this.#checkRoom(0);
    this.#isWriting = true;
    try {
      return await this.#parts.effects.write(this.#branch, this.cancellation, send);
    } finally {
      this.#isWriting = false;
    }
  }

  runSequence(block: Block): Awaitable<Json> {
    return this.run.runBlock(block, this.#branch, this.#frame, this.cancellation);
  }

  runGraph(block: Block, allOptional: boolean): Promise<JsonObject> {
    const group = new Group(this.#branch, this.cancellation);
    const { branch, lifetime } = group;
    const setting = { workflow: this.run, branch, frame: this.#frame, lifetime, allOptional };
    const start = (node: StepNode): Awaitable<Json> => this.run.startStep(node, setting);
    return runGraph(block, group, start, () => this.#outputsOf(block));
  }

  async runPass(block: Block, index: number, locals: Locals): Promise<void> {
    const held = { bytes: 0 };
    try {
      await this.run.runBlock(block, this.#branch, this.#frame.forPass(index, locals, held), this.cancellation);
    } finally {
      this.#parts.held.add(-held.bytes);
    }
  }

  runPasses(block: Block, count: number, concurrency: number, localsOf: (index: number) => Locals): Promise<Json[]> {
    const group = new Group(this.#branch, this.cancellation);
    return runBounded(count, concurrency, group, (index) =>
      this.run.runBlock(block, group.branch, this.#frame.forPass(index, localsOf(index)), group.lifetime),
    );
  }

  runWorkflow(workflow: Workflow, input: JsonObject): Promise<Json> {
    return this.run.call(workflow, input, {
      workflow: this.run,
      step: this.#node.id,
      branch: this.#branch,
      frame: this.#frame,
      lifetime: this.cancellation,
      outerLifetime: this.#outerLifetime,
    });
  }

  #outputsOf(block: Block): JsonObject {
    const outputs: JsonObject = {};
    // Gathering outputs that nobody reads would parse those that are only passed on.
    if (this.#node.isUnread && this.isOnlyPassedOn) return outputs;
    for (const node of block.steps) setOwn(outputs, node.outputName, this.#frame.outputOf(node));
    return outputs;
  }

  /** A rollback is never cut short for the data that the run holds. */
  #checkRoom(bytes: number): void {
    if (!this.#parts.effects.isRollingBack) this.#parts.held.checkRoom(bytes);
  }
}
