import type { ConfirmChannel, Message, Options } from 'amqplib';
import { asBuffer } from '../../data/files/bytes.ts';
import { type Handover, Refusal } from '../broker.ts';
import { describeCause } from '../causes.ts';
import { NOT_FOUND } from './connection.ts';

export type Properties = Options.Publish & { messageId: string };

export const TOO_LONG = 'its routing key passes 255 bytes, or its headers 64KiB';

interface Unconfirmed {
  messageId: string;
  wasReturned: boolean;
}

/** ACCESS_REFUSED, NOT_FOUND and PRECONDITION_FAILED: the broker closes the channel instead of taking the message. */
const REFUSING_CODES: readonly unknown[] = [403, NOT_FOUND, 406];

/** A channel that publishes to one exchange, so that a fault of that exchange leaves other messages in no doubt. */
export class Outlet {
  readonly #channel: ConfirmChannel;
  readonly #exchange: string;
  readonly #unconfirmed = new Set<Unconfirmed>();
  #refusal: Refusal | undefined;
  #isClosed = false;

  constructor(channel: ConfirmChannel, exchange: string) {
    this.#channel = channel;
    this.#exchange = exchange;
    // The broker confirms a message that it could not route too, just after returning it.
    channel.on('return', ({ properties }: Message) => {
      for (const sent of this.#unconfirmed) sent.wasReturned ||= sent.messageId === properties.messageId;
    });
    channel.on('error', (error: { code?: unknown }) => {
      // The broker does not say which message it refused, so that is known only if there is just one.
      if (this.#unconfirmed.size === 1 && REFUSING_CODES.includes(error.code)) {
        this.#refusal = new Refusal(describeCause(error));
      }
    });
    channel.prependListener('close', () => {
      this.#isClosed = true;
    });
  }

  send(routingKey: string, body: Uint8Array, properties: Properties, handover?: Handover): Promise<void> {
    return new Promise((resolve, reject) => {
      if (handover && !handover.begin()) return reject(new Refusal('the sender gave up'));
      const sent = { messageId: properties.messageId, wasReturned: false };
      const content = asBuffer(body);
      try {
        this.#channel.publish(this.#exchange, routingKey, content, properties, (error) => {
          this.#unconfirmed.delete(sent);
          if (sent.wasReturned) reject(new Refusal('no queue has that name or is bound to that routing key'));
          else if (!error) resolve();
          else if (this.#isClosed) reject(this.#refusal ?? error);
          // One queue of several may have rejected it, or a queue may have crashed after storing it.
          else reject(Object.assign(error, { code: 'a queue rejected it' }));
        });
        this.#unconfirmed.add(sent);
      } catch {
        reject(new Refusal(this.#isClosed ? 'the connection was closed' : TOO_LONG));
      }
    });
  }
}
