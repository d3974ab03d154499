import { type ChannelCredentials, credentials } from '@grpc/grpc-js';
import type { Log } from '../../base/log.ts';
import { MemoryBudget } from '../../base/memory-budget.ts';
import { TempSpace } from '../../base/temp-file.ts';
import { limitsSchema } from '../../engine/limits.ts';
import { jsonReply, problemReply, type Reply } from '../../engine/message/messages.ts';
import { Failure } from '../../failure/failure.ts';
import { shareRefusal } from '../rest/cors.ts';
import { failureReply } from '../rest/failure-reply.ts';
import { type HttpApi, type HttpCall, splitUrl } from '../rest/http-call.ts';
import { BridgeConnection, NotSent } from './bridge-connection.ts';
import type { GoAhead } from './forward-head.ts';
import { toPairs } from './pairs.ts';

export interface RemoteOptions {
  /** `host:port` of the bridge's gRPC port. */
  address: string;
  /** PEM text. With no `ca`, the system's authorities are trusted. */
  tls?: { ca?: string | undefined; cert?: string | undefined; key?: string | undefined } | undefined;
  log: Log;
}

/** The bridge may come back with other limits. */
const LIMITS_FRESH_MS = 1000;
/** For what a working bridge answers at once. */
const PROMPTLY = { timeout: 5000 };

/** The REST API of a bridge that is reached over gRPC. Calls are carried whole, so it has all that the bridge has. */
export class RemoteApi implements HttpApi {
  readonly memory = new MemoryBudget();
  readonly #temp = new TempSpace({ fileSize: Infinity, tempSpace: limitsSchema.parse({}).tempSpace });
  readonly #connect: () => BridgeConnection;
  readonly #log: Log;
  #connection: BridgeConnection;
  #limit: { bytes: Promise<number>; askedAt: number } | undefined;
  #isAway = false;

  constructor({ address, tls, log }: RemoteOptions) {
    const security = channelCredentials(tls);
    this.#connect = () => new BridgeConnection(address, security);
    this.#connection = this.#connect();
    this.#log = log;
  }

  bodyLimit(): Promise<number> {
    if (!this.#limit || !this.#connection.isReady || performance.now() - this.#limit.askedAt > LIMITS_FRESH_MS) {
      const bytes = this.#send((bridge) => bridge.send<{ requestBody: number }>('GetLimits', {}, PROMPTLY)).then(
        ({ requestBody }) => requestBody,
        (error) => {
          throw this.#away(error);
        },
      );
      this.#limit = { bytes, askedAt: performance.now() };
    }
    return this.#limit.bytes;
  }

  async handle(call: HttpCall): Promise<Reply> {
    const { path } = splitUrl(call.url);
    // This process is alive even while the bridge is not; /readyz tells of both.
    if (path === '/healthz') return jsonReply({ status: 'ok' });
    const isProbe = path === '/readyz';
    if (this.memory.isClogged) return failureReply(this.memory.shortage(), this.#log);
    const { readBody, memory, onHangUp } = call;
    const request = { ...call, headers: toPairs(call.headers), takesPieces: true };
    const rest =
      readBody &&
      (async (goAhead: GoAhead): Promise<object> => {
        memory.identify(goAhead === 'stranger');
        const body = await readBody();
        // Encoding the message copies it.
        memory.add(body.length);
        return { body };
      });
    try {
      return await this.#send((bridge) => bridge.forward(request, isProbe ? PROMPTLY : { onHangUp, rest }, this.#temp));
    } catch (error) {
      if (error instanceof Failure && error.code === 'no_temp_space')
        return cutOff(`The call was carried out, but the adapter has no room for its reply. ${error.message}`);
      if (!(error instanceof Failure))
        return isProbe || error instanceof NotSent ? failureReply(this.#away(error as Error), this.#log) : cutOff();
      const refusal = failureReply(error, this.#log);
      await shareRefusal(this, call, refusal);
      return refusal;
    }
  }

  close(): void {
    this.#connection.close();
  }

  async #send<T>(send: (bridge: BridgeConnection) => Promise<T>): Promise<T> {
    if (this.#connection.isFull) {
      this.#connection.closeWhenIdle();
      this.#connection = this.#connect();
    }
    const response = await send(this.#connection);
    if (this.#isAway) this.#log.info({}, 'The bridge is back');
    this.#isAway = false;
    return response;
  }

  #away(error: Error): Failure {
    if (!this.#isAway) this.#warn(error);
    this.#isAway = true;
    return new Failure('unavailable', 'The adapter cannot reach the bridge. The call was not sent.');
  }

  async #warn(known: Error): Promise<void> {
    const error =
      known instanceof NotSent
        ? await this.#connection.sendAtOnce('GetLimits', {}, PROMPTLY).catch((failed) => failed)
        : known;
    if (error instanceof Error) this.#log.warn({ reason: error.message }, 'The bridge cannot be reached');
  }
}

/** With no Retry-After, which would invite the client to send it again. */
function cutOff(detail = 'The adapter lost the bridge during the call, which may have been carried out.'): Reply {
  const reply = problemReply(new Failure('unavailable', detail));
  delete reply.headers['retry-after'];
  return reply;
}

function channelCredentials(tls: RemoteOptions['tls']): ChannelCredentials {
  if (!tls) return credentials.createInsecure();
  const [ca, key, cert] = [tls.ca, tls.key, tls.cert].map((text) => (text === undefined ? null : Buffer.from(text)));
  return credentials.createSsl(ca, key, cert);
}
