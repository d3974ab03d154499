import { LRUCache } from 'lru-cache';
import type { IncomingMessage } from '../../brokers/broker.ts';

interface Entry<T> {
  digest: string;
  outcome: Promise<T>;
}

/**
 * What became of recent messages for a workflow that only reads. The broker delivers a message again if its run outlasts
 * the acknowledgement timeout, and would do so without end if each delivery started the run anew.
 */
export class RecentOutcomes<T> {
  readonly #running = new Map<string, Entry<T>>();
  readonly #ended = new LRUCache<string, Entry<T>>({ max: 10_000 });

  /** Two messages with one id share a run id, so their runs never overlap. `run` must not reject. */
  of({ id, redelivered }: IncomingMessage, digest: string, run: () => Promise<T>): Promise<T> {
    const name = id ?? digest;
    const earlier = this.#running.get(name) ?? this.#ended.get(name);
    // A sender can give two different messages one id.
    if (redelivered && earlier?.digest === digest) return earlier.outcome;
    const entry = { digest, outcome: earlier && id !== undefined ? earlier.outcome.then(run) : run() };
    this.#running.set(name, entry);
    void entry.outcome.then(() => {
      if (this.#running.get(name) === entry) this.#running.delete(name);
      this.#ended.set(name, entry);
    });
    return entry.outcome;
  }
}
