import type { Meter } from '../data/memory-cost.ts';
import { Failure } from '../failure/failure.ts';
import { ALLOWANCE, MemoryAccount, type MemoryBudget } from './memory-budget.ts';

/** What a call holds outside any run: its body as it comes in, and its reply as it goes out. It never waits. */
export class CallMemory extends MemoryAccount implements Meter {
  /** Until its credentials have been found good. */
  isStranger = true;

  constructor(budget: MemoryBudget) {
    super(budget, undefined);
  }

  /** Throws what `take` would. */
  check(bytes: number): void {
    if (this.held + bytes > Math.max(ALLOWANCE, this.budget.limit)) throw requestNeverFits(this.budget);
    if (!this.hasRoom(bytes, this.isStranger ? 'stranger' : 'caller')) throw this.budget.shortage();
  }

  take(bytes: number): undefined {
    this.check(bytes);
    this.add(bytes);
  }

  give(bytes: number): void {
    this.add(-bytes);
  }
}

export function requestNeverFits({ setting }: MemoryBudget): Failure {
  return new Failure('body_too_large', `The request body would take more than all of ${setting} to read.`);
}
