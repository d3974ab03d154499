import { setImmediate as nextTurn } from 'node:timers/promises';
import { backoff } from '../base/backoff.ts';
import type { Cancellation } from '../base/cancellation.ts';
import { Lifetime } from '../base/lifetime.ts';
import type { Log } from '../base/log.ts';
import { pause, within } from '../base/waiting.ts';
import type { Publication } from '../brokers/broker.ts';
import type { Brokers } from '../brokers/brokers.ts';
import { brokerBackoff, patience } from '../brokers/patience.ts';
import type { TracePublishConfig } from '../config/sections/brokers.ts';
import type { RunTrace } from '../engine/trace.ts';
import { Failure } from '../failure/failure.ts';

const FORMAT_VERSION = 1;
/** How much may wait. A run counts one and so does each of its steps, so that long traces cannot use more memory. */
export const BUFFER_CAPACITY = 50_000;
const BATCH = 256;
/** A broker that refuses one event for good, as too large for instance, must not hold up the others. */
const REFUSALS_AMONG_SUCCESSES = 2;

const never: Cancellation = { reason: undefined, deadline: Number.POSITIVE_INFINITY, subscribe: () => () => {} };

interface Waiting {
  trace: RunTrace;
  refusals: number;
}

/** Publishes each finished run's trace, at most once. While the broker is down they wait, as far as they fit. */
export class TraceEvents {
  published = 0;
  dropped = 0;
  readonly #config: TracePublishConfig;
  readonly #brokers: Pick<Brokers, 'publish'>;
  readonly #log: Log;
  readonly #lifetime = new Lifetime();
  readonly #waiting: Waiting[] = [];
  #added = 0;
  #weight = 0;
  #failures = 0;
  #sending: Promise<void> | undefined;

  constructor(config: TracePublishConfig, brokers: Pick<Brokers, 'publish'>, log: Log) {
    this.#config = config;
    this.#brokers = brokers;
    this.#log = log;
  }

  get buffered(): number {
    return this.#added - this.published - this.dropped;
  }

  add(trace: RunTrace): void {
    // A draft's trace can hold payloads.
    if (trace.version === 0) return;
    this.#added++;
    if (this.#weight + weightOf(trace) > BUFFER_CAPACITY) {
      this.dropped++;
      return;
    }
    this.#weight += weightOf(trace);
    this.#waiting.push({ trace, refusals: 0 });
    this.#sending ??= this.#sendAll();
  }

  async close(): Promise<void> {
    this.#lifetime.stop(new Failure('unavailable', 'The bridge is stopping.'));
    if (this.#sending) await within(patience.close, this.#sending).catch(() => {});
    if (this.buffered > 0) this.#log.warn({ count: this.buffered }, 'Stopped with trace events unpublished');
  }

  async #sendAll(): Promise<void> {
    while (this.#waiting.length > 0) {
      await (this.#failures === 0 ? nextTurn() : pause(backoff(this.#failures, brokerBackoff), this.#lifetime));
      await this.#sendBatch();
      if (this.#failures > 0 && this.#lifetime.reason) break;
    }
    this.#sending = undefined;
  }

  async #sendBatch(): Promise<void> {
    // During an outage, send one event at a time until the broker takes one.
    const batch = this.#waiting.splice(0, this.#failures === 0 ? BATCH : 1);
    const failures = await Promise.all(batch.map(({ trace }) => this.#send(trace)));
    const isOutage = failures.every((failure) => failure !== undefined);
    for (const [index, event] of batch.entries()) {
      const failure = failures[index];
      if (failure?.facts.harmless && (isOutage || ++event.refusals < REFUSALS_AMONG_SUCCESSES)) {
        this.#waiting.push(event);
        continue;
      }
      this.#weight -= weightOf(event.trace);
      if (failure) this.dropped++;
      else this.published++;
    }
    if (isOutage && this.#failures === 0) {
      this.#log.warn({ broker: this.#config.broker, cause: failures[0]?.message }, 'Cannot publish trace events');
    }
    this.#failures = isOutage ? this.#failures + 1 : 0;
  }

  #send(trace: RunTrace): Promise<Failure | undefined> {
    const { broker, exchange, to = `run.${trace.state}.${trace.workflow}` } = this.#config;
    const steps = trace.steps.map(({ inspection: _payloads, ...step }) => step);
    const body = Buffer.from(JSON.stringify({ format: FORMAT_VERSION, ...trace, steps }));
    const event: Publication = { to, exchange, headers: {}, contentType: 'application/json', body, isEvent: true };
    return this.#brokers.publish(broker, event, never).then(() => undefined, Failure.from);
  }
}

function weightOf(trace: RunTrace): number {
  return 1 + trace.steps.length;
}
