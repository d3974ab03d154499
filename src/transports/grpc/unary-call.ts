import type { ServerHttp2Stream } from 'node:http2';
import { Metadata, ServerInterceptingCall, type ServerInterceptingCallInterface, status } from '@grpc/grpc-js';
import { CallMemory } from '../../base/call-memory.ts';
import { afterReading } from '../../base/event-loop-round.ts';
import { ALLOWANCE, type MemoryBudget } from '../../base/memory-budget.ts';
import { holding, type StreamedBytes } from '../../data/files/bytes.ts';
import type { Failure } from '../../failure/failure.ts';
import { writeAllPaced, writePaced } from '../rest/paced-transfer.ts';
import { FORWARD_HEAD, GO_AHEAD } from './forward-head.ts';
import { RequestMessage } from './request-message.ts';
import { toStatus } from './status.ts';
import type { UnfinishedMessages } from './unfinished-messages.ts';

type Status = Parameters<ServerInterceptingCallInterface['sendStatus']>[0];

/** Without a `request`, the message is still to be read. */
export type ServeCall = (call: UnaryCall, request: Buffer | undefined, metadata: Metadata) => void;

// Node copies these, and adding `endStream` to its copy would make a new hidden class on every call.
const WITH_TRAILERS = { waitForTrailers: true, endStream: false, sendDate: false };
const OK_TRAILERS = { 'grpc-status': '0' };
export const NOT_ONE_MESSAGE = { code: status.UNIMPLEMENTED, details: 'This method takes exactly one message.' };
const ALREADY_LATE = { code: status.DEADLINE_EXCEEDED, details: 'The deadline passed before the call could begin.' };

/**
 * A call with one request and one response, taken over from grpc-js as its interceptor. grpc-js still
 * keeps its deadline and sends errors. Its own way to a handler and back is about a tenth of a short run's time.
 */
export class UnaryCall extends ServerInterceptingCall {
  readonly memory: CallMemory;
  readonly #message: RequestMessage;
  readonly #unfinished: UnfinishedMessages;
  readonly #call: ServerInterceptingCallInterface;
  readonly #stream: ServerHttp2Stream;
  readonly #sendStatus: (status: Status) => void;
  readonly #serve: ServeCall;
  readonly #deadline: number;
  #awaitsGoAhead = false;
  #isAnswered = false;
  #hangUpListeners: (() => void)[] = [];

  constructor(
    call: ServerInterceptingCallInterface,
    serve: ServeCall,
    deadline: number,
    budget: MemoryBudget,
    unfinished: UnfinishedMessages,
  ) {
    super(call);
    this.#call = call;
    this.#serve = serve;
    this.#unfinished = unfinished;
    this.#deadline = deadline;
    // This field is private to grpc-js, and so is the use of `sendStatus` below, so package.json pins its version.
    this.#stream = (call as unknown as { stream: ServerHttp2Stream }).stream;
    this.#message = new RequestMessage(this.#stream);
    this.memory = new CallMemory(budget);
    this.#sendStatus = call.sendStatus;
    // grpc-js also ends calls by itself. At the deadline, it would do so to one whose answer is still being sent.
    call.sendStatus = (own) => this.#end(own);
  }

  /** Milliseconds left until the caller's deadline. */
  get timeout(): number | undefined {
    return Number.isFinite(this.#deadline) ? Math.max(1, this.#deadline - Date.now()) : undefined;
  }

  /** As much of the message as has been read. */
  get opening(): Buffer {
    return this.#message.opening;
  }

  /** Listens to the call itself, in place of grpc-js's listener. */
  override start(): void {
    this.#call.start(this);
  }

  onReceiveMetadata(metadata: Metadata): void {
    const serve = (request?: Buffer): void =>
      afterReading(() => {
        if (Date.now() >= this.#deadline) this.fail(ALREADY_LATE);
        else if (!this.#isOver) this.#serve(this, request, metadata);
      });
    this.#awaitsGoAhead = metadata.get(FORWARD_HEAD).length > 0;
    if (this.#awaitsGoAhead) serve();
    else
      this.#message.open(this.#unfinished, {
        onOpened: serve,
        onMisframed: () => this.fail(NOT_ONE_MESSAGE),
        onDropped: () => this.fail(toStatus(this.memory.budget.shortage())),
      });
  }

  /** grpc-js is never asked to read, so it calls neither of these. */
  onReceiveMessage(): void {}
  onReceiveHalfClose(): void {}

  /** grpc-js reports every call's end in this way, even one that was answered. */
  onCancel(): void {
    this.#message.close();
    this.memory.close();
    for (const listener of this.#hangUpListeners) listener();
    // Node's table of a connection's streams keeps closed ones until a full collection, with all that listens to them.
    if (this.#stream.destroyed) this.#stream.removeAllListeners('data').removeAllListeners('end');
  }

  /** For a message that did not come with the call. Undefined if the call has ended meanwhile. */
  async read(limit: number, tooLarge: Failure): Promise<Buffer | undefined> {
    if (this.#awaitsGoAhead)
      this.#call.sendMetadata(Metadata.fromHttp2Headers({ [GO_AHEAD]: this.memory.isStranger ? 'stranger' : 'known' }));
    const message = await this.#message.read(this.memory, limit, tooLarge);
    if (Date.now() >= this.#deadline) this.fail(ALREADY_LATE);
    return this.#isOver ? undefined : message;
  }

  /** `listener` is called if the call is cancelled or late before it is answered; at once if that has happened. */
  onHangUp(listener: () => void): void {
    if (this.#isOver) listener();
    else this.#hangUpListeners.push(listener);
  }

  /** `frame` is the response with its length prefix. */
  answer(frame: Buffer, contentType: string): void {
    if (this.#isOver) return;
    const stream = this.#beginAnswer(contentType);
    if (frame.length <= ALLOWANCE) {
      this.memory.close();
      stream.end(frame);
    } else {
      this.memory.holdReply(frame.length);
      // Closing alone would wait for the data that the client does not take.
      writePaced(
        stream,
        frame,
        () => stream.end(),
        () => stream.destroy(new Error('The client stopped reading.')),
      );
    }
  }

  /** `frames` are read from `file` as the client takes them. */
  answerInPieces(frames: AsyncIterable<Uint8Array>, contentType: string, file: StreamedBytes): void {
    if (this.#isOver) return;
    const stream = this.#beginAnswer(contentType);
    this.memory.close();
    void holding(file, () => writeAllPaced(stream, frames)).then((isSent) =>
      isSent ? stream.end() : stream.destroy(new Error('The client stopped reading.')),
    );
  }

  fail(error: Status): void {
    if (this.#isOver) return;
    this.#hangUpListeners = [];
    this.#end(error);
  }

  get #isOver(): boolean {
    const stream = this.#stream;
    return this.#isAnswered || stream.closed || stream.destroyed;
  }

  #beginAnswer(contentType: string): ServerHttp2Stream {
    this.#hangUpListeners = [];
    this.#isAnswered = true;
    const stream = this.#stream;
    if (!stream.headersSent) stream.respond({ ':status': 200, 'content-type': contentType }, WITH_TRAILERS);
    return stream.on('wantTrailers', sendOk).resume();
  }

  #end(error: Status): void {
    if (this.#isOver) return;
    this.#isAnswered = true;
    this.memory.close();
    this.#sendStatus.call(this.#call, error);
  }
}

function sendOk(this: ServerHttp2Stream): void {
  this.sendTrailers(OK_TRAILERS);
}
