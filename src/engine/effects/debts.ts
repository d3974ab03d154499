import type { Lifetime } from '../../base/lifetime.ts';
import type { Branch, StepBranch } from '../branch.ts';

/** A completed step that must be undone if the run fails. */
export interface Debt {
  readonly branch: StepBranch;
  /** The compensation's own, if it has one. */
  readonly timeout: number | undefined;
  /** Runs the compensation. Never rejects. */
  undo(branch: Branch, lifetime: Lifetime): Promise<'completed' | 'failed' | 'skipped'>;
}

/** The compensations that a run owes, in the order in which their steps completed. */
export class Debts {
  /** How many have ever been added. Those of a branch all come after the count at its start. */
  count = 0;
  readonly #debts: { debt: Debt; number: number }[] = [];

  add(debt: Debt): void {
    this.#debts.push({ debt, number: this.count++ });
  }

  /** Removes the debts under `branch`, and gives them, the latest first. `since` is `count` at the branch's start. */
  take(branch: Branch, since: number): Debt[] {
    const recent = this.#debts.splice(this.#debts.findLastIndex(({ number }) => number < since) + 1);
    const taken: Debt[] = [];
    for (const entry of recent) {
      if (entry.debt.branch.isWithin(branch)) taken.push(entry.debt);
      else this.#debts.push(entry);
    }
    return taken.reverse();
  }
}
