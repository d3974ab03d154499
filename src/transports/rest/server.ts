import { createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http';
import { createServer as createSecureServer } from 'node:https';
import type { Duplex } from 'node:stream';
import { CallMemory } from '../../base/call-memory.ts';
import { afterReading } from '../../base/event-loop-round.ts';
import type { Log } from '../../base/log.ts';
import { ALLOWANCE } from '../../base/memory-budget.ts';
import { Roster } from '../../base/roster.ts';
import type { TlsConfig } from '../../config/sections/access.ts';
import { NO_BYTES } from '../../data/files/bytes.ts';
import { shareRefusal } from './cors.ts';
import { failureReply } from './failure-reply.ts';
import type { HttpApi, HttpCall } from './http-call.ts';
import { bind, type Endpoint, type Listener } from './listener.ts';
import { bodyTooLarge, readBody } from './request-body.ts';
import { refuseMalformed, sendEarlyReply, sendReply } from './send-reply.ts';

/** Longer than the 60 s for which load balancers commonly reuse a connection. */
const KEEP_ALIVE_MS = 72_000;
const HANDSHAKE_MS = 10_000;
/** While the server closes, a client that neither sends nor reads for this long is dropped. */
const SILENT_CLIENT_MS = 10_000;

/** Serves `api` over HTTP/1.1. Rejects with a StartError if the port cannot be opened. */
export async function listenRest(api: HttpApi, options: Endpoint & { log: Log }): Promise<Listener> {
  const rest = new RestServer(api, options.tls, options.log);
  const address = await bind(rest.server, options, 'REST', options.log);
  return { url: `${options.tls ? 'https' : 'http'}://${address}`, close: () => rest.close() };
}

class RestServer {
  readonly server: Server;
  readonly #api: HttpApi;
  readonly #secure: boolean;
  readonly #log: Log;
  readonly #open = new Roster<ServerResponse>();
  readonly #pipelining = new WeakSet<Duplex>();
  #closed: Promise<void> | undefined;
  #onDrained: (() => void) | undefined;

  constructor(api: HttpApi, tls: TlsConfig | undefined, log: Log) {
    this.#api = api;
    this.#secure = tls !== undefined;
    this.#log = log;
    this.server = makeServer(tls)
      .on('request', (request, response) => this.#serve(request, response, false))
      .on('checkContinue', (request, response) => this.#serve(request, response, true))
      .on('checkExpectation', (request, response) => this.#serve(request, response, false))
      .on('clientError', (error, socket) => this.#refuse(error, socket));
  }

  close(): Promise<void> {
    this.#closed ??= new Promise((resolve) => {
      this.#onDrained = () => {
        this.server.closeAllConnections();
        resolve();
      };
      this.server.close();
      for (const response of this.#open.members()) dropIfStalled(response);
      if (this.#open.size === 0) this.#onDrained();
    });
    return this.#closed;
  }

  async #serve(request: IncomingMessage, response: ServerResponse, awaitsContinue: boolean): Promise<void> {
    const memory = new CallMemory(this.#api.memory);
    const onHangUp = this.#watch(response, memory);
    const { headers, method = 'GET', url = '/', socket } = request;
    const address = socket.remoteAddress ?? '';
    const call: HttpCall = {
      method,
      url: originForm(url),
      headers,
      body: NO_BYTES,
      readBody: undefined,
      memory,
      address,
      secure: this.#secure,
      onHangUp,
    };
    try {
      const declared = Number(headers['content-length'] ?? 0);
      const isChunked = headers['transfer-encoding'] !== undefined;
      if (declared > 0 || isChunked) {
        const limit = await this.#api.bodyLimit();
        if (declared > limit) throw bodyTooLarge(limit);
        if (request.destroyed) return;
        const read = (): Promise<Buffer> => {
          memory.check(declared);
          if (awaitsContinue) response.writeContinue();
          return readBody(request, limit, memory);
        };
        // Reading a small body costs less than closing its connection after a refusal.
        if (isChunked || declared > ALLOWANCE || headers['content-encoding'] !== undefined) call.readBody = read;
        else call.body = await read();
      }
      await new Promise<void>(afterReading);
      const reply = await this.#api.handle(call);
      if (call.readBody && !request.complete && !response.destroyed) {
        memory.clear();
        sendEarlyReply(request, response, reply);
      } else {
        sendReply(response, reply, this.#closed !== undefined, memory);
        if (call.readBody) request.resume();
      }
    } catch (error) {
      const reply = failureReply(error, this.#log);
      if (reply.status < 500) await shareRefusal(this.#api, call, reply);
      if (response.headersSent || response.destroyed) response.destroy();
      else if (request.complete) sendReply(response, reply, true, memory);
      else sendEarlyReply(request, response, reply);
    }
  }

  /** Keeps count of a response until it closes, and gives its hang-up hook. */
  #watch(response: ServerResponse, memory: CallMemory): (listener: () => void) => void {
    const listeners: (() => void)[] = [];
    const leave = this.#open.add(response);
    if (this.#closed) dropIfStalled(response);
    if (response.socket === null) this.#watchPipeline(response.req.socket);
    response.once('close', () => {
      leave();
      memory.close();
      if (!response.headersSent) for (const listener of listeners) listener();
      if (this.#open.size === 0) this.#onDrained?.();
    });
    return (listener) => {
      if (response.destroyed) listener();
      else listeners.push(listener);
    };
  }

  /** When a connection is lost, Node never closes the responses that were waiting for their turn on it. */
  #watchPipeline(socket: Duplex): void {
    if (this.#pipelining.has(socket)) return;
    this.#pipelining.add(socket);
    socket.on('close', () => {
      for (const response of this.#open.members()) {
        if (response.req.socket === socket && response.socket === null) response.destroy().emit('close');
      }
    });
  }

  #refuse(error: NodeJS.ErrnoException, socket: Duplex): void {
    // A 400 in place of the reply to a complete request would say that its run never began.
    const isOwed = ({ req, headersSent }: ServerResponse): boolean =>
      req.socket === socket && (req.complete || headersSent);
    if (!socket.writable || this.#open.members().some(isOwed)) socket.destroy();
    else refuseMalformed(error, socket);
  }
}

function makeServer(tls: TlsConfig | undefined): Server {
  const options = { keepAliveTimeout: KEEP_ALIVE_MS, requireHostHeader: false };
  if (!tls) return createServer(options);
  const { cert, key, clientCa: ca } = tls;
  return createSecureServer({
    ...options,
    cert,
    key,
    ca,
    requestCert: ca !== undefined,
    handshakeTimeout: HANDSHAKE_MS,
  });
}

function dropIfStalled(response: ServerResponse): void {
  response.setTimeout(SILENT_CLIENT_MS, () => {
    if (!response.req.complete || response.headersSent) response.destroy();
  });
}

/** A client may send the whole URL, as it would to a proxy. */
function originForm(url: string): string {
  return url.startsWith('/') ? url : url.replace(/^https?:\/\/[^/?]*\/?/i, '/');
}
