import type { Cancellation } from '../base/cancellation.ts';
import type { ConnectionSettings } from '../config/sections/connections.ts';
import type { UpstreamRequest, UpstreamResponse } from '../engine/ports/upstream.ts';
import type { OpenBreaker } from './breaker.ts';
import { Connection, type Surroundings } from './connection.ts';

/** An upstream may offer to keep a socket for a minute, and a thousand tenants would then always hold a thousand. */
const IDLE_AFTER_MS = 4000;

/** One tenant's side of a connection. It lets go of its sockets when it is idle, but keeps its token and its counts. */
export class TenantConnection {
  readonly settings: ConnectionSettings;
  readonly #connection: Connection;
  #calls = 0;
  #timer: NodeJS.Timeout | undefined;
  #onIdle: (() => void) | undefined;

  constructor(name: string, settings: ConnectionSettings, surroundings: Surroundings) {
    this.settings = settings;
    this.#connection = new Connection(name, settings, surroundings);
  }

  baseUrl(cancellation: Cancellation): string | Promise<string> {
    const url = this.#connection.baseUrl(cancellation);
    return typeof url === 'string' ? url : this.#during(url);
  }

  send(request: UpstreamRequest, cancellation: Cancellation): Promise<UpstreamResponse> {
    return this.#during(this.#connection.send(request, cancellation));
  }

  get openBreaker(): OpenBreaker | undefined {
    return this.#connection.openBreaker;
  }

  secrets(): string[] {
    return this.#connection.secrets();
  }

  /** Closes once the calls in flight have ended, since cutting off a write would leave it uncertain. */
  async retire(): Promise<void> {
    if (this.#calls > 0) {
      await new Promise<void>((resolve) => {
        this.#onIdle = resolve;
      });
    }
    await this.close();
  }

  close(): Promise<void> {
    clearTimeout(this.#timer);
    return this.#connection.close();
  }

  #during<T>(call: Promise<T>): Promise<T> {
    this.#calls++;
    clearTimeout(this.#timer);
    return call.finally(() => {
      if (--this.#calls > 0) return;
      this.#timer = setTimeout(() => this.#connection.rest(), IDLE_AFTER_MS).unref();
      this.#onIdle?.();
    });
  }
}
