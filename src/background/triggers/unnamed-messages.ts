import { LRUCache } from 'lru-cache';
import type { Cancellation } from '../../base/cancellation.ts';
import { pause } from '../../base/waiting.ts';
import type { RunStore } from '../../store/runs/run-store.ts';
import { LAPSE_MS } from '../../store/sql/instance.ts';
import { isReserved } from './reserved-run.ts';

const LOOK_AGAIN_MS = 100;

/**
 * Finds the run of a redelivered message that has no id. Equal messages are interchangeable, so any of their runs
 * whose message was never acknowledged will do.
 */
export class UnnamedMessages {
  readonly #store: RunStore;
  /** The runs whose messages came on each channel. While it is open, the broker delivers none of those again. */
  readonly #byChannel = new WeakMap<Cancellation, LRUCache<string, true>>();

  constructor(store: RunStore) {
    this.#store = store;
  }

  note(channel: Cancellation, runId: string): void {
    const runs = this.#byChannel.get(channel) ?? new LRUCache({ max: 10_000 });
    this.#byChannel.set(channel, runs.set(runId, true));
  }

  /**
   * Gives the run that is now this delivery's. `new`: no run can have been this message's. `unclear`: an equal message
   * was acknowledged, and this is either its twin, or itself after the acknowledgement was lost.
   */
  async find(
    digest: string,
    channel: Cancellation,
    waiting: Cancellation,
  ): Promise<{ runId: string } | 'new' | 'unclear' | undefined> {
    while (!waiting.reason) {
      const all = await this.#store.deliveries(digest);
      const runs = all.filter(({ id }) => !this.#byChannel.get(channel)?.has(id));
      // An instance that holds one may not know yet that its channel is gone.
      const isHeld = runs.some(({ delivery }) => delivery === 'held');
      const started = runs.filter((run) => !isReserved(run));
      // A reservation may be left over from a message that has had a run since, so it is the last resort.
      const open = (isHeld || started.length > 0 ? started : runs).find(({ delivery }) => delivery === 'open');
      if (open && (await this.#store.holdDelivery(open.id))) return { runId: open.id };
      if (open || isHeld) await pause(LOOK_AGAIN_MS, waiting);
      else return started.length > 0 ? 'unclear' : 'new';
    }
    return undefined;
  }

  /**
   * An instance that was taken for dead loses its hold on a run, though the broker may have left it the message. The
   * redelivery of a twin can then take the run, and acknowledging both would leave one of them without any.
   */
  async stillHolds(runId: string, since: number): Promise<boolean> {
    if (performance.now() - since < LAPSE_MS / 2) return true;
    // This lets go only of this instance's own hold.
    await this.#store.endDelivery(runId, 'open');
    return this.#store.holdDelivery(runId);
  }
}
