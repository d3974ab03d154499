import { setTimeout as sleep } from 'node:timers/promises';

/** Beats at a steady pace, and does the store's regular duties after each beat that succeeds. */
export class Beats {
  readonly #duties: (() => Promise<void>)[] = [];
  readonly #stop = new AbortController();
  #beating: Promise<void> | undefined;

  afterEach(duty: () => Promise<void>): void {
    this.#duties.push(duty);
  }

  start(everyMs: number, beat: () => Promise<void>): void {
    this.#beating = this.#keepBeating(everyMs, beat);
  }

  async stop(): Promise<void> {
    this.#stop.abort();
    await this.#beating;
  }

  async #keepBeating(everyMs: number, beat: () => Promise<void>): Promise<void> {
    const { signal } = this.#stop;
    let duties: Promise<unknown> | undefined;
    while (await sleep(everyMs, true, { signal, ref: false }).catch(() => false)) {
      try {
        await beat();
      } catch {
        // The database logs its own outages.
        continue;
      }
      // Not awaited, so that a slow duty cannot make this instance look dead.
      duties ??= Promise.allSettled(this.#duties.map((duty) => duty())).then(() => {
        duties = undefined;
      });
    }
    await duties;
  }
}
