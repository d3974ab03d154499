/** A holder of slots may have this many for each one that is still free. */
const HELD_PER_FREE = 3;

/**
 * Counts runs in flight by workflow and by upstream. Each can use about three quarters of the slots that the others
 * leave, and never the last one, so one that hangs does not lock the rest out.
 */
export class Shares {
  readonly #held = new Map<string, { count: number }>();

  /** The first of `holders` that is past its share. */
  exceeded(holders: readonly string[], free: number): string | undefined {
    return holders.find((holder) => (this.#held.get(holder)?.count ?? 0) > (free - 1) * HELD_PER_FREE);
  }

  add(holders: readonly string[], change: 1 | -1): void {
    for (const holder of holders) {
      const held = this.#held.get(holder) ?? this.#enter(holder);
      held.count += change;
    }
  }

  /** Idle entries stay until there are many, since a Map that is emptied and filled for each request makes garbage. */
  #enter(holder: string): { count: number } {
    if (this.#held.size % 1024 === 1023)
      for (const [name, { count }] of this.#held) if (count === 0) this.#held.delete(name);
    const held = { count: 0 };
    this.#held.set(holder, held);
    return held;
  }
}
