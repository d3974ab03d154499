import type { RunTrace } from '../../engine/trace.ts';
import { matchesFilter, newestFirst } from './trace-filter.ts';
import { TraceSlot } from './trace-slot.ts';
import type { TraceFilter, TraceStore } from './trace-store.ts';

/** A ring in memory. Recording is on the request path, so it keeps no index and readers search. */
export class RecentTraces implements TraceStore {
  readonly #capacity: number;
  readonly #ring: (TraceSlot | undefined)[] = [];
  #recorded = 0;

  constructor(capacity: number) {
    this.#capacity = capacity;
  }

  /** How many it has been given, dropped ones included. */
  get recorded(): number {
    return this.#recorded;
  }

  record(trace: RunTrace): void {
    if (this.#capacity === 0) return;
    const at = this.#recorded++ % this.#capacity;
    this.#ring[at] ??= new TraceSlot();
    this.#ring[at].fill(trace);
  }

  /** Those still kept of all but the first `skipped` ever recorded, oldest first. */
  since(skipped: number): RunTrace[] {
    return this.#slotsSince(skipped).map((slot) => slot.read());
  }

  async get(id: string): Promise<RunTrace | undefined> {
    return this.#slotsSince(0)
      .findLast((slot) => slot.id === id)
      ?.read();
  }

  async list(filter: TraceFilter): Promise<RunTrace[]> {
    const seen = new Set<string>();
    return this.#slotsSince(0)
      .reverse()
      .filter(({ id }) => !seen.has(id) && seen.add(id))
      .filter((slot) => matchesFilter(slot, filter))
      .sort(newestFirst)
      .slice(0, filter.limit)
      .map((slot) => slot.read());
  }

  async forget(tenant: string): Promise<void> {
    for (const [at, slot] of this.#ring.entries()) if (slot?.tenant === tenant) this.#ring[at] = undefined;
  }

  #slotsSince(skipped: number): TraceSlot[] {
    const first = Math.max(skipped, this.#recorded - this.#capacity);
    return Array.from({ length: this.#recorded - first }, (_, i) => this.#ring[(first + i) % this.#capacity]).filter(
      (slot) => slot !== undefined,
    );
  }
}
