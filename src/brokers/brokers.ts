import { backoff } from '../base/backoff.ts';
import { type Cancellation, untilCancelled } from '../base/cancellation.ts';
import type { Log } from '../base/log.ts';
import { pause } from '../base/waiting.ts';
import type { BrokerConfig } from '../config/sections/brokers.ts';
import { getOwn } from '../data/json.ts';
import type { Publisher } from '../engine/ports/publisher.ts';
import { Failure } from '../failure/failure.ts';
import { type Broker, type Consumer, type Handover, type Publication, Refusal, type Source } from './broker.ts';
import { describeCause } from './causes.ts';
import { Lanes } from './lanes.ts';
import { brokerBackoff } from './patience.ts';

/** The configured brokers, by name. Each connects when it is first used, so one that is down cannot stop the start. */
export class Brokers implements Publisher {
  readonly #configs: Readonly<Record<string, BrokerConfig>>;
  readonly #log: Log;
  readonly #loaded = new Map<string, Promise<Broker>>();
  #isClosed = false;

  constructor(configs: Readonly<Record<string, BrokerConfig>>, log: Log) {
    this.#configs = configs;
    this.#log = log;
  }

  async publish(name: string, message: Publication, cancellation: Cancellation): Promise<{ messageId: string }> {
    let sent = false;
    const handover: Handover = {
      begin() {
        if (cancellation.reason) return false;
        sent = true;
        return true;
      },
    };
    try {
      const confirmed = this.#broker(name).then((broker) => broker.publish(message, handover));
      return { messageId: await untilCancelled(confirmed, cancellation) };
    } catch (error) {
      const harmless = !sent || error instanceof Refusal;
      if (cancellation.reason) throw cancellation.reason.with({ harmless });
      const detail = `The broker "${name}" did not ${harmless ? 'take' : 'confirm'} the message: ${describeCause(error)}.`;
      throw new Failure('publish_failed', detail, { harmless });
    }
  }

  /** Reads a queue or topic through any outage. Resolves after `stop`, once the messages in hand are settled. */
  async consume(name: string, source: Source, handle: Consumer['handle'], stop: Cancellation): Promise<void> {
    const fields = { broker: name, from: source.from };
    let failures = 0;
    let loggedCause: string | undefined;
    const connected = (): void => {
      failures = 0;
      loggedCause = undefined;
      this.#log.info(fields, 'Reading messages');
    };
    const consumer: Consumer = { stop, connected, lanes: new Lanes(source.concurrency), handle };
    while (!stop.reason) {
      try {
        await (await this.#broker(name)).consume(source, consumer);
      } catch (error) {
        const cause = describeCause(error);
        if (cause !== loggedCause && !stop.reason) {
          this.#log.warn({ ...fields, cause }, 'Cannot read messages; will keep trying');
        }
        loggedCause = cause;
        await pause(backoff(++failures, brokerBackoff), stop);
      }
    }
    await consumer.lanes.idle();
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    await Promise.allSettled([...this.#loaded.values()].map(async (broker) => (await broker).close()));
  }

  #broker(name: string): Promise<Broker> {
    if (this.#isClosed) throw new Refusal('the bridge is stopping');
    const config = getOwn(this.#configs, name);
    if (!config) throw new Refusal('it is not in the configuration');
    const broker = this.#loaded.get(name) ?? load(config);
    this.#loaded.set(name, broker);
    return broker;
  }
}

async function load(config: BrokerConfig): Promise<Broker> {
  switch (config.type) {
    case 'rabbitmq':
      return new (await import('./rabbitmq/rabbit-broker.ts')).RabbitBroker(config);
    case 'kafka':
      return new (await import('./kafka/kafka-broker.ts')).KafkaBroker(config);
    case 'sqs':
      return new (await import('./sqs/sqs-broker.ts')).SqsBroker(config);
  }
}
