import type { Dialer } from '../dialer.ts';
import { Channel } from './channel.ts';

/** The HTTP/2 connections of one transport: one for each origin, and more while that one is full. */
export class Channels {
  readonly #dialer: Dialer;
  readonly #origins = new Map<Channel, string>();

  constructor(dialer: Dialer) {
    this.#dialer = dialer;
  }

  to(origin: string): Channel {
    for (const [channel, its] of this.#origins) if (its === origin && channel.hasRoom) return channel;
    const channel: Channel = new Channel(origin, this.#dialer.wayTo(origin).dial, () => this.#origins.delete(channel));
    this.#origins.set(channel, origin);
    return channel;
  }

  close(): void {
    for (const channel of this.#origins.keys()) channel.destroy();
  }
}
