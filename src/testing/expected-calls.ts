import { getOwn, type JsonObject } from '../data/json.ts';
import type { Path } from '../document/finding.ts';
import { diff, matches } from './compare.ts';
import { toYaml } from './yaml-text.ts';

/** A way in which a run departed from its test. The path starts at the case. */
export interface Mismatch {
  path: Path;
  message: string;
}

/** A call beside one entry: the fields that the entry gives, and the same fields of the call. */
export type Comparison = [expected: JsonObject, actual: JsonObject];

/** One list of a case, such as `upstreams`. Each entry is both a call that must be made and the answer to it. */
export class ExpectedCalls<Entry extends { times: number | 'any' }> {
  readonly #list: string;
  readonly #entries: readonly Entry[];
  readonly #uses: number[];
  readonly #onUnexpected: (mismatch: Mismatch) => void;
  /** Every entry before this one is used up. */
  #firstOpen = 0;

  constructor(list: string, entries: readonly Entry[], onUnexpected: (mismatch: Mismatch) => void) {
    this.#list = list;
    this.#entries = entries;
    this.#uses = entries.map(() => 0);
    this.#onUnexpected = onUnexpected;
  }

  /** Uses the first entry that matches and is not used up. `describe` gives the whole call, to show if there is none. */
  take(compare: (entry: Entry) => Comparison, describe: () => JsonObject): Entry | undefined {
    while (this.#left(this.#firstOpen) === 0) this.#firstOpen++;
    for (let index = this.#firstOpen; index < this.#entries.length; index++) {
      const entry = this.#entries[index] as Entry;
      if (this.#left(index) === 0 || !matches(...compare(entry))) continue;
      this.#uses[index] = (this.#uses[index] ?? 0) + 1;
      return entry;
    }
    this.#onUnexpected(this.#explain(this.#entries.map(compare), describe()));
    return undefined;
  }

  unmet(): Mismatch[] {
    return this.#entries.flatMap(({ times }, index) => {
      const uses = this.#uses[index];
      if (times === 'any' || uses === times) return [];
      const message = uses === 0 ? 'This call was never made.' : `This call was made ${uses} of ${times} times.`;
      return [{ path: [this.#list, index], message }];
    });
  }

  #left(index: number): number | undefined {
    const times = this.#entries[index]?.times;
    if (times === undefined) return undefined;
    return times === 'any' ? Infinity : times - (this.#uses[index] ?? 0);
  }

  #explain(comparisons: Comparison[], call: JsonObject): Mismatch {
    const open = [...comparisons.entries()].filter(([index]) => this.#left(index) !== 0);
    const [nearest] = open.sort(([, a], [, b]) => distance(a) - distance(b));
    const usedUp = comparisons.findLastIndex((comparison) => matches(...comparison));
    if (usedUp !== -1 && (!nearest || distance(nearest[1]) > 1)) {
      const message = `This call was made more often than expected (times: ${this.#entries[usedUp]?.times}).`;
      return { path: [this.#list, usedUp], message };
    }
    if (!nearest) {
      return {
        path: [this.#list],
        message: `Nothing under ${this.#list} expects this call:\n${toYaml(call).trimEnd()}`,
      };
    }
    const message = `A call matches nothing under ${this.#list}. This entry is the nearest:\n${diff(...nearest[1])}`;
    return { path: [this.#list, nearest[0]], message };
  }
}

/** How far a call is from an entry. Where it goes counts for more than what it carries. */
function distance([expected, actual]: Comparison): number {
  const differing = Object.entries(expected).filter(([key, value]) => !matches(value, getOwn(actual, key)));
  return differing.reduce(
    (sum, [key]) => sum + (['query', 'headers', 'body', 'base64', 'input', 'fields'].includes(key) ? 1 : 4),
    0,
  );
}
