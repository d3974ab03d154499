import type { Log } from '../base/log.ts';
import type { Compilation } from '../engine/plan.ts';
import { causeOf } from '../failure/cause-of.ts';
import type { CatalogEntry } from './catalog-entry.ts';
import { restAfter, SLICE_MS } from './spare-time.ts';

/** Milliseconds of work that may hold up the start, which is enough for all of an ordinary store. */
const FIRST_SLICE = 500;

/**
 * Compiles stored definitions before they are called, and logs those that are no longer valid. Those that the start has
 * no time for are checked later, in spare time, and their plans are not kept.
 */
export class CompileAhead {
  readonly #waiting = new Map<string, CatalogEntry>();
  readonly #log: Log;
  #slice = FIRST_SLICE;
  #timer: NodeJS.Timeout | undefined;

  constructor(log: Log) {
    this.#log = log;
  }

  add(entries: readonly CatalogEntry[]): void {
    for (const entry of entries) this.#waiting.set(entry.stored.name, entry);
    if (!this.#timer) this.#work((entry) => entry.compile());
  }

  stop(): void {
    clearTimeout(this.#timer);
  }

  #work(compile: (entry: CatalogEntry) => Compilation): void {
    const started = performance.now();
    for (const [name, entry] of this.#waiting) {
      this.#waiting.delete(name);
      this.#report(entry, compile);
      if (performance.now() - started > this.#slice) break;
    }
    this.#slice = SLICE_MS;
    const rest = restAfter(started);
    const goOn = (): void => this.#work((entry) => entry.verify());
    this.#timer = this.#waiting.size === 0 ? undefined : setTimeout(goOn, rest).unref();
  }

  #report(entry: CatalogEntry, compile: (entry: CatalogEntry) => Compilation): void {
    const { name: workflow, version } = entry.stored;
    const message = 'A stored workflow is no longer valid, and answers 503 until it is mended';
    try {
      const { plan, findings } = compile(entry);
      if (!plan) this.#log.error({ workflow, version, findings }, message);
    } catch (error) {
      this.#log.error({ workflow, version, ...causeOf(error) }, message);
    }
  }
}
