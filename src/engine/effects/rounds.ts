import type { Json } from '../../data/json.ts';
import { Branch, Section } from '../branch.ts';
import type { FoldOwner, Folds } from '../journal/folds.ts';
import { ROUND } from '../journal/names.ts';

/** The pages, polls or links of one step in a journalled run. Those that are finished fold into one checkpoint. */
export class Rounds {
  /** Where the step's effects and passes now hang. */
  current: Branch;
  readonly #all: Section;
  readonly #owner: FoldOwner;
  readonly #folds: Folds;
  #number = 0;

  constructor(parent: Branch, owner: FoldOwner, folds: Folds) {
    this.#all = new Section(parent, '');
    this.#owner = owner;
    this.#folds = folds;
    this.current = this.#enter(0);
  }

  /** The state at the last checkpoint, if there is one. */
  resume(): Promise<Json> | undefined {
    return this.#folds.resume(this.#all, this.#owner)?.then(({ state, round }) => {
      this.current = this.#enter(round);
      return state;
    });
  }

  checkpoint(state: () => Json): void {
    this.current = this.#enter(this.#number + 1);
    this.#folds.checkpoint(this.#all, this.#owner, this.#number, state);
  }

  close(): void {
    this.#all.close();
  }

  #enter(number: number): Branch {
    this.#number = number;
    return new Branch(this.#all, ROUND + number);
  }
}
