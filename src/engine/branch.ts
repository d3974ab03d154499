import type { Halt } from './halt.ts';
import { CATCH, UNDO } from './journal/names.ts';
import { type StepNode, takesUncertain } from './program.ts';

/** What a step, a group of concurrent steps or a workflow does about a halt below it. */
export interface HaltHandler {
  /** Whether it could carry on after `halt`. */
  mayRecover?(halt: Halt): boolean;
  /** Gives what those further out are to hear, if anything. Without it, they hear whatever it cannot recover from. */
  hearHalt?(halt: Halt): Halt | undefined;
}

/**
 * One node in the tree of what a run is doing: a workflow, a step, a group of concurrent steps, a pass of a loop or a
 * compensation. Halts travel up this tree, and effects are named and accounted for along it.
 */
export class Branch {
  readonly parent: Branch | undefined;
  /** Its segment of the path; empty if it adds none. */
  readonly label: string;
  /** The position in the trace of the nearest step. */
  tracePosition: number | undefined;
  /** The nearest part of the run that the journal may fold. */
  section: Section | undefined;
  /** How many effects it has named. */
  effectCount = 0;
  readonly #handler: HaltHandler | undefined;
  #path: string | undefined;

  constructor(parent: Branch | undefined, label: string, handler?: HaltHandler) {
    this.parent = parent;
    this.label = label;
    this.tracePosition = parent?.tracePosition;
    this.section = parent?.section;
    this.#handler = handler;
  }

  /** The same each time that the run comes here, such as `/each/3/pay`. */
  get path(): string {
    this.#path ??= (this.parent?.path ?? '') + (this.label && `/${this.label}`);
    return this.#path;
  }

  /** The name of its next effect: a read (`r`), or a write (`w`). */
  nextName(kind: 'r' | 'w'): string {
    return `${this.path}#${kind}${this.effectCount++}`;
  }

  /**
   * Tells this branch and those around it of a halt, at the moment that it is final. The rejection follows only when
   * writes in flight have ended, and until then other branches would go on starting steps in a run that has failed.
   */
  announce(halt: Halt): void {
    const handler = this.#handler;
    if (handler?.mayRecover?.(halt)) return;
    const passedOn = handler?.hearHalt ? handler.hearHalt(halt) : halt;
    if (passedOn) this.parent?.announce(passedOn);
  }

  /** Whether this branch, or any around it, could carry on after `halt`. */
  mayRecover(halt: Halt): boolean {
    return (this.#handler?.mayRecover?.(halt) ?? false) || (this.parent?.mayRecover(halt) ?? false);
  }

  /** This branch, and then those around it. */
  *outwards(): Generator<Branch> {
    for (let branch: Branch | undefined = this; branch; branch = branch.parent) yield branch;
  }

  /** The sections around it, innermost first. */
  *sections(): Generator<Section> {
    for (let section = this.section; section; section = section.parent?.section) yield section;
  }

  get isInCompensation(): boolean {
    return this instanceof UndoBranch || (this.parent?.isInCompensation ?? false);
  }

  isWithin(other: Branch): boolean {
    return this === other || (this.parent?.isWithin(other) ?? false);
  }

  /** Keeps the journal from folding any section around it. */
  pin(): void {
    for (const section of this.sections()) section.isPinned = true;
  }
}

export class StepBranch extends Branch {
  readonly node: StepNode;
  /** A write succeeded in it or below it that only its own `compensate` would undo. */
  coversWrite = false;
  isUndone = false;
  readonly #pass: string;

  constructor(parent: Branch, handler: HaltHandler, node: StepNode, pass: string) {
    super(parent, node.id, handler);
    this.node = node;
    this.#pass = pass;
  }

  /** The passes and calls that lead to it, and its id. Derived keys are made from this, so it must never change. */
  get place(): string {
    return `${this.#pass}/${this.node.id}`;
  }

  /** The nearest step whose `compensate` would undo a write made here. Nothing undoes what a compensation wrote. */
  get cover(): StepBranch | undefined {
    for (let branch: Branch | undefined = this; branch && !(branch instanceof UndoBranch); branch = branch.parent) {
      if (branch instanceof StepBranch && branch.node.settings.compensate) return branch;
    }
    return undefined;
  }

  /** A `catch` entry of this step, or of one around it, is written to deal with an uncertain write. */
  get isUncertaintyCaught(): boolean {
    let below: Branch | undefined;
    for (const branch of this.outwards()) {
      if (branch instanceof UndoBranch) break;
      const entries = branch instanceof StepBranch && below?.label !== CATCH ? branch.node.settings.catch : undefined;
      if (entries?.some(takesUncertain)) return true;
      below = branch;
    }
    return false;
  }
}

/** A compensation keeps its failure to itself, so that the others still run. */
export class UndoBranch extends Branch {
  readonly undoes: Branch;

  constructor(parent: Branch, undoes: Branch) {
    super(parent, UNDO, { mayRecover: () => true });
    this.undoes = undoes;
  }

  override get path(): string {
    return `${this.undoes.path}/${UNDO}`;
  }
}

/** A part of a journalled run whose entries can be folded into one when it has finished. */
export class Section extends Branch {
  /** Of its entries. */
  readonly positions: number[] = [];
  /** Ids of the steps in it that wrote, and of the optional ones that failed. */
  readonly written = new Set<string>();
  readonly partial = new Set<string>();
  isPinned = false;

  constructor(parent: Branch, label: string) {
    super(parent, label);
    this.section = this;
  }

  /** Leaves whatever entries it still has to the section around it. */
  close(): void {
    const outer = this.parent?.section;
    for (const position of this.positions.splice(0)) outer?.positions.push(position);
  }
}
