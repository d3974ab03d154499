import type { ServerHttp2Stream } from 'node:http2';
import { type Metadata, ServerInterceptingCall, type ServerInterceptingCallInterface, status } from '@grpc/grpc-js';

type Status = Parameters<ServerInterceptingCallInterface['sendStatus']>[0];

export type ServeCall = (call: UnaryCall, request: Buffer, metadata: Metadata) => void;

// Node copies these, and adding `endStream` to its copy would make a new hidden class on every call.
const WITH_TRAILERS = { waitForTrailers: true, endStream: false, sendDate: false };
const OK_TRAILERS = { 'grpc-status': '0' };
const NOT_ONE_MESSAGE = { code: status.UNIMPLEMENTED, details: 'This method takes exactly one message.' };
const ALREADY_LATE = { code: status.DEADLINE_EXCEEDED, details: 'The deadline passed before the call could begin.' };

/**
 * A call with one request and one response, taken over from grpc-js as its interceptor. grpc-js still reads the call,
 * keeps its deadline and sends errors. Its own way to a handler and back is about a tenth of a short run's time.
 */
export class UnaryCall extends ServerInterceptingCall {
  readonly #call: ServerInterceptingCallInterface;
  readonly #stream: ServerHttp2Stream;
  readonly #sendStatus: (status: Status) => void;
  readonly #serve: ServeCall;
  readonly #deadline: number;
  #metadata!: Metadata;
  #request: Buffer | undefined;
  #hangUpListeners: (() => void)[] = [];

  /** `tooLarge` is the error for a message that is too large to be read. */
  constructor(call: ServerInterceptingCallInterface, serve: ServeCall, deadline: number, tooLarge: Status) {
    super(call);
    this.#call = call;
    this.#serve = serve;
    this.#deadline = deadline;
    // This field is private to grpc-js, and so is the use of `sendStatus` below, so package.json pins its version.
    this.#stream = (call as unknown as { stream: ServerHttp2Stream }).stream;
    this.#sendStatus = call.sendStatus;
    // grpc-js also ends calls by itself. At the deadline, it would do so to one whose answer is still being sent.
    call.sendStatus = (own) => this.#end(own.code === status.RESOURCE_EXHAUSTED ? tooLarge : own);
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
      this.fail(NOT_ONE_MESSAGE);
    } else {
      this.#request = message;
      this.startRead();
    }
  }

  onReceiveHalfClose(): void {
    if (this.#isOver) return;
    if (!this.#request) this.fail(NOT_ONE_MESSAGE);
    else if (Date.now() >= this.#deadline) this.fail(ALREADY_LATE);
    else this.#serve(this, this.#request, this.#metadata);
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
    this.#stream.respond({ ':status': 200, 'content-type': contentType }, WITH_TRAILERS);
    this.#stream.on('wantTrailers', sendOk).end(frame);
  }

  fail(error: Status): void {
    if (this.#isOver) return;
    this.#hangUpListeners = [];
    this.#end(error);
  }

  get #isOver(): boolean {
    const stream = this.#stream;
    return stream.headersSent || stream.closed || stream.destroyed;
  }

  #end(error: Status): void {
    if (!this.#isOver) this.#sendStatus.call(this.#call, error);
  }
}

function sendOk(this: ServerHttp2Stream): void {
  this.sendTrailers(OK_TRAILERS);
}
