import kafkajs, { type Message, type Producer } from 'kafkajs';
import type { KafkaConfig } from '../../config/sections/brokers.ts';
import { Refusal } from '../broker.ts';
import { refusalIn } from './produce-answer.ts';
import { Session } from './session.ts';

const UUID_LENGTH = 36;

export interface Sending {
  topic: string;
  message: Message;
  compress?: boolean;
  /** `uuid` is the value of the message's last header. `mayLeave` is asked just before its request is written. */
  watch?: { uuid: string; mayLeave(): boolean };
}

interface Watched {
  mayLeave(): boolean;
  /** The error with which the leader turned this very message down. */
  refusal?: string;
}

/** A producer that sends each message in a request of its own, once. */
export class Sender {
  readonly #session: Session;
  readonly #producer: Producer;
  readonly #connected: Promise<void>;
  readonly #watched = new Map<string, Watched>();
  readonly #inFlight = new Set<Promise<unknown>>();

  constructor(config: KafkaConfig) {
    this.#session = new Session(config, {
      request: 'produce',
      pass: (bytes, send) => {
        // An uncompressed produce request ends with the last header of its last message.
        const watched = this.#watched.get(bytes.toString('latin1', bytes.length - UUID_LENGTH));
        if (!watched) send();
        else if (watched.mayLeave()) {
          send((answer) => {
            watched.refusal = refusalIn(answer);
          });
        }
      },
    });
    this.#producer = this.#session.kafka.producer({
      createPartitioner: kafkajs.Partitioners.DefaultPartitioner,
      allowAutoTopicCreation: false,
      retry: { retries: 0 },
    });
    this.#connected = this.#producer.connect();
  }

  async send({ topic, message, compress, watch }: Sending): Promise<void> {
    const compression = compress ? kafkajs.CompressionTypes.GZIP : kafkajs.CompressionTypes.None;
    const confirmed = this.#connected.then(() => this.#producer.send({ topic, messages: [message], compression }));
    if (watch) this.#watched.set(watch.uuid, { mayLeave: watch.mayLeave });
    this.#inFlight.add(confirmed);
    try {
      await confirmed;
    } catch (error) {
      // kafkajs's error cannot be trusted for this. After a failed produce request it asks for metadata, and if that
      // fails it throws the second error: a timeout after the append can come out as TOPIC_AUTHORIZATION_FAILED.
      const refusal = watch && this.#watched.get(watch.uuid)?.refusal;
      throw refusal ? new Refusal(refusal) : error;
    } finally {
      this.#inFlight.delete(confirmed);
      if (watch) this.#watched.delete(watch.uuid);
    }
  }

  async idle(): Promise<void> {
    await Promise.allSettled(this.#inFlight);
  }

  close(): Promise<void> {
    return this.#session.end(this.#producer.disconnect());
  }
}
