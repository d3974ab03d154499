import type { Halt } from './halt.ts';

/** A write whose outcome nobody knows. */
export interface UncertainWrite {
  readonly step: string;
  readonly owner: Supervisor;
}

/** Something that steps run under: a step with children, a group of concurrent steps, or a run. */
export abstract class Supervisor {
  readonly parent: Supervisor | undefined;
  /** The uncertain writes at or below it that no `catch` has settled. */
  uncertain: Set<UncertainWrite> | undefined;

  constructor(parent: Supervisor | undefined) {
    this.parent = parent;
  }

  /** The position in the trace of the nearest step. */
  get tracePosition(): number | undefined {
    return this.parent?.tracePosition;
  }

  /** How often earlier runs with this id have undone the nearest step, or a step around it. */
  get timesUndone(): number {
    return this.parent?.timesUndone ?? 0;
  }

  get uncertainSteps(): string[] {
    return this.uncertain ? [...new Set([...this.uncertain].map((write) => write.step))] : [];
  }

  /**
   * Hears of a halt below at the moment that it is final. It travels up ahead of the rejection, which must wait for
   * writes in flight; otherwise other branches would go on starting steps in a run that has already failed.
   */
  halting(halt: Halt): void {
    if (!this.mayRecover(halt)) this.parent?.halting(halt);
  }

  /** Hears of a write that succeeded. It travels up to the nearest step that has a `compensate`. */
  wroteBelow(): void {
    this.parent?.wroteBelow();
  }

  /** Whether this one could carry on after `halt`. */
  mayRecover(_halt: Halt): boolean {
    return false;
  }

  /** Whether this one, or any further out, could. */
  anyMayRecover(halt: Halt): boolean {
    return this.mayRecover(halt) || (this.parent?.anyMayRecover(halt) ?? false);
  }

  protected markUncertain(step: string): void {
    const write = { step, owner: this };
    for (let supervisor: Supervisor | undefined = this; supervisor; supervisor = supervisor.parent) {
      supervisor.uncertain ??= new Set();
      supervisor.uncertain.add(write);
    }
  }

  protected static settle(write: UncertainWrite): void {
    for (let supervisor: Supervisor | undefined = write.owner; supervisor; supervisor = supervisor.parent) {
      supervisor.uncertain?.delete(write);
    }
  }
}
