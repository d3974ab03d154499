import { unescape as percentDecoded } from 'node:querystring';
import { type Channel, type ChannelModel, connect, credentials } from 'amqplib';
import { within } from '../../base/waiting.ts';
import type { RabbitConfig } from '../../config/sections/brokers.ts';
import { patience } from '../patience.ts';

export const NOT_FOUND = 404;
const HEARTBEAT_SECONDS = 15;

export interface Destination {
  kind: 'queue' | 'exchange';
  name: string;
}

/** One AMQP connection, from its handshake to its end. It is never reopened. */
export class Connection {
  readonly opened: Promise<ChannelModel>;
  /** Resolves with the cause when it has ended, or could not be opened. */
  readonly ended: Promise<unknown>;
  /** The broker is short of memory or disk, and reads nothing from publishers. */
  isBlocked = false;
  /** amqplib does not expose its socket, but passes this signal to it. Aborting destroys the socket. */
  readonly #socket = new AbortController();

  constructor({ url, tls }: RabbitConfig) {
    const address = new URL(url);
    if (!address.searchParams.has('heartbeat')) address.searchParams.set('heartbeat', String(HEARTBEAT_SECONDS));
    // amqplib would read the URL's percent-encoded bytes as Latin-1.
    const login = address.username
      ? credentials.plain(percentDecoded(address.username), percentDecoded(address.password))
      : undefined;
    const options = {
      ...tls,
      credentials: login,
      noDelay: true,
      timeout: patience.connect,
      signal: this.#socket.signal,
    };
    this.opened = connect(address.href, { ...options, clientProperties: { connection_name: 'api-bridge' } });
    this.ended = new Promise((resolve) => {
      this.opened.then((model) => {
        model.on('error', resolve).on('close', resolve);
        model.on('blocked', () => this.#block(true)).on('unblocked', () => this.#block(false));
      }, resolve);
    });
    void this.ended.then(() => setImmediate(() => this.#socket.abort()));
  }

  /** Creates a durable queue or topic exchange unless one of that name exists, whatever its settings are. */
  async ensure({ kind, name }: Destination): Promise<void> {
    try {
      await this.#onOwnChannel((channel) =>
        kind === 'queue' ? channel.checkQueue(name) : channel.checkExchange(name),
      );
    } catch (error) {
      if ((error as { code?: number }).code !== NOT_FOUND) throw error;
      await this.#onOwnChannel((channel) =>
        kind === 'queue' ? channel.assertQueue(name) : channel.assertExchange(name, 'topic'),
      );
    }
  }

  async close(): Promise<void> {
    const goodbye = this.opened.then((model) => model.close());
    await within(patience.close, Promise.race([goodbye, this.ended])).catch(() => {});
    this.#socket.abort();
  }

  #block(isBlocked: boolean): void {
    this.isBlocked = isBlocked;
  }

  /** A refused request closes its channel, so each gets one. */
  async #onOwnChannel(request: (channel: Channel) => Promise<unknown>): Promise<void> {
    const channel = await (await this.opened).createChannel();
    // The request rejects with the same error.
    channel.on('error', () => {});
    await request(channel);
    await channel.close();
  }
}
