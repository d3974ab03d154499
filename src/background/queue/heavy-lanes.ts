import type { MemoryBudget } from '../../base/memory-budget.ts';
import type { Claim } from '../../store/runs/run-store.ts';

const LARGE_INPUT = 256 * 1024;

/** Keeps runs that need much memory in the queue while it is short, and lets the others by. */
export class HeavyLanes {
  readonly #memory: MemoryBudget | undefined;
  readonly #lanes = new Set<string>();
  #claimSize = 1;

  constructor(memory: MemoryBudget | undefined) {
    this.#memory = memory;
  }

  /** A claim loads its runs' inputs and journals before they can be counted, so claims grow only while those are small. */
  get claimSize(): number {
    return this.#claimSize;
  }

  get heldBack(): string[] {
    if (!this.#memory?.isShort) this.#lanes.clear();
    return [...this.#lanes];
  }

  /** One of the lane's runs has had to wait for memory. */
  add(lane: string): void {
    this.#lanes.add(lane);
  }

  noteClaimed(claims: readonly Claim[]): void {
    const heavy = claims.filter(({ hasJournal, input }) => hasJournal || input.length > LARGE_INPUT);
    for (const { run } of heavy) this.add(run.lane);
    this.#claimSize = heavy.length > 0 ? 1 : Math.max(1, claims.length * 2);
  }
}
