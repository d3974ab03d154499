import type { Cancellation } from '../../base/cancellation.ts';
import type { Lifetime } from '../../base/lifetime.ts';
import type { TempFile } from '../../base/temp-file.ts';
import { type Json, type JsonObject, setOwn } from '../../data/json.ts';
import { valueCost } from '../../data/memory-cost.ts';
import type { UnparsedJson } from '../../data/unparsed-json.ts';
import type { Readable, Scope } from '../../values/value.ts';
import { Branch, Section, type StepBranch } from '../branch.ts';
import { digestOfReads } from '../effects/outer-inputs.ts';
import { Rounds } from '../effects/rounds.ts';
import type { FoldOwner } from '../journal/folds.ts';
import { ROUND } from '../journal/names.ts';
import { asJson, type Recordable, type RequestParts, type WriteTerms } from '../journal/recordable.ts';
import type { Limits } from '../limits.ts';
import type { Reply } from '../message/messages.ts';
import type { Workflow } from '../plan.ts';
import type { Ports } from '../ports/ports.ts';
import type { Block, StepNode } from '../program.ts';
import type { Frame } from '../scope/frame.ts';
import { LocalScope } from '../scope/local-scope.ts';
import type { AfterPass, Awaitable, Locals, StepContext, StepResponse, WriteSender } from '../step-kind.ts';
import type { StepTrace } from '../trace.ts';
import { runBounded, runGraph, shareThread } from './blocks.ts';
import { Group } from './group.ts';
import { PassData } from './held-data.ts';
import type { RunParts, Setting, StepHost } from './setting.ts';
import { StepMemory } from './step-memory.ts';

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
  #actionBranch: Branch;
  #rounds: Rounds | undefined;
  #heldBytes = 0;
  #isWriting = false;
  #memory: StepMemory | undefined;
  /** The files that the last pass handed to the next, which frees them unless it hands them on. */
  #carried: TempFile[] | undefined;

  constructor(node: StepNode, branch: StepBranch, trace: StepTrace, { workflow, frame, lifetime }: Setting) {
    this.run = workflow;
    this.trace = trace;
    this.cancellation = lifetime;
    this.#node = node;
    this.#branch = branch;
    this.#actionBranch = branch;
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

  get memory(): StepMemory {
    this.#memory ??= new StepMemory(this.#parts.memory, this, this.#pass);
    this.#memory.isOwed = this.#isWriting || this.#parts.effects.isRollingBack;
    return this.#memory;
  }

  get occurrence(): string {
    return this.occurrenceOf();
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

  get isNeverRead(): boolean {
    return this.#node.isNeverRead;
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
    const cost = bytes < 0 ? -(this.#memory?.release(-bytes / this.#heldBytes) ?? 0) : (this.#memory?.keep() ?? 0);
    this.#heldBytes += bytes;
    this.#pass?.add(bytes, cost);
    this.#parts.held.add(bytes);
  }

  /** Gives back all that the action held. */
  release(): void {
    this.hold(-this.#heldBytes);
  }

  /** The action is over. */
  close(): void {
    if (this.cancellation !== this.#outerLifetime) this.cancellation.close();
    this.#memory?.close();
    this.#rounds?.close();
    this.#rounds = undefined;
  }

  observe<T>(perform: () => Awaitable<T>, how?: Recordable<T>): Awaitable<T> {
    return this.#parts.effects.observe(this.#current, this.cancellation, perform, how);
  }

  prepare<T>(perform: () => Awaitable<T>): Awaitable<T> {
    return this.#parts.effects.prepare(this.#current, perform);
  }

  recall<T extends Json>(site: string, compute: () => T): T {
    return this.#parts.effects.recall(this.#current, site, compute);
  }

  sleep(milliseconds: number): Promise<void> {
    return this.#parts.effects.waits.sleep(this.#current, milliseconds, this.cancellation);
  }

  beforeAttempt(made: number, milliseconds: number, cancellation: Cancellation): Promise<void> {
    return this.#parts.effects.waits.beforeAttempt(this.#current, made, milliseconds, cancellation);
  }

  resumeAttempts(cancellation: Cancellation): Promise<number> | undefined {
    return this.#parts.effects.waits.resumeAttempts(this.#current, cancellation);
  }

  receive(key: string, reply: Reply | undefined): Promise<Json> {
    const { effects, ports, onAwait } = this.#parts;
    const wait = {
      runId: this.run.id,
      key,
      followsWrite: effects.wrote,
      followsUndoable: effects.debtMark > 0,
      cancellation: this.cancellation,
    };
    return effects.waits.receive(this.#current, ports.signals, wait, () => onAwait(reply));
  }

  async write<T>(send: WriteSender<T>, terms: WriteTerms<T> = { ...asJson<T>(), repeat: 'never' }): Promise<T> {
    if (this.cancellation.reason) throw this.cancellation.reason;
    this.#checkRoom(0);
    this.#isWriting = true;
    try {
      return await this.#parts.effects.write(this.#branch, this.#current, this.cancellation, send, terms);
    } finally {
      this.#isWriting = false;
    }
  }

  occurrenceOf(request?: () => RequestParts): string {
    return this.run.id + this.#parts.effects.occurrence(this.#branch, request);
  }

  resume(): Promise<Json> | undefined {
    const { folds } = this.#parts.effects;
    this.#rounds = folds && new Rounds(this.#current, this.#foldOwner(), folds);
    return this.#rounds?.resume();
  }

  checkpoint(state: () => Json): void {
    this.#rounds?.checkpoint(state);
  }

  recordOutput(action: () => Promise<Json>): Promise<Json> {
    const { folds } = this.#parts.effects;
    if (!folds) return action();
    const section = new Section(this.#branch, ROUND);
    this.#actionBranch = section;
    return folds.action(section, this.#foldOwner(), this.cancellation, action).finally(() => {
      this.#actionBranch = this.#branch;
    });
  }

  runSequence(block: Block): Awaitable<Json> {
    return this.run.runBlock(block, this.#current, this.#frame, this.cancellation);
  }

  runGraph(block: Block, allOptional: boolean): Promise<JsonObject> {
    const group = new Group(this.#current, this.cancellation);
    const { branch, lifetime } = group;
    const setting = { workflow: this.run, branch, frame: this.#frame, lifetime, allOptional };
    const start = (node: StepNode): Awaitable<Json> => this.run.startStep(node, setting);
    return runGraph(block, group, start, () => this.#outputsOf(block));
  }

  async runPass(block: Block, index: number, locals: Locals, after?: AfterPass): Promise<void> {
    const held = new PassData();
    const branch = new Branch(this.#current, String(index));
    const { debtMark } = this.#parts.effects;
    held.files = this.#carried;
    let kept: Json | undefined;
    let carry: Json | undefined;
    try {
      const frame = this.#frame.forPass(index, locals, branch, held);
      const output = await this.run.runBlock(block, branch, frame, this.cancellation);
      carry = after?.(output, (more) => frame.with(more));
      kept = after && carry === undefined ? output : (carry ?? null);
      const pause = shareThread();
      if (pause) await this.#parts.effects.during(pause);
    } finally {
      const left = this.#endFiles(held, debtMark, kept);
      this.#carried = carry === undefined ? undefined : left;
      this.#parts.held.add(-held.bytes);
      this.#parts.memory.account.add(-held.cost);
    }
  }

  runPasses(block: Block, count: number, concurrency: number, localsOf: (index: number) => Locals): Promise<Json[]> {
    const { effects } = this.#parts;
    const { folds } = effects;
    const group = new Group(this.#current, this.cancellation);
    const runIn = (branch: Branch, index: number): Awaitable<Json> =>
      this.#keepingOnlyOutput((held) =>
        this.run.runBlock(block, branch, this.#frame.forPass(index, localsOf(index), branch, held), group.lifetime),
      );
    if (!folds) return runBounded(count, concurrency, group, effects, (index) => runIn(group.branch, index));
    const owner = this.#foldOwner();
    return runBounded(count, concurrency, group, effects, (index) => {
      const section = new Section(group.branch, String(index));
      return folds.pass(section, owner, () => runIn(section, index));
    });
  }

  runWorkflow(workflow: Workflow, input: JsonObject): Promise<Json> {
    return this.run.call(workflow, input, {
      workflow: this.run,
      step: this.#node.id,
      branch: this.#current,
      frame: this.#frame,
      lifetime: this.cancellation,
      outerLifetime: this.#outerLifetime,
    });
  }

  /** Where the action's effects and children now hang. */
  get #current(): Branch {
    return this.#rounds?.current ?? this.#actionBranch;
  }

  /** Runs a pass whose replies are garbage once it has ended, unless its output or a compensation holds them. */
  #keepingOnlyOutput(run: (held: PassData) => Awaitable<Json>): Awaitable<Json> {
    const { effects, memory } = this.#parts;
    const { debtMark } = effects;
    const held = new PassData();
    const end = (output: Json | undefined): Json => {
      const kept = effects.debtMark === debtMark ? valueCost(output ?? null, held.cost) : held.cost;
      memory.account.add(kept - held.cost);
      this.#pass?.add(held.bytes, kept);
      this.#endFiles(held, debtMark, output);
      return output ?? null;
    };
    const output = run(held);
    if (!(output instanceof Promise)) return end(output);
    return output.then(end, (thrown) => {
      end(undefined);
      throw thrown;
    });
  }

  /** `kept` is what lives on of the pass. One that halted or owes a compensation may still need any of its files. */
  #endFiles(held: PassData, debtMark: number, kept: Json | undefined): TempFile[] | undefined {
    if (!held.files) return undefined;
    const { effects, memory } = this.#parts;
    const left = kept !== undefined && effects.debtMark === debtMark ? memory.files?.endPass(held, kept) : undefined;
    for (const file of left ?? held.files) this.#pass?.addFile(file);
    return left;
  }

  get #pass(): PassData | undefined {
    const { held } = this.#frame;
    return held instanceof PassData ? held : undefined;
  }

  #foldOwner(): FoldOwner {
    let digest: string | undefined;
    return { step: this.#branch, inputs: () => (digest ??= digestOfReads(this.#node.outerReads, this.#frame)) };
  }

  #outputsOf(block: Block): JsonObject {
    const outputs: JsonObject = {};
    // Gathering outputs that nobody reads would parse those that are only passed on.
    if (this.#node.isUnreadGroup && this.isOnlyPassedOn) return outputs;
    for (const node of block.steps) setOwn(outputs, node.outputName, this.#frame.outputOf(node));
    return outputs;
  }

  /** A rollback is never cut short for the data that the run holds. */
  #checkRoom(bytes: number): void {
    if (!this.#parts.effects.isRollingBack) this.#parts.held.checkRoom(bytes);
  }
}
