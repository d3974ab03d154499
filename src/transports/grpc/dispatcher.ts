import { type Metadata, Server, ServerInterceptingCall, type ServerInterceptor } from '@grpc/grpc-js';
import type { Log } from '../../base/log.ts';
import { ALLOWANCE, type MemoryBudget } from '../../base/memory-budget.ts';
import { StreamedBytes } from '../../data/files/bytes.ts';
import { parsingCost } from '../../data/memory-cost.ts';
import type { Limits } from '../../engine/limits.ts';
import type { HeaderFields } from '../../engine/ports/upstream.ts';
import { Failure } from '../../failure/failure.ts';
import { reportedFailure } from '../../service/reported-failure.ts';
import { bodyTooLarge } from '../rest/request-body.ts';
import { codecOf, jsonCodec } from './codecs.ts';
import type { Method } from './contract.ts';
import { takeDeadline } from './deadline.ts';
import { FORWARD_HEAD } from './forward-head.ts';
import type { CallContext, Handler } from './methods.ts';
import { NotOneMessage } from './request-message.ts';
import { toStatus } from './status.ts';
import { framesOf, type StreamedResponse } from './streamed-frames.ts';
import { NOT_ONE_MESSAGE, type ServeCall, UnaryCall } from './unary-call.ts';
import { UnfinishedMessages } from './unfinished-messages.ts';

const READ_METADATA = ['bridge-key', 'authorization', 'traceparent', 'tracestate', 'prefer', 'idempotency-key'];
const ROOM_FOR_HEADERS = 128 * 1024;

export const sameBytes = (bytes: Buffer): Buffer => bytes;

/** Serves unary methods in both codecs, and knows when none is in progress. Streaming ones go on `server`. */
export class Dispatcher {
  readonly server: Server;
  readonly #log: Log;
  readonly #limits: Limits;
  readonly #byPath = new Map<string, ServeCall>();
  #inProgress = 0;
  #onIdle: (() => void) | undefined;

  constructor(limits: Limits, memory: MemoryBudget, log: Log) {
    const unfinished = new UnfinishedMessages();
    const takeUnaryCalls: ServerInterceptor = ({ path }, call) => {
      const deadline = takeDeadline(call);
      const serve = this.#byPath.get(path);
      return serve ? new UnaryCall(call, serve, deadline, memory, unfinished) : new ServerInterceptingCall(call);
    };
    this.server = new Server({
      'grpc.enable_channelz': 0,
      // This is for reflection and health watches alone, which need no key.
      'grpc.max_receive_message_length': ALLOWANCE,
      interceptors: [takeUnaryCalls],
    });
    this.#log = log;
    this.#limits = limits;
  }

  add<Request>({ path, requestType, responseType }: Method, handler: Handler<Request>): void {
    this.#byPath.set(path, async (call, request, metadata) => {
      this.#inProgress++;
      let codec = codecOf(request ?? call.opening);
      const read = async (): Promise<Request> => {
        const message = await call.read(largestMessage(this.#limits), bodyTooLarge(this.#limits.requestBody));
        if (!message) throw new Failure('cancelled', 'The call has ended.');
        codec = codecOf(message);
        if (codec === jsonCodec) call.memory.take(parsingCost(message, 'json').peak);
        return codec.decode(requestType, message);
      };
      try {
        const response = await handler(request ? codec.decode(requestType, request) : read, contextOf(call, metadata));
        const { body } = response as { body?: unknown };
        if (body instanceof StreamedBytes)
          call.answerInPieces(framesOf(codec, responseType, response as StreamedResponse), codec.contentType, body);
        else call.answer(codec.frame(responseType, response), codec.contentType);
      } catch (error) {
        const refusal = error instanceof NotOneMessage ? undefined : toStatus(reportedFailure(error, this.#log));
        refusal?.metadata.set('content-type', codec.contentType);
        call.fail(refusal ?? NOT_ONE_MESSAGE);
      }
      if (--this.#inProgress === 0) this.#onIdle?.();
    });
    // This makes the path known. The interceptor takes its calls, so it needs no handler.
    this.server.register(path, () => {}, sameBytes, sameBytes, 'unary');
  }

  idle(): Promise<void> {
    return new Promise((resolve) => {
      this.#onIdle = resolve;
      if (this.#inProgress === 0) resolve();
    });
  }
}

/** Leaves room for base64 and for escapes in JSON. The limits themselves are checked on the fields. */
function largestMessage({ requestBody, definitionSize }: Limits): number {
  return Math.ceil((requestBody * 4) / 3) + definitionSize * 2 + ROOM_FOR_HEADERS;
}

function contextOf(call: UnaryCall, metadata: Metadata): CallContext {
  const headers: HeaderFields = {};
  for (const name of READ_METADATA) {
    const values = metadata.get(name);
    if (values.length > 0) headers[name] = values.join(', ');
  }
  return {
    headers,
    address: call.getConnectionInfo().remoteAddress ?? '',
    call,
    head: metadata.get(FORWARD_HEAD)[0] as Buffer | undefined,
    onHangUp: (listener) => call.onHangUp(listener),
  };
}
