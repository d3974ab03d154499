import { StepBranch } from '../branch.ts';

/** The steps whose writes were made, and have not been undone. */
export class StandingWrites {
  /** By the step whose compensation would undo them. Keeping each write's own branch would keep its data alive. */
  readonly #byCover = new Map<StepBranch | undefined, Set<string>>();

  /** `step` wrote in `branch`, or below it. */
  add(branch: StepBranch, step: string): void {
    const { cover } = branch;
    if (cover) cover.coversWrite = true;
    if (branch.isInCompensation) return;
    this.#byCover.set(cover, (this.#byCover.get(cover) ?? new Set<string>()).add(step));
  }

  get steps(): string[] {
    const isUndone = (cover: StepBranch | undefined): boolean =>
      [...(cover?.outwards() ?? [])].some((branch) => branch instanceof StepBranch && branch.isUndone);
    return [...new Set([...this.#byCover].flatMap(([cover, steps]) => (isUndone(cover) ? [] : [...steps])))];
  }
}
