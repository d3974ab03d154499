import type { Halt } from './halt.ts';
import type { StepNode } from './program.ts';

/** What a step, a group of concurrent steps or a workflow does about a halt below it. */
export interface HaltHandler {
  /** Whether it could carry on after `halt`. */
  mayRecover?(halt: Halt): boolean;
  /** Gives what those further out are to hear, if anything. Without it, they hear whatever it cannot recover from. */
  hearHalt?(halt: Halt): Halt | undefined;
}

/**
 * One node in the tree of what a run is doing: a workflow, a step, a group of concurrent steps, a pass of a loop or a
 * compensation. Halts travel up this tree, and effects are accounted for along it.
 */
export class Branch {
  readonly parent: Branch | undefined;
  /** The position in the trace of the nearest step. */
  tracePosition: number | undefined;
  readonly #handler: HaltHandler | undefined;

  constructor(parent: Branch | undefined, handler?: HaltHandler) {
    this.parent = parent;
    this.tracePosition = parent?.tracePosition;
    this.#handler = handler;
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

  isWithin(other: Branch): boolean {
    return this === other || (this.parent?.isWithin(other) ?? false);
  }
}

export class StepBranch extends Branch {
  readonly node: StepNode;
  /** A write succeeded in it or below it that only its own `compensate` would undo. */
  coversWrite = false;
  readonly #pass: string;

  constructor(parent: Branch, handler: HaltHandler, node: StepNode, pass: string) {
    super(parent, handler);
    this.node = node;
    this.#pass = pass;
  }

  /** The passes and calls that lead to it, and its id. */
  get place(): string {
    return `${this.#pass}/${this.node.id}`;
  }
}

/** A compensation keeps its failure to itself, so that the others still run. */
export class UndoBranch extends Branch {
  readonly undoes: Branch;

  constructor(parent: Branch, undoes: Branch) {
    super(parent, { mayRecover: () => true });
    this.undoes = undoes;
  }
}
