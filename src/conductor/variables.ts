import type { JsonObject } from '../data/json.ts';
import { firstPresent, valueCode } from './code.ts';
import type { Conversion } from './conversion.ts';
import { Unconvertible } from './fields.ts';
import { runAtOnce } from './places.ts';

interface Access {
  task: string;
  /** Undefined for a read of them all. */
  name: string | undefined;
  isWrite: boolean;
}

/** `workflow.variables`. An output never changes, so each SET_VARIABLE leaves a new object with all of them in it. */
export class Variables {
  /** Code for the objects that may be the newest at this point, newest first. One that was not made is null. */
  candidates: readonly string[] = ['{}'];
  readonly #conversion: Conversion;
  readonly #accesses: Access[] = [];

  constructor(conversion: Conversion) {
    this.#conversion = conversion;
  }

  /** Code for all of them, as they are at this point. */
  get code(): string {
    return firstPresent(this.candidates);
  }

  /** Begins with the workflow's own `variables`. */
  start(initial: JsonObject): void {
    this.candidates = [valueCode(initial)];
  }

  /** Refuses what would depend on which branch of a fork is faster. */
  access(name: string | undefined, isWrite: boolean): void {
    const { places, currentRef: task } = this.#conversion;
    if (task === undefined) return;
    const rival = this.#accesses.find(
      (other) =>
        (isWrite || other.isWrite) &&
        (name === undefined || other.name === undefined || name === other.name) &&
        runAtOnce(places.get(task), places.get(other.task)),
    );
    if (rival) {
      throw new Unconvertible(
        `It shares the variable "${name ?? rival.name}" with "${rival.task}", which runs at the same time, so the result would depend on which is faster.`,
      );
    }
    this.#accesses.push({ task, name, isWrite });
  }

  /** Converts one branch from the variables as they are now, and gives the candidates and names that it adds. */
  inBranch<T>(convert: () => T): { result: T; added: string[]; names: string[] } {
    const [before, firstAccess] = [this.candidates, this.#accesses.length];
    const result = convert();
    const added = this.candidates.filter((code) => !before.includes(code));
    const names = this.#accesses.slice(firstAccess).flatMap(({ name, isWrite }) => (isWrite ? (name ?? []) : []));
    this.candidates = before;
    return { result, added, names };
  }

  /** Code for the variables after a fork, with what each branch has set. */
  merged(branches: readonly { added: string[]; names: string[] }[]): string {
    const parts = branches.map(({ added, names }) => `pick(${firstPresent([...added, '{}'])}, ${valueCode(names)})`);
    return `merge(${[this.code, ...parts].join(', ')})`;
  }
}
