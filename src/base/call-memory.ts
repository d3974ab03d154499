import type { Meter } from '../data/memory-cost.ts';
import { Failure } from '../failure/failure.ts';
import { ALLOWANCE, MemoryAccount, type MemoryBudget } from './memory-budget.ts';

/** The share of the budget that the uploads of all callers without a key may take together. */
const STRANGERS_SHARE = 1 / 4;

/** What a call holds outside any run: its body as it comes in, and its reply as it goes out. It never waits. */
export class CallMemory extends MemoryAccount implements Meter {
  #isStranger = true;
  #isReplying = false;

  constructor(budget: MemoryBudget) {
    super(budget, undefined);
  }

  /** True until its credentials have been found good. */
  get isStranger(): boolean {
    return this.#isStranger;
  }

  identify(isStranger: boolean): void {
    this.budget.heldByStrangers += (Number(isStranger) - Number(this.#isStranger)) * this.counted;
    this.#isStranger = isStranger;
  }

  /** Throws what `take` would. */
  check(bytes: number): void {
    const { budget } = this;
    if (this.held + bytes <= ALLOWANCE) return;
    if (this.held + bytes > budget.limit) throw requestNeverFits(budget);
    const isCrowded =
      this.isStranger &&
      budget.heldByStrangers > this.counted &&
      budget.heldByStrangers + bytes > budget.limit * STRANGERS_SHARE;
    if (isCrowded || !this.hasRoom(bytes, 'caller')) throw budget.shortage();
  }

  take(bytes: number): undefined {
    this.check(bytes);
    this.add(bytes);
  }

  give(bytes: number): void {
    this.add(-bytes);
  }

  /** Counts the reply in place of the request. A reply is never refused, since its run may have written. */
  holdReply(bytes: number): void {
    this.clear();
    this.#isReplying = true;
    this.add(bytes);
  }

  override add(bytes: number): void {
    const before = this.counted;
    super.add(bytes);
    if (this.#isReplying) this.budget.heldByReplies += this.counted - before;
    else if (this.isStranger) this.budget.heldByStrangers += this.counted - before;
  }
}

export function requestNeverFits({ setting }: MemoryBudget): Failure {
  return new Failure('body_too_large', `The request body would take more than all of ${setting} to read.`);
}
