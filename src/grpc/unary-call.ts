import type { ServerHttp2Stream } from 'node:http2';
import {
  Metadata,
  ServerInterceptingCall,
  type ServerInterceptingCallInterface,
  type StatusObject,
  status,
} from '@grpc/grpc-js';

export type ServeCall = (call: UnaryCall, request: Buffer, metadata: Metadata) => void;

/** What grpc-js's call has but does not offer. Tests fail if either moves. */
interface CallInternals {
  stream: ServerHttp2Stream;
  deadlineTimer: NodeJS.Timeout;
}

const LONG_AGO_MS = 60_000;
// Node copies these, and adding `endStream` to its copy would make a new hidden class on every call.
const WITH_TRAILERS = { waitForTrailers: true, endStream: false, sendDate: false };
const OK_TRAILERS = { 'grpc-status': '0' };

/**
 * A call with one request and one response, taken over from grpc-js as its interceptor. grpc-js still reads the call,
 * keeps its deadline and sends errors. Its own way to a handler and back is about a tenth of a short run's time.
 */
export class UnaryCall extends ServerInterceptingCall {
  readonly #call: ServerInterceptingCallInterface;
  readonly #stream: ServerHttp2Stream;
  readonly #serve: ServeCall;
  readonly #deadline: number;
  #metadata!: Metadata;
  #request: Buffer | undefined;
  #hangUpListeners: (() => void)[] = [];

  constructor(call: ServerInterceptingCallInterface, serve: ServeCall) {
    super(call);
    this.#call = call;
    this.#serve = serve;
    const { stream, deadlineTimer } = call as unknown as CallInternals;
    this.#stream = stream;
    // grpc-js keeps a timeout in 32 bits, so one of 25 days or more can come out as long past.
    const deadline = Number(call.getDeadline());
    const hasOverflowed = deadline < Date.now() - LONG_AGO_MS;
    if (hasOverflowed) clearTimeout(deadlineTimer);
    this.#deadline = hasOverflowed ? Number.POSITIVE_INFINITY : deadline;
  }

  /** Milliseconds left until the caller's deadline. */
  get timeout(): number | undefined {
    return Number.isFinite(this.#deadline) ? Math.max(1, this.#deadline - Date.now()) : undefined;
  }

  /** Listens to the call itself, in place of grpc-js's listener. */
  override start(): void {
    this.#call.start(this);
  }

  onReceiveMetadata(metadata: Metadata): void {
    this.#metadata = metadata;
    this.startRead();
  }

  onReceiveMessage(message: Buffer): void {
    if (this.#request) {
      this.#refuseCount();
    } else {
      this.#request = message;
      this.startRead();
    }
  }

  onReceiveHalfClose(): void {
    if (this.#isOver) return;
    if (this.#request) this.#serve(this, this.#request, this.#metadata);
    else this.#refuseCount();
  }

  /** grpc-js reports every call's end in this way, even one that was answered. */
  onCancel(): void {
    for (const listener of this.#hangUpListeners) listener();
    // Node's table of a connection's streams keeps closed ones until a full collection, with all that listens to them.
    if (this.#stream.destroyed) this.#stream.removeAllListeners('data').removeAllListeners('end');
  }

  /** `listener` is called if the call is cancelled or late before it is answered; at once if that has happened. */
  onHangUp(listener: () => void): void {
    if (this.#isOver) listener();
    else this.#hangUpListeners.push(listener);
  }

  /** `frame` is the response with its length prefix. */
  answer(frame: Buffer, contentType: string): void {
    if (this.#isOver) return;
    this.#hangUpListeners = [];
    // If the deadline passed while the response was being sent, grpc-js would begin a second one.
    this.#call.sendStatus = sayNothing;
    this.#stream.respond({ ':status': 200, 'content-type': contentType }, WITH_TRAILERS);
    this.#stream.on('wantTrailers', sendOk).end(frame);
  }

  fail(error: StatusObject): void {
    if (this.#isOver) return;
    this.#hangUpListeners = [];
    this.#call.sendStatus(error);
  }

  get #isOver(): boolean {
    const stream = this.#stream;
    return stream.headersSent || stream.closed || stream.destroyed;
  }

  #refuseCount(): void {
    this.fail({
      code: status.UNIMPLEMENTED,
      details: 'This method takes exactly one message.',
      metadata: new Metadata(),
    });
  }
}

function sendOk(this: ServerHttp2Stream): void {
  this.sendTrailers(OK_TRAILERS);
}

function sayNothing(): void {}
