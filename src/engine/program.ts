import type { Path } from '../document/finding.ts';
import type { InputSchema } from '../values/input-schema.ts';
import type { Condition, Read, Scope, Value } from '../values/value.ts';
import type { ReplyTemplate } from './message/reply-template.ts';
import type { StepAction } from './step-kind.ts';

/** How a list of steps runs: all in order, all at once, only sometimes, or once per item. */
export type Layout = 'sequence' | 'parallel' | 'branch' | 'loop';

/** A list of steps, and where it hangs in the tree. */
export class Block {
  readonly steps: StepNode[] = [];
  /** Undefined at the top. */
  readonly owner: StepNode | undefined;
  /** The owner's field that holds it, such as `children` or `catch`. */
  readonly field: string;
  readonly layout: Layout;
  /** Names that only its steps see. */
  readonly locals: readonly string[];

  constructor(owner: StepNode | undefined, field: string, layout: Layout, locals: readonly string[]) {
    this.owner = owner;
    this.field = field;
    this.layout = layout;
    this.locals = locals;
  }
}

export interface CatchEntry {
  readonly when?: Condition;
  readonly children: Block;
}

/** What every step may say, whatever its type. */
export interface StepSettings {
  readonly when?: Condition;
  readonly timeout?: number;
  readonly catch?: readonly CatchEntry[];
  readonly optional?: boolean;
  readonly fallback?: Value;
  readonly compensate?: Block;
}

export interface StepNode {
  readonly id: string;
  readonly type: string;
  readonly outputName: string;
  readonly path: Path;
  readonly block: Block;
  readonly position: number;
  /** In a parallel block: the siblings that must end first, and those that wait for this one. */
  readonly waitsFor: Set<StepNode>;
  readonly awaitedBy: StepNode[];
  /** Its output goes into the reply whole, if anywhere. */
  isOnlyPassedOn: boolean;
  /** It only gathers its children's outputs, and nothing reads the result. */
  isUnreadGroup: boolean;
  /** Its output reaches no value, no other step and no reply. */
  isNeverRead: boolean;
  /** What it and its children read from outside it. */
  outerReads: readonly Read[];
  settings: StepSettings;
  /** Undefined only in a definition with findings. */
  action: StepAction | undefined;
}

/** The part of a plan that only the engine reads. */
export interface Program {
  readonly steps: Block;
  readonly byId: ReadonlyMap<string, StepNode>;
  readonly byOutputName: ReadonlyMap<string, StepNode>;
  readonly response: ReplyTemplate | undefined;
  /** The parts of the response's body that are one step's whole output. */
  readonly passedOn: ReadonlyMap<Value, StepNode> | undefined;
  readonly timeout: number | undefined;
  /** The workflow's own idempotency key. */
  readonly idempotencyKey: Value | undefined;
  /** Names the run's tenant. */
  readonly tenant: Value | undefined;
  /** Gives true, or the value by which its runs take turns. */
  readonly oneAtATime: Value | undefined;
  /** Who may run it, beyond its `access`. */
  readonly allow: Condition | undefined;
  readonly inputSchema: InputSchema | undefined;
  /** Paths from `context` or `request` that must lead to a value before the first step. */
  readonly requiredInputs: readonly Path[];
  readonly earlyChecks: readonly ((scope: Scope) => unknown)[];
  readonly reads: { readonly context: boolean; readonly body: boolean; readonly raw: boolean };
  readonly keepSpelling: boolean;
  /** The names that it reads under `vars`. */
  readonly vars: readonly string[];
  /** By the id of a step that runs another workflow. */
  readonly passedInputs: ReadonlyMap<string, readonly PassedInput[]>;
}

/** A part of a child workflow's input that is made from its parent's own. Paths are text, such as `context.user.id`. */
export interface PassedInput {
  /** Where the child has it. */
  readonly to: string;
  /** What the parent reads for it. */
  readonly from: readonly string[];
  /** It is that one value as it came, so a path below one is a path below the other. */
  readonly isUnchanged: boolean;
}

/** The blocks around a step, innermost first. */
export function* blocksAround(node: StepNode | undefined): Generator<Block> {
  for (let block = node?.block; block; block = block.owner?.block) yield block;
}

/** An entry takes an uncertain write only if its `when` shows that its author thought of one. */
export function takesUncertain({ when }: CatchEntry): boolean {
  return when?.reads.some(asksIfUncertain) === true;
}

function asksIfUncertain({ root, keys }: Read): boolean {
  return root === 'error' ? keys[0] === 'uncertain' : root === 'steps' && keys[2] === 'uncertain';
}
