import { createRequire } from 'node:module';
import { connect, isIP, type Socket } from 'node:net';
import { connect as connectTls } from 'node:tls';
import kafkajs, { type ISocketFactoryArgs, type Kafka, type SASLOptions } from 'kafkajs';
import { within } from '../../base/waiting.ts';
import type { KafkaConfig } from '../../config/sections/brokers.ts';
import { patience } from '../patience.ts';
import { Answers } from './answers.ts';
import { decompressors } from './compression.ts';

const API_KEYS = { produce: 0, joinGroup: 11 } as const;
const API_KEY_OFFSET = 4;

/** Sees each request of one kind just before it leaves, and sends it now, later or never. */
export interface Gate {
  request: keyof typeof API_KEYS;
  /** `onAnswer` works for produce requests only, and is called before kafkajs reads the answer. */
  pass(bytes: Buffer, send: (onAnswer?: (answer: Buffer) => void) => void): void;
}

for (const [type, decompress] of Object.entries(decompressors)) {
  const codec = { decompress: async (batch: Buffer) => Buffer.from(decompress(batch)) };
  Object.assign(kafkajs.CompressionCodecs, {
    [kafkajs.CompressionTypes[type as keyof typeof decompressors]]: () => codec,
  });
}

// kafkajs 2.2.4 checks an empty request queue every millisecond, for as long as a connection is open.
const requestQueue = createRequire(import.meta.url)('kafkajs/src/network/requestQueue/index.js').prototype;
const scheduleCheck = requestQueue.scheduleCheckPendingRequests;
requestQueue.scheduleCheckPendingRequests = function (this: { pending: unknown[] }): void {
  if (this.pending.length > 0) scheduleCheck.call(this);
};

/**
 * A kafkajs client whose sockets are ours. kafkajs has no hook for "this is being sent" or "the group is about to be
 * joined again", and does not recover from every fault; so requests pass a gate, and a failed session is replaced whole.
 */
export class Session {
  readonly kafka: Kafka;
  readonly #gate: Gate;
  readonly #sockets = new Set<Socket>();
  #hasEnded = false;

  constructor({ brokers, tls, sasl }: KafkaConfig, gate: Gate) {
    this.#gate = gate;
    this.kafka = new kafkajs.Kafka({
      clientId: 'api-bridge',
      brokers,
      ssl: tls,
      sasl: sasl as SASLOptions | undefined,
      connectionTimeout: patience.connect,
      requestTimeout: patience.request,
      // Enough to try each bootstrap server. These retries never cover a produce request.
      retry: { retries: brokers.length, initialRetryTime: 50, maxRetryTime: 200 },
      logLevel: kafkajs.logLevel.NOTHING,
      socketFactory: (target) => this.#open(target),
    });
  }

  /** Gives `goodbye` a moment, and then drops every connection. */
  async end(goodbye: Promise<unknown>): Promise<void> {
    await within(patience.close, goodbye).catch(() => {});
    this.#hasEnded = true;
    for (const socket of this.#sockets) socket.destroy(new Error('The session has ended.'));
  }

  #open({ host, port, ssl, onConnect }: ISocketFactoryArgs): Socket {
    if (this.#hasEnded) throw new Error('The session has ended.');
    const socket = ssl
      ? connectTls({ host, port, servername: isIP(host) ? undefined : host, ...ssl }, onConnect)
      : connect({ host, port }, onConnect);
    socket.setNoDelay().setKeepAlive(true, 60_000);
    this.#sockets.add(socket.on('close', () => this.#sockets.delete(socket)));
    const write = socket.write.bind(socket);
    const gated = API_KEYS[this.#gate.request];
    // A consumer's answers are large, and nobody needs to see them.
    const answers = this.#gate.request === 'produce' ? new Answers(socket) : undefined;
    // kafkajs writes each request whole, in one call.
    socket.write = (bytes: Buffer): boolean => {
      if (bytes.readInt16BE(API_KEY_OFFSET) !== gated) return write(bytes);
      this.#gate.pass(bytes, (onAnswer) => {
        if (onAnswer) answers?.expect(bytes, onAnswer);
        write(bytes);
      });
      return true;
    };
    return socket;
  }
}
