import type { Cancellation } from '../base/cancellation.ts';
import { afterReading } from '../base/event-loop-round.ts';
import type { UpstreamRequest, UpstreamResponse } from '../engine/ports/upstream.ts';
import { Failure } from '../failure/failure.ts';
import { type Health, healthAfterCancel, healthByStatus } from './breaker.ts';
import { decodeResponse } from './content-encoding.ts';
import { Download } from './download.ts';
import { cancelledCall, connectionLost, gateClosed, type NetworkError, proxyRefused, unreachable } from './failures.ts';
import type { Call, Line } from './http1/line.ts';
import type { WireRequest } from './http1/wire-request.ts';
import type { WireResponse } from './http1/wire-response.ts';
import type { Pool } from './pools.ts';

const CLOSED_SOCKET = new Set(['CLOSED', 'ECONNRESET', 'EPIPE']);

/** One request and its reply: when it may be sent again, and what its failure says about the upstream. */
export class Exchange implements Call {
  readonly response: Promise<UpstreamResponse>;
  readonly #request: UpstreamRequest;
  readonly #wire: WireRequest;
  readonly #pool: Pool;
  readonly #unsubscribe: () => void;
  #report: ((health: Health) => void) | undefined;
  #resolve!: (response: UpstreamResponse) => void;
  #reject!: (failure: Failure) => void;
  /** Undefined once the exchange has no more use for its socket. */
  #line: Line | undefined;
  #wasSent = false;
  #hasFailed = false;
  #wasReadAgain = false;
  #answer: WireResponse | undefined;
  readonly #download: Download;
  /** What has arrived while the download waits. Undefined if it is not waiting. */
  #backlog: Buffer[] | undefined;
  /** Settles once the download has taken all that has arrived. Undefined if it never had to wait. */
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
    this.#report = report;
    this.#download = new Download(request, bodyLimit, cancellation);
    this.response = new Promise((resolve, reject) => {
      this.#resolve = resolve;
      this.#reject = reject;
    });
    this.#unsubscribe = cancellation.subscribe((reason) => this.#cancel(reason));
    this.#sendOn(request.needsNewSocket ? pool.open() : pool.take());
  }

  onLeaving(): void {
    // Connecting can take seconds, in which another instance may have taken the run.
    if (this.#request.gate?.isOpen === false) this.#fail(gateClosed(this.#wasSent), 'unknown');
    else this.#wasSent = true;
  }

  onHead(head: WireResponse): void {
    this.#answer = head;
    if (head.status === 407 && this.#pool.way.urlPrefix) this.#fail(proxyRefused(head.status), 'ill');
    else this.#store(() => this.#download.begin(head, head.declaredSize));
  }

  get borrowsBody(): boolean {
    return this.#download.isOnDisk && !this.#backlog;
  }

  onBody(bytes: Buffer): void {
    if (this.#backlog) this.#backlog.push(bytes);
    else this.#store(() => this.#download.add(bytes));
  }

  onComplete(): void {
    this.#line = undefined;
    if (this.#wait) void this.#wait.then(() => this.#hasFailed || this.#deliver());
    else this.#deliver();
  }

  onError(error: NetworkError): void {
    const { isReused, wasAnswered } = this.#line as Line;
    const hadStrayBytes = !this.#wasSent && error.code === 'NOT_HTTP';
    const staleSocket = isReused && !wasAnswered && (hadStrayBytes || CLOSED_SOCKET.has(error.code ?? ''));
    if (error instanceof Failure) {
      this.#fail(error.with({ harmless: !this.#wasSent }), error.code === 'upstream_unreachable' ? 'ill' : 'unknown');
    } else if (staleSocket && (!this.#wasSent || this.#request.isRead)) {
      // On a new socket, as the other idle ones are likely to be closed too.
      this.#sendOn(this.#pool.open());
    } else if (!this.#readAgainIfKeptWaiting()) {
      this.#fail(this.#wasSent ? connectionLost(error).with({ staleSocket }) : unreachable(error), 'ill');
    }
  }

  /** Zero until the head of the final response has come. */
  get #status(): number {
    return this.#answer?.status ?? 0;
  }

  #sendOn(line: Line): void {
    this.#line = line;
    line.send(this.#wire, this);
  }

  /** If the download must wait, so does the socket. */
  #store(take: () => Promise<void> | undefined): void {
    try {
      const wait = take();
      if (wait) this.#wait = this.#catchUpAfter(wait);
    } catch (refusal) {
      this.#refuse(refusal as Failure);
    }
  }

  async #catchUpAfter(wait: Promise<void>): Promise<void> {
    const backlog: Buffer[] = [];
    this.#backlog = backlog;
    this.#line?.pause();
    try {
      await wait;
      for (const bytes of backlog) if (!this.#hasFailed) await this.#download.add(bytes);
      this.#backlog = undefined;
      this.#line?.resume();
    } catch (refusal) {
      this.#refuse(refusal as Failure);
    }
  }

  /** An upstream may give up on a client that has stopped reading, which is no fault of its own. */
  #readAgainIfKeptWaiting(): boolean {
    const wait = this.#wait;
    if (!wait || !this.#download.wasKeptWaiting || !this.#request.isRead) return false;
    // A body that has left memory gave back what it had waited for, so it could wait and be cut off without end.
    if (this.#wasReadAgain && !this.#download.isInMemory) return false;
    this.#wasReadAgain = true;
    this.#line = this.#wait = this.#answer = undefined;
    void wait.then(() => this.#hasFailed || this.#sendOn(this.#pool.open()));
    return true;
  }

  #healthByStatus(): Health {
    return healthByStatus(this.#status, this.#request.acceptStatus);
  }

  #deliver(): void {
    this.#report?.(this.#healthByStatus());
    this.#report = undefined;
    const response = this.#answer as WireResponse;
    const body = this.#download.finish();
    if (body instanceof Promise) {
      body.then(
        (file) => this.#decode(Object.assign(response, { file })),
        (refusal) => this.#refuse(refusal),
      );
    } else {
      response.body = body;
      this.#decode(response);
    }
  }

  #decode(response: WireResponse & UpstreamResponse): void {
    if (response.first('content-encoding') === undefined || (response.body.length === 0 && !response.file)) {
      this.#unsubscribe();
      afterReading(() => this.#resolve(response));
    } else {
      decodeResponse(response, this.#download).then(this.#resolve, this.#reject).finally(this.#unsubscribe);
    }
  }

  #cancel(reason: Failure): void {
    this.#fail(cancelledCall(reason, this.#wasSent), healthAfterCancel(reason, this.#download.wasKeptWaiting));
  }

  /** The download cannot take the reply. */
  #refuse(refusal: Failure): void {
    if (refusal.code !== 'upstream_too_large') this.#fail(refusal, 'unknown');
    else this.#fail(refusal, this.#healthByStatus());
  }

  #fail(failure: Failure, health: Health): void {
    this.#hasFailed = true;
    this.#download.discard();
    this.#line?.close();
    this.#line = undefined;
    this.#unsubscribe();
    this.#report?.(health);
    this.#report = undefined;
    this.#reject(failure);
  }
}
