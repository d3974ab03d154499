import {
  type Metadata,
  Server,
  ServerInterceptingCall,
  type ServerInterceptor,
  type ServerOptions,
} from '@grpc/grpc-js';
import type { HeaderFields } from '../engine/ports/upstream.ts';
import type { Log } from '../log.ts';
import { reportedFailure } from '../rest/failure-reply.ts';
import { codecOf } from './codecs.ts';
import type { Method } from './contract.ts';
import type { CallContext, Handler } from './methods.ts';
import { toStatus } from './status.ts';
import { type ServeCall, UnaryCall } from './unary-call.ts';

const READ_METADATA = ['bridge-key', 'authorization', 'traceparent', 'tracestate', 'prefer'];

export const sameBytes = (bytes: Buffer): Buffer => bytes;

/** Serves unary methods in both codecs, and knows when none is in progress. Streaming ones go on `server`. */
export class Dispatcher {
  readonly server: Server;
  readonly #log: Log;
  readonly #byPath = new Map<string, ServeCall>();
  #inProgress = 0;
  #onIdle: (() => void) | undefined;

  constructor(options: ServerOptions, log: Log) {
    const takeUnaryCalls: ServerInterceptor = ({ path }, call) => {
      const serve = this.#byPath.get(path);
      return serve ? new UnaryCall(call, serve) : new ServerInterceptingCall(call);
    };
    this.server = new Server({ ...options, interceptors: [takeUnaryCalls] });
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
