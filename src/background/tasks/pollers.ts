/** A worker's long poll. */
export class Poller {
  readonly holder: string;
  /** Something has happened since it last looked for tasks. */
  isNudged = false;
  isOver = false;
  #wake: (() => void) | undefined;

  constructor(holder: string) {
    this.holder = holder;
  }

  nudge(): void {
    this.isNudged = true;
    this.#wake?.();
  }

  end(): void {
    this.isOver = true;
    this.#wake?.();
  }

  /** Resolves with whether to look again. */
  async nudged(): Promise<boolean> {
    if (!this.isNudged && !this.isOver) {
      await new Promise<void>((resolve) => {
        this.#wake = resolve;
      });
    }
    if (this.isOver) return false;
    this.isNudged = false;
    return true;
  }
}

/** The long polls of this instance, by queue, the longest waiting first. */
export class Pollers {
  readonly #queues = new Map<string, Set<Poller>>();

  add(queue: string, poller: Poller): void {
    this.#queues.set(queue, (this.#queues.get(queue) ?? new Set<Poller>()).add(poller));
  }

  delete(queue: string, poller: Poller): void {
    const pollers = this.#queues.get(queue);
    if (pollers?.delete(poller) && pollers.size === 0) this.#queues.delete(queue);
  }

  /** Wakes one poller rather than a herd; but one of each key, since a task that is called back is for its holder only. */
  nudge(queue: string): void {
    const holders = new Set<string>();
    for (const poller of this.#queues.get(queue) ?? []) {
      if (poller.isNudged || holders.has(poller.holder)) continue;
      holders.add(poller.holder);
      poller.nudge();
    }
  }

  endAll(): void {
    for (const pollers of this.#queues.values()) for (const poller of pollers) poller.end();
  }
}
