import { randomUUID } from 'node:crypto';
import type { KafkaMessage } from 'kafkajs';
import type { KafkaConfig } from '../../config/sections/brokers.ts';
import {
  type Broker,
  type Consumer,
  type Handover,
  ID_HEADER,
  type IncomingMessage,
  type Publication,
  REASON_HEADER,
  Refusal,
  type Source,
} from '../broker.ts';
import { ownHeaders, refuseExchange } from '../publication.ts';
import { GroupMember } from './group-member.ts';
import { Sender, type Sending } from './sender.ts';

export class KafkaBroker implements Broker {
  readonly #config: KafkaConfig;
  /** The current one, and failed ones that still wait for answers. */
  readonly #senders = new Set<Sender>();
  #sender: Sender | undefined;
  #isClosed = false;
  /** The furthest offset handed out so far, by partition. */
  readonly #handedOut = new WeakMap<Consumer, Map<number, bigint>>();

  constructor(config: KafkaConfig) {
    this.#config = config;
  }

  async publish(publication: Publication, handover: Handover): Promise<string> {
    refuseExchange(publication);
    const { to: topic, key, contentType, body } = publication;
    const uuid = randomUUID();
    const headers = { ...ownHeaders(publication), 'content-type': contentType, [ID_HEADER]: uuid };
    let hasLeft = false;
    const mayLeave = (): boolean => {
      hasLeft = handover.begin();
      return hasLeft;
    };
    const sending = { topic, message: { key, value: Buffer.from(body), headers }, watch: { uuid, mayLeave } };
    const mayBeStale = this.#sender !== undefined;
    await this.#send(sending).catch((error: unknown) => {
      // What a used producer knows of the cluster may be out of date. Nothing has left, so a new one may try.
      if (hasLeft || !mayBeStale) throw error;
      return this.#send(sending);
    });
    return uuid;
  }

  consume(source: Source, consumer: Consumer): Promise<void> {
    const handedOut = this.#handedOut.get(consumer) ?? new Map<number, bigint>();
    this.#handedOut.set(consumer, handedOut);
    return new GroupMember(this.#config, source, consumer, (partition, message) => {
      const offset = BigInt(message.offset);
      const redelivered = offset <= (handedOut.get(partition) ?? -1n);
      if (!redelivered) handedOut.set(partition, offset);
      return this.#incoming(source, partition, message, redelivered);
    }).run();
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    await Promise.all([...this.#senders].map((sender) => sender.close()));
  }

  #incoming(source: Source, partition: number, message: KafkaMessage, redelivered: boolean): IncomingMessage {
    const { key, value, offset, timestamp, headers = {} } = message;
    // The time tells apart the messages of a topic that was deleted and made again, whose offsets start over.
    const position = `${partition}:${offset}:${timestamp}`;
    const id = headers[ID_HEADER]?.toString() || `${source.from}:${position}`;
    return {
      id,
      key: key?.toString(),
      redelivered,
      position,
      headers: Object.entries(headers).flatMap(([name, values]) =>
        [values].flat().map((text): [string, string] => [name, text?.toString() ?? '']),
      ),
      body: value ?? Buffer.alloc(0),
      deadLetter: (reason) => {
        const copy = { key, value, headers: { ...headers, [ID_HEADER]: id, [REASON_HEADER]: reason } };
        // The original may have met the topic's size limit only because it was compressed.
        return this.#send({ topic: source.deadLetter, message: copy, compress: true });
      },
    };
  }

  async #send(sending: Sending): Promise<void> {
    if (this.#isClosed) throw new Refusal('the bridge is stopping');
    const sender = this.#sender ?? new Sender(this.#config);
    this.#sender = sender;
    this.#senders.add(sender);
    try {
      await sender.send(sending);
    } catch (error) {
      if (this.#sender === sender) void this.#retire(sender);
      throw error;
    }
  }

  async #retire(sender: Sender): Promise<void> {
    this.#sender = undefined;
    await sender.idle();
    await sender.close();
    this.#senders.delete(sender);
  }
}
