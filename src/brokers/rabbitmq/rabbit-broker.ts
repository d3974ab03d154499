import { randomUUID } from 'node:crypto';
import type { Channel, ConsumeMessage } from 'amqplib';
import { Lifetime } from '../../base/lifetime.ts';
import { untilStopped, within } from '../../base/waiting.ts';
import type { RabbitConfig } from '../../config/sections/brokers.ts';
import { Failure } from '../../failure/failure.ts';
import {
  type Broker,
  type Consumer,
  type Handover,
  type IncomingMessage,
  KEY_HEADER,
  type Publication,
  REASON_HEADER,
  Refusal,
  type Source,
} from '../broker.ts';
import { patience } from '../patience.ts';
import { ownHeaders } from '../publication.ts';
import { Connection } from './connection.ts';
import { headersAsText, headersForCopy, lostHeaders } from './headers.ts';
import { TOO_LONG } from './outlet.ts';
import { type Envelope, Sender } from './sender.ts';

export class RabbitBroker implements Broker {
  readonly #config: RabbitConfig;
  #sender: Sender | undefined;

  constructor(config: RabbitConfig) {
    this.#config = config;
  }

  async publish(message: Publication, handover: Handover): Promise<string> {
    const { to, exchange = '', key, contentType, body, isEvent = false } = message;
    const headers = ownHeaders(message);
    if (key !== undefined) headers[KEY_HEADER] = key;
    const messageId = randomUUID();
    const properties = { messageId, contentType, headers, persistent: true, mandatory: !(isEvent && exchange) };
    await this.#send({ exchange, routingKey: to, body, properties, create: isEvent }, handover);
    return messageId;
  }

  async consume(source: Source, consumer: Consumer): Promise<void> {
    const connection = new Connection(this.#config);
    let channel: Channel | undefined;
    try {
      await untilStopped(consumer.stop, (fail) => {
        void connection.ended.then(fail);
        this.#subscribe(connection, source, consumer, fail).then((subscribed) => {
          channel = subscribed;
        }, fail);
      });
      await consumer.lanes.idle();
      // Closing the channel first sends the last acknowledgements; the broker then takes back the other messages.
      if (channel) await within(patience.close, channel.close());
    } finally {
      await connection.close();
    }
  }

  async close(): Promise<void> {
    await this.#sender?.connection.close();
  }

  async #subscribe(
    connection: Connection,
    { from, deadLetter, concurrency, ready }: Source,
    consumer: Consumer,
    fail: (error: unknown) => void,
  ): Promise<Channel> {
    await connection.ensure({ kind: 'queue', name: deadLetter });
    await connection.ensure({ kind: 'queue', name: from });
    await ready();
    const channel = await (await connection.opened).createChannel();
    const open = new Lifetime();
    channel.on('error', fail).on('close', () => {
      open.stop(new Failure('unavailable', 'The channel is closed.'));
    });
    // The broker takes messages back only by closing their channel, so any answer on it will do.
    const confirmHeld = async (): Promise<unknown> => channel.checkQueue(from);
    // A second message for each lane, so that none waits for the broker between two runs.
    await channel.prefetch(2 * concurrency);
    await channel.consume(from, (delivery) => {
      if (!delivery) return fail(new Refusal('the queue was deleted, or its node is down'));
      void consumer.lanes.run(undefined, async () => {
        if (open.reason) return;
        if (!(await consumer.handle({ ...this.#incoming(delivery, deadLetter), channel: open, confirmHeld }))) return;
        try {
          channel.ack(delivery);
        } catch {
          // The channel has gone meanwhile, so the broker delivers the message again.
        }
      });
    });
    consumer.connected();
    return channel;
  }

  #incoming(delivery: ConsumeMessage, deadLetter: string): IncomingMessage {
    const { fields, properties, content } = delivery;
    return {
      id: properties.messageId || undefined,
      key: undefined,
      redelivered: fields.redelivered,
      headers: headersAsText(properties),
      lostHeaders: lostHeaders(properties),
      body: content,
      deadLetter: (reason, newId) => this.#deadLetter(delivery, deadLetter, reason, newId),
    };
  }

  async #deadLetter(
    { properties, content }: ConsumeMessage,
    queue: string,
    reason: string,
    newId: string,
  ): Promise<void> {
    // These would let the copy expire, have it refused as another user's, or send it to further queues.
    const { expiration: _expiration, userId: _userId, ...kept } = properties;
    const { CC: _cc, ...original } = headersForCopy(properties);
    const send = (headers: object): Promise<void> => {
      const messageId = kept.messageId || newId;
      const copy = { ...kept, messageId, headers, persistent: true, mandatory: true };
      return this.#send({ exchange: '', routingKey: queue, body: content, properties: copy, create: true });
    };
    await send({ ...original, [REASON_HEADER]: reason }).catch((error: Error) => {
      // amqplib reads longer headers than it can write, and the message must not block the queue for that.
      if (error.message !== TOO_LONG) throw error;
      return send({ [REASON_HEADER]: reason });
    });
  }

  #send(envelope: Envelope, handover?: Handover): Promise<void> {
    if (!this.#sender) {
      this.#sender = new Sender(this.#config);
      void this.#sender.connection.ended.then(() => {
        this.#sender = undefined;
      });
    }
    return this.#sender.send(envelope, handover);
  }
}
