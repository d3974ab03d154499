import { hash } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import type { IncomingMessage } from '../../brokers/broker.ts';

interface Entry<T> {
  bodyDigest: string;
  outcome: Promise<T>;
}

/**
 * What became of recent messages for a workflow that only reads. The broker delivers a message again if its run outlasts
 * the acknowledgement timeout, and would do so without end if each delivery started the run anew.
 */
export class RecentOutcomes<T> {
  readonly #running = new Map<string, Entry<T>>();
  readonly #ended = new LRUCache<string, Entry<T>>({ max: 10_000 });

  /** Two runs with one id never overlap. `run` must not reject. */
  of(runId: string, { redelivered, body }: IncomingMessage, run: () => Promise<T>): Promise<T> {
    const earlier = this.#running.get(runId) ?? this.#ended.get(runId);
    // A sender can give two different messages one id.
    const bodyDigest = hash('sha256', body, 'base64');
    if (redelivered && earlier?.bodyDigest === bodyDigest) return earlier.outcome;
    const entry = { bodyDigest, outcome: earlier ? earlier.outcome.then(run) : run() };
    this.#running.set(runId, entry);
    void entry.outcome.then(() => {
      if (this.#running.get(runId) === entry) this.#running.delete(runId);
      this.#ended.set(runId, entry);
    });
    return entry.outcome;
  }
}
