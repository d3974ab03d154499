import type { Dispatcher } from 'undici';
import type { Cancellation } from '../base/cancellation.ts';
import type { UpstreamRequest, UpstreamResponse } from '../engine/ports/upstream.ts';
import { Failure } from '../failure/failure.ts';
import type { Health } from './breaker.ts';
import { decodeResponse } from './content-encoding.ts';
import { Download } from './download.ts';
import { cancelledUnsent, connectionLost, type NetworkError, proxyRefused, tooLarge, unreachable } from './failures.ts';
import type { Line, Pool } from './pools.ts';
import { WireResponse } from './wire-response.ts';

/** A request as it goes on the wire. `headers` holds names and values in turn. */
export interface WireRequest {
  method: string;
  path: string;
  headers: (string | string[])[];
  body: string | Uint8Array | undefined;
}

const NO_BODY = Buffer.alloc(0);
const CLOSED_SOCKET = new Set(['UND_ERR_SOCKET', 'ECONNRESET', 'EPIPE']);
const REFUSED_REQUEST = new Set([
  'UND_ERR_INVALID_ARG',
  'UND_ERR_NOT_SUPPORTED',
  'UND_ERR_REQ_CONTENT_LENGTH_MISMATCH',
]);

/** One request and its reply. It is undici's handler too, in the form that undici calls with no wrapper. */
export class Exchange implements Dispatcher.DispatchHandler {
  readonly response: Promise<UpstreamResponse>;
  readonly #request: UpstreamRequest;
  readonly #wire: WireRequest;
  readonly #pool: Pool;
  readonly #bodyLimit: number;
  readonly #unsubscribe: () => void;
  #report: ((health: Health) => void) | undefined;
  #resolve!: (response: UpstreamResponse) => void;
  #reject!: (failure: Failure) => void;
  /** Undefined once the exchange has no more use for its socket. undici may go on calling, and is then ignored. */
  #line: Line | undefined;
  #wasSent = false;
  #wasAnswered = false;
  #hasFailed = false;
  #answer: WireResponse | undefined;
  readonly #download: Download;
  #resume: (() => void) | undefined;
  /** Settles once the memory that the reply has asked for so far is there. Undefined if it never had to wait. */
  #wait: Promise<void> | undefined;

  /** `cancellation` must not have struck yet. */
  constructor(
    request: UpstreamRequest,
    wire: WireRequest,
    pool: Pool,
    bodyLimit: number,
    cancellation: Cancellation,
    report?: (health: Health) => void,
  ) {
    this.#request = request;
    this.#wire = wire;
    this.#pool = pool;
    this.#bodyLimit = bodyLimit;
    this.#report = report;
    this.#download = new Download(request.memory, cancellation);
    this.response = new Promise((resolve, reject) => {
      this.#resolve = resolve;
      this.#reject = reject;
    });
    this.#unsubscribe = cancellation.subscribe((reason) => this.#cancel(reason));
    this.#dispatch(request.needsNewSocket ? pool.open() : pool.take());
  }

  /** Called just before the first byte is written. */
  onConnect(abort: (error: Error) => void): void {
    // undici queues a request again if it closes the socket for reasons of its own.
    if (this.#wasSent && !this.#request.isRead) abort(new Error('The socket was closed.'));
    // Connecting can take seconds, in which another instance may have taken the run.
    else if (this.#request.gate?.isOpen === false) {
      abort(new Failure('run_continues', "The run is no longer certain to be this instance's."));
      return;
    }
    this.#wasSent = true;
  }

  onResponseStarted(): void {
    this.#wasAnswered = true;
  }

  onHeaders(status: number, rawHeaders: Buffer[], resume: () => void): boolean {
    if (status < 200) return true;
    this.#answer = new WireResponse(status, rawHeaders, NO_BODY);
    this.#resume = resume;
    const declared = (this.#hasBody() && Number(this.#answer.first('content-length'))) || 0;
    if (status === 407 && this.#pool.way.forwarding) {
      this.#fail(proxyRefused(status), 'ill');
    } else if (declared > this.#bodyLimit) {
      this.#fail(tooLarge(this.#bodyLimit, status), this.#healthByStatus());
    } else {
      return this.#goOn(() => this.#download.begin(declared));
    }
    return true;
  }

  onData(chunk: Buffer): boolean {
    if (!this.#line) return true;
    if (this.#download.size + chunk.length <= this.#bodyLimit) return this.#goOn(() => this.#download.add(chunk));
    this.#fail(tooLarge(this.#bodyLimit, this.#status), this.#healthByStatus());
    return true;
  }

  onComplete(): void {
    const line = this.#line;
    if (!line) return;
    // undici takes a reset for the end of a reply that declares no length.
    if (line.socketError) {
      if (!this.#readAgainIfKeptWaiting()) this.#fail(connectionLost(line.socketError), 'ill');
    } else {
      this.#line = undefined;
      this.#pool.release(line);
      if (this.#wait) void this.#wait.then(() => this.#hasFailed || this.#deliver());
      else this.#deliver();
    }
  }

  onError(error: NetworkError): void {
    const line = this.#line;
    if (!line) return;
    const code = error.code ?? '';
    if (error instanceof Failure) {
      this.#fail(error.with({ harmless: !this.#wasSent }), error.code === 'run_continues' ? 'unknown' : 'ill');
    } else if (!this.#wasSent && REFUSED_REQUEST.has(code)) {
      const detail = `The request cannot be sent: ${error.message}.`;
      this.#fail(new Failure('unusable_value', detail, { harmless: true }), 'unknown');
    } else if (this.#status !== 0 && !this.#hasBody()) {
      // A 304 may declare the length of the body that it leaves out, which undici takes for a cut-off reply.
      this.#hangUp();
      this.#deliver();
    } else if (line.isReused && CLOSED_SOCKET.has(code) && this.#maySendAgain()) {
      // On a new socket, as the other idle ones are likely to be closed too.
      this.#dispatch(this.#pool.open());
      this.#pool.discard(line);
    } else if (!this.#readAgainIfKeptWaiting()) {
      const cause = line.socketError ?? error;
      const staleSocket = line.isReused && CLOSED_SOCKET.has(code) && !this.#wasAnswered;
      this.#fail(this.#wasSent ? connectionLost(cause).with({ staleSocket }) : unreachable(cause), 'ill');
    }
  }

  /** Zero until the head of the final response has come. */
  get #status(): number {
    return this.#answer?.status ?? 0;
  }

  #dispatch(line: Line): void {
    this.#line = line;
    line.client.dispatch(this.#wire as Dispatcher.DispatchOptions, this);
  }

  /** False, which has undici stop reading the socket, while the reply waits for memory. */
  #goOn(take: () => Promise<void> | undefined): boolean {
    const line = this.#line;
    try {
      const wait = take();
      if (!wait) return true;
      this.#wait = wait.then(
        () => void (this.#line === line && this.#resume?.()),
        (reason: Failure) => this.#fail(reason, 'unknown'),
      );
      return false;
    } catch (refusal) {
      this.#fail(refusal as Failure, 'unknown');
      return true;
    }
  }

  /** An upstream may give up on a client that has stopped reading, which is no fault of its own. */
  #readAgainIfKeptWaiting(): boolean {
    const wait = this.#wait;
    if (!wait || !this.#request.isRead) return false;
    this.#hangUp();
    this.#wait = undefined;
    this.#answer = undefined;
    void wait.then(() => this.#hasFailed || this.#dispatch(this.#pool.open()));
    return true;
  }

  #maySendAgain(): boolean {
    return !this.#wasSent || (this.#request.isRead && !this.#wasAnswered);
  }

  #hasBody(): boolean {
    return this.#wire.method !== 'HEAD' && this.#status !== 304 && this.#status !== 204;
  }

  #healthByStatus(): Health {
    return this.#status < 500 || this.#request.acceptStatus?.includes(this.#status) ? 'well' : 'ill';
  }

  #deliver(): void {
    this.#report?.(this.#healthByStatus());
    this.#report = undefined;
    const response = this.#answer as WireResponse;
    response.body = this.#download.finish();
    if (response.first('content-encoding') === undefined || response.body.length === 0) {
      this.#unsubscribe();
      this.#resolve(response);
    } else {
      decodeResponse(response, this.#bodyLimit, this.#download)
        .then(this.#resolve, this.#reject)
        .finally(this.#unsubscribe);
    }
  }

  #cancel(reason: Failure): void {
    const health = reason.code === 'timeout' && !reason.facts.callersDeadline && !this.#wait ? 'ill' : 'unknown';
    if (!this.#wasSent) this.#fail(cancelledUnsent(reason, 'a connection to the upstream'), health);
    // The reason may be another step's failure, whose harmlessness says nothing about this request.
    else this.#fail(reason.facts.harmless ? reason.with({ harmless: false }) : reason, health);
  }

  #fail(failure: Failure, health: Health): void {
    this.#hasFailed = true;
    this.#hangUp();
    this.#unsubscribe();
    this.#report?.(health);
    this.#report = undefined;
    this.#reject(failure);
  }

  #hangUp(): void {
    const line = this.#line;
    this.#line = undefined;
    if (line) this.#pool.discard(line);
  }
}
