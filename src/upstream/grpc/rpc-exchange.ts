import { type ClientHttp2Stream, constants, type IncomingHttpHeaders, type OutgoingHttpHeaders } from 'node:http2';
import type { Cancellation } from '../../base/cancellation.ts';
import { systemClock } from '../../base/clock.ts';
import type { Rpc, UpstreamRequest, UpstreamResponse } from '../../engine/ports/upstream.ts';
import { Failure } from '../../failure/failure.ts';
import { type Health, healthAfterCancel, healthByStatus } from '../breaker.ts';
import { Download } from '../download.ts';
import { cancelledCall, connectionLost, gateClosed, type NetworkError, unreachable } from '../failures.ts';
import { WireError } from '../wire-error.ts';
import { FRAME_HEAD, statusOf, toResponse } from './answer.ts';
import type { Channel } from './channel.ts';
import type { Channels } from './channels.ts';
import { timeoutHeader } from './metadata.ts';

export interface RpcParts {
  request: UpstreamRequest;
  rpc: Rpc;
  headers: OutgoingHttpHeaders;
  channels: Channels;
  bodyLimit: number;
  /** It must not have struck yet. */
  cancellation: Cancellation;
  report: ((health: Health) => void) | undefined;
}

/** How often a call is offered to a server that keeps turning it away unread. */
const MOST_REFUSALS = 3;

/** One unary gRPC call and its answer. */
export class RpcExchange {
  readonly response: Promise<UpstreamResponse>;
  readonly #parts: RpcParts;
  readonly #download: Download;
  readonly #unsubscribe: () => void;
  #resolve!: (response: UpstreamResponse) => void;
  #reject!: (failure: unknown) => void;
  #inFlight: { stream: ClientHttp2Stream; channel: Channel } | undefined;
  #wasSent = false;
  #refusals = 0;
  #isOver = false;

  constructor(parts: RpcParts) {
    this.#parts = parts;
    const { memory, large } = parts.request;
    // A message is never a file.
    this.#download = new Download(
      { memory, large: large === 'dropped' ? large : undefined },
      parts.bodyLimit,
      parts.cancellation,
    );
    this.#download.begin({ status: 200 }, 0);
    this.response = new Promise((resolve, reject) => {
      this.#resolve = resolve;
      this.#reject = reject;
    });
    this.#unsubscribe = parts.cancellation.subscribe((reason) => this.#cancel(reason));
    this.#begin();
  }

  #begin(): void {
    if (this.#isOver) return;
    const { channels, request } = this.#parts;
    const channel = channels.to(request.origin);
    if (channel.isReady) this.#send(channel);
    else
      channel.ready.then(
        // Calls that waited with this one may have filled the channel.
        () => (channel.isOpen ? this.#begin() : this.#refused()),
        (failure) => this.#fail(failure, 'ill'),
      );
  }

  #send(channel: Channel): void {
    const { request, rpc, headers, cancellation } = this.#parts;
    let stream: ClientHttp2Stream;
    try {
      // Connecting can take seconds, in which another instance may have taken the run.
      if (request.gate?.isOpen === false) throw gateClosed(false);
      if (cancellation.deadline < Infinity)
        headers['grpc-timeout'] = timeoutHeader(cancellation.deadline - systemClock.now());
      stream = channel.request(headers);
    } catch (error) {
      const { code } = error as NetworkError;
      const failure =
        error instanceof Failure ? error : new Failure('unusable_value', `The call cannot be sent (${code}).`);
      this.#fail(failure.with({ harmless: true }), 'unknown');
      return;
    }
    this.#wasSent = true;
    this.#inFlight = { stream, channel };
    const { isReused } = channel;
    const metadata: IncomingHttpHeaders = {};
    let cause: NetworkError | undefined;
    stream
      .on('response', (head) => Object.assign(metadata, head))
      .on('trailers', (trailers) => Object.assign(metadata, trailers))
      .on('data', (chunk: Buffer) => this.#take(chunk, stream))
      .on('error', (error: NetworkError) => {
        if (!error.code?.startsWith('ERR_HTTP2')) cause = error;
      })
      // A server may answer before it has read the whole request, and then never read the rest.
      .on(
        'end',
        () => stream.writableFinished || statusOf(metadata) === undefined || stream.close(constants.NGHTTP2_CANCEL),
      )
      .on('close', () => {
        this.#inFlight = undefined;
        if (this.#isOver) return;
        const isAnswered = metadata[':status'] !== undefined;
        channel.isReused ||= isAnswered;
        if (statusOf(metadata) !== undefined) this.#deliver(metadata);
        else if (!isAnswered && stream.rstCode === constants.NGHTTP2_REFUSED_STREAM) this.#refused();
        else this.#lost(cause ?? new WireError('CUT_OFF'), isReused && !isAnswered && !channel.isOpen);
      })
      .end(framed(rpc.message));
  }

  #take(chunk: Buffer, stream: ClientHttp2Stream): void {
    if (this.#isOver) return;
    try {
      const wait = this.#download.add(chunk);
      if (!wait) return;
      stream.pause();
      wait.then(
        () => stream.resume(),
        (reason) => this.#fail(reason, 'unknown'),
      );
    } catch (refusal) {
      this.#fail(refusal as Failure, 'unknown');
    }
  }

  /** HTTP/2 promises that the server has not acted on the call, as when it is shutting down. */
  #refused(): void {
    this.#wasSent = false;
    if (++this.#refusals < MOST_REFUSALS) this.#begin();
    else this.#fail(unreachable(new WireError('REFUSED_STREAM')), 'ill');
  }

  #lost(cause: NetworkError, staleSocket: boolean): void {
    if (staleSocket && this.#parts.request.isRead) this.#refused();
    else this.#fail(connectionLost(cause).with({ staleSocket }), 'ill');
  }

  #deliver(metadata: IncomingHttpHeaders): void {
    const { request, rpc, bodyLimit, report } = this.#parts;
    const status = statusOf(metadata) as number;
    this.#isOver = true;
    this.#unsubscribe();
    report?.(healthByStatus(status, request.acceptStatus));
    const frame = this.#download.isUnwanted ? undefined : (this.#download.finish() as Buffer);
    toResponse({ metadata, frame }, rpc.method, bodyLimit, request.memory).then(this.#resolve, this.#reject);
  }

  #cancel(reason: Failure): void {
    this.#fail(cancelledCall(reason, this.#wasSent), healthAfterCancel(reason, this.#download.wasKeptWaiting));
  }

  #fail(failure: Failure, health: Health): void {
    if (this.#isOver) return;
    this.#isOver = true;
    this.#download.discard();
    this.#inFlight?.stream.close(constants.NGHTTP2_CANCEL);
    this.#inFlight?.stream.destroy();
    this.#inFlight?.channel.noteCancelled(health === 'ill');
    this.#unsubscribe();
    this.#parts.report?.(health);
    this.#reject(failure);
  }
}

function framed(message: Uint8Array): Buffer {
  const frame = Buffer.allocUnsafe(FRAME_HEAD + message.length);
  frame.writeUInt8(0);
  frame.writeUInt32BE(message.length, 1);
  frame.set(message, FRAME_HEAD);
  return frame;
}
