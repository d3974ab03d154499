import { type ClientHttp2Session, type ClientHttp2Stream, connect, type OutgoingHttpHeaders } from 'node:http2';
import type { Socket } from 'node:net';
import { Failure } from '../../failure/failure.ts';
import type { Dial } from '../dialer.ts';
import { type NetworkError, unreachable } from '../failures.ts';
import { WireError } from '../wire-error.ts';

const GREETING_MS = 10_000;
/** Shorter than the time after which load balancers and firewalls commonly forget a connection. */
const IDLE_MS = 50_000;
const MOST_CALLS = 1000;
/** Servers take many cancelled calls on one connection for an attack, and drop it with all its other calls. */
const MOST_CANCELLED = 100;
const CALL_WINDOW = 256 * 1024;
const CONNECTION_WINDOW = 16 * 2 ** 20;

/**
 * One HTTP/2 connection. It is not grpc-js's, whose errors do not tell a call that never left from one that was cut
 * off, nor its own refusal of a large reply from the server's refusal of the call.
 */
export class Channel {
  /** Resolves once the server has answered in HTTP/2. Rejects with a harmless Failure. */
  readonly ready: Promise<void>;
  isReady = false;
  /** It has carried an answer, so the other side may since have closed it for being idle. */
  isReused = false;
  #session: ClientHttp2Session | undefined;
  #abandon = (): void => {};
  #calls = 0;
  #cancelled = 0;
  /** Until the server has said. */
  #mostCalls = MOST_CALLS;
  #isRetired = false;

  constructor(origin: string, dial: Dial, onGone: () => void) {
    this.ready = new Promise((resolve, reject) => {
      const fail = (failure: Failure): void => {
        reject(failure);
        this.#isRetired = true;
        onGone();
      };
      const hangUp = dial(
        () => {},
        (socket) => (socket instanceof Failure ? fail(socket) : this.#greet(origin, socket, resolve, fail)),
      );
      this.#abandon = () => {
        hangUp();
        fail(unreachable(new WireError('ABANDONED')));
      };
    });
    this.ready.catch(() => {});
  }

  get isOpen(): boolean {
    return !this.#isRetired && !this.#session?.closed && !this.#session?.destroyed;
  }

  /** Past the server's limit, Node would hold a call back and send it later, when nobody checks that it still may leave. */
  get hasRoom(): boolean {
    return this.isOpen && this.#calls < this.#mostCalls;
  }

  /** Only once it is ready, and while it has room. */
  request(headers: OutgoingHttpHeaders): ClientHttp2Stream {
    const stream = (this.#session as ClientHttp2Session).request(headers);
    this.#calls++;
    return stream.on('close', () => --this.#calls === 0 && this.#isRetired && setImmediate(() => this.destroy()));
  }

  /** After a timeout the connection may be dead, which nothing else would show for minutes. */
  noteCancelled(isTimeout: boolean): void {
    if (isTimeout || ++this.#cancelled >= MOST_CANCELLED) this.#retire();
  }

  destroy(): void {
    this.#session?.destroy();
    this.#abandon();
  }

  /** Takes no more calls, and closes after the last one. */
  #retire(): void {
    this.#isRetired = true;
    if (this.#calls === 0) this.destroy();
  }

  #greet(origin: string, socket: Socket, resolve: () => void, fail: (failure: Failure) => void): void {
    const session = connect(origin, {
      createConnection: () => socket,
      settings: { enablePush: false, initialWindowSize: CALL_WINDOW },
      // In megabytes. Past it Node resets calls, and limits.memory bounds them already.
      maxSessionMemory: 2 ** 20,
    });
    this.#session = session;
    const lose = (error?: NetworkError): void => {
      fail(unreachable(error?.code && !error.code.startsWith('ERR_HTTP2') ? error : new WireError('NOT_GRPC')));
      socket.destroy();
    };
    // After a TLS alert, the session itself never reports anything.
    socket.on('error', lose);
    session.setTimeout(GREETING_MS);
    session
      .on('remoteSettings', ({ maxConcurrentStreams = MOST_CALLS }) => {
        this.#mostCalls = Math.max(1, Math.min(maxConcurrentStreams, MOST_CALLS));
        if (this.isReady || session.destroyed) return;
        this.isReady = true;
        session.setLocalWindowSize(CONNECTION_WINDOW);
        session.setTimeout(IDLE_MS);
        resolve();
      })
      .on('timeout', () => (this.isReady ? this.#retire() : lose()))
      .on('error', lose)
      .on('close', lose);
  }
}
