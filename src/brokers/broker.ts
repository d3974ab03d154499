import type { Cancellation } from '../base/cancellation.ts';
import type { OutgoingMessage } from '../engine/ports/publisher.ts';
import type { Lanes } from './lanes.ts';

/** Carries a message's id where the broker has no field for it, and shows it to workflows. */
export const ID_HEADER = 'bridge-message-id';
/** The same for a message's key. */
export const KEY_HEADER = 'bridge-message-key';
/** Says why a dead letter is one. */
export const REASON_HEADER = 'bridge-failure';

/** One kind of broker. It connects when it is first used, and again whenever it must. */
export interface Broker {
  /** Sends a message once at most. Resolves with its id when the broker has confirmed it. */
  publish(message: Publication, handover: Handover): Promise<string>;
  /**
   * Hands messages to `handle` until `stop`, and then resolves once those in hand are settled.
   * Rejects if the connection fails; the caller calls it again.
   */
  consume(source: Source, consumer: Consumer): Promise<void>;
  close(): Promise<void>;
}

export interface Publication extends OutgoingMessage {
  /** An event for whoever listens: RabbitMQ creates its exchange or queue, and an exchange may have no listener. */
  isEvent?: boolean;
}

/** Marks the moment from which the broker may have a message. */
export interface Handover {
  /** Called just before the first byte leaves. False if the sender has given up, and then nothing may be sent. */
  begin(): boolean;
}

/** The message is certainly not with the broker, even if it was sent. The text holds no values. */
export class Refusal extends Error {
  override readonly name = 'Refusal';
}

export interface Source {
  from: string;
  deadLetter: string;
  concurrency: number;
  /** The Kafka consumer group. */
  group: string;
  /** Resolves once messages can be handled. Brokers that count deliveries, and may give up on a message, wait for it. */
  ready(): Promise<unknown>;
}

export interface Consumer {
  readonly stop: Cancellation;
  /** Call this once the subscription works. */
  connected(): void;
  /** Call `handle` through these, which limit concurrency. They are kept across reconnects, as runs may still be going. */
  readonly lanes: Lanes;
  /** True acknowledges the message. False gives it back, and happens only after `stop` or once its `channel` is gone. Never rejects. */
  handle(message: IncomingMessage): Promise<boolean>;
}

export interface IncomingMessage {
  /** The same on every delivery. */
  id: string | undefined;
  key: string | undefined;
  /** This message may have been delivered before. On Kafka, that is known only if this process had it. */
  redelivered: boolean;
  /** Its place in a topic, which tells it from a copy with the same id, where the broker marks no redeliveries. */
  position?: string;
  /** Content-Type among them, if the message has one. Names are as the sender wrote them. */
  headers: [name: string, value: string][];
  /** The names of further headers, whose values the client cannot read exactly. */
  lostHeaders?: string[];
  body: Uint8Array;
  /**
   * Is cancelled when the broker takes this delivery back, if it can tell us. All deliveries on one channel share it.
   */
  channel?: Cancellation;
  /**
   * Resolves if the broker confirms that this delivery is still ours. Only brokers whose messages can lack an id have
   * it.
   */
  confirmHeld?(): Promise<unknown>;
  /** Resolves once a copy that carries `reason` is safely in the source's `deadLetter`. It gets `newId` if it had no id. */
  deadLetter(reason: string, newId: string): Promise<void>;
}
