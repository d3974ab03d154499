import { sleep } from '../base/cancellation.ts';
import type { Clock } from '../base/clock.ts';
import { definedFields } from '../base/defined-fields.ts';
import type { Json, JsonObject } from '../data/json.ts';
import type { OutgoingSignal, Signals, SignalWait } from '../engine/ports/signals.ts';
import { matches } from './compare.ts';
import type { Mismatch } from './expected-calls.ts';
import type { CannedSignal } from './test-format.ts';

/** Answers `await` steps from a test's `signals`, and notes those that the run sends. */
export class CannedSignals implements Signals {
  readonly sent: JsonObject[] = [];
  /** The keys that steps waited for in vain. */
  readonly unanswered = new Set<string>();
  readonly #untaken: Map<number, CannedSignal>;
  readonly #clock: Clock;

  constructor(given: readonly CannedSignal[], clock: Clock) {
    this.#untaken = new Map(given.entries());
    this.#clock = clock;
  }

  async send({ key, id, value }: OutgoingSignal): Promise<void> {
    this.sent.push(definedFields({ key, value, id }));
  }

  /** With no signal for its key, an `await` waits until its timeout, as it would in earnest. */
  async receive({ key, cancellation }: SignalWait): Promise<Json> {
    const [index = -1, signal] = [...this.#untaken].find(([, given]) => matches(given.key, key)) ?? [];
    this.#untaken.delete(index);
    if (!signal) this.unanswered.add(key);
    await sleep(signal ? (signal.delay ?? 0) : Infinity, this.#clock, cancellation);
    return signal?.value ?? null;
  }

  /** A test is one attempt, so there is no later one to protect. */
  async forgo(): Promise<void> {}

  /** A step waited in vain, while a signal was left over. */
  get missedOne(): boolean {
    return this.unanswered.size > 0 && this.#untaken.size > 0;
  }

  unmet(): Mismatch[] {
    const awaited = this.missedOne ? ` The run waited for ${[...this.unanswered].join(', ')}.` : '';
    const message = `No await took this signal.${awaited}`;
    return [...this.#untaken.keys()].map((index) => ({ path: ['signals', index], message }));
  }
}
