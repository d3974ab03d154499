import { type Metadata, Server, ServerInterceptingCall, type ServerInterceptor } from '@grpc/grpc-js';
import type { Log } from '../../base/log.ts';
import type { Limits } from '../../engine/limits.ts';
import type { HeaderFields } from '../../engine/ports/upstream.ts';
import { reportedFailure } from '../rest/failure-reply.ts';
import { bodyTooLarge } from '../rest/request-body.ts';
import { codecOf } from './codecs.ts';
import type { Method } from './contract.ts';
import { takeDeadline } from './deadline.ts';
import type { CallContext, Handler } from './methods.ts';
import { toStatus } from './status.ts';
import { type ServeCall, UnaryCall } from './unary-call.ts';

const READ_METADATA = ['bridge-key', 'authorization', 'traceparent', 'tracestate', 'prefer', 'idempotency-key'];
const ROOM_FOR_HEADERS = 128 * 1024;

export const sameBytes = (bytes: Buffer): Buffer => bytes;

/** Serves unary methods in both codecs, and knows when none is in progress. Streaming ones go on `server`. */
export class Dispatcher {
  readonly server: Server;
  readonly #log: Log;
  readonly #byPath = new Map<string, ServeCall>();
  #inProgress = 0;
  #onIdle: (() => void) | undefined;

  constructor(limits: Limits, log: Log) {
    const tooLarge = toStatus(bodyTooLarge(limits.requestBody));
    const takeUnaryCalls: ServerInterceptor = ({ path }, call) => {
      const deadline = takeDeadline(call);
      const serve = this.#byPath.get(path);
      return serve ? new UnaryCall(call, serve, deadline, tooLarge) : new ServerInterceptingCall(call);
    };
    this.server = new Server({
      'grpc.enable_channelz': 0,
      'grpc.max_receive_message_length': largestMessage(limits),
      interceptors: [takeUnaryCalls],
    });
    this.#log = log;
  }

  add<Request>({ path, requestType, responseType }: Method, handler: Handler<Request>): void {
    this.#byPath.set(path, async (call, request, metadata) => {
      this.#inProgress++;
      const codec = codecOf(request);
      try {
        const response = await handler(codec.decode(requestType, request), contextOf(call, metadata));
        call.answer(codec.frame(responseType, response), codec.contentType);
      } catch (error) {
        const refusal = toStatus(reportedFailure(error, this.#log));
        refusal.metadata.set('content-type', codec.contentType);
        call.fail(refusal);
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
    timeout: call.timeout,
    onHangUp: (listener) => call.onHangUp(listener),
  };
}
