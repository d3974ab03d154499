import type { Branch, StepBranch } from '../branch.ts';
import type { JournalledWrite } from '../journal/writes.ts';

/** A write whose outcome nobody knows. */
export interface Doubt {
  readonly branch: StepBranch;
  /** The step's branch, or that of one of its rounds. */
  readonly madeIn: Branch;
  readonly write: Pick<JournalledWrite<unknown>, 'settle' | 'lateVerdict'> | undefined;
}

/** A run's uncertain writes. Each is filed under every branch around it, so that no question needs a search. */
export class Doubts {
  #byBranch: WeakMap<Branch, Set<Doubt>> | undefined;

  add(doubt: Doubt): void {
    this.#byBranch ??= new WeakMap();
    for (const branch of doubt.madeIn.outwards())
      this.#byBranch.set(branch, (this.#byBranch.get(branch) ?? new Set<Doubt>()).add(doubt));
  }

  remove(doubt: Doubt): void {
    for (const branch of doubt.madeIn.outwards()) this.#byBranch?.get(branch)?.delete(doubt);
  }

  under(branch: Branch): Doubt[] {
    return [...(this.#byBranch?.get(branch) ?? [])];
  }

  existUnder(branch: Branch): boolean {
    return (this.#byBranch?.get(branch)?.size ?? 0) > 0;
  }
}
