import type { Cancellation } from '../../base/cancellation.ts';

export interface OutgoingMessage {
  /** A queue, topic or routing key. */
  to: string;
  exchange?: string;
  key?: string;
  headers: Record<string, string>;
  contentType: string;
  body: Uint8Array;
}

export interface Publisher {
  /** Resolves when the broker has confirmed. Rejects with a Failure, marked `harmless` if the message is certainly not there. */
  publish(broker: string, message: OutgoingMessage, cancellation: Cancellation): Promise<{ messageId: string }>;
}
