import { type ChannelCredentials, Client, connectivityState, Metadata } from '@grpc/grpc-js';
import type { TempSpace } from '../../base/temp-file.ts';
import type { Reply } from '../../engine/message/messages.ts';
import type { HttpCall } from '../rest/http-call.ts';
import { protobufCodec } from './codecs.ts';
import { bridgeService, type ForwardResponse, methodOf, type Requests } from './contract.ts';
import { FORWARD_HEAD, GO_AHEAD, type GoAhead } from './forward-head.ts';
import { receiveReply } from './forwarded-reply.ts';

export interface SendOptions {
  /** Milliseconds. */
  timeout?: number | undefined;
  onHangUp?: HttpCall['onHangUp'];
}

export interface ForwardOptions extends SendOptions {
  /** With this, the request is only a head, and the whole one is sent if the bridge asks for it. */
  rest?: ((goAhead: GoAhead) => Promise<object>) | undefined;
}

/** How long a call waits for a connection, which also rides out a quick restart. */
const CONNECT_MS = 1000;
/** Node takes a burst of 1,000 cancelled calls for an attack, and then all calls on that connection are lost. */
const MOST_CANCELLED = 900;
const CHANNEL_OPTIONS = {
  // A call that may have arrived may have moved money.
  'grpc.enable_retries': 0,
  'grpc.use_local_subchannel_pool': 1,
  'grpc.service_config_disable_resolution': 1,
  'grpc.initial_reconnect_backoff_ms': 100,
  'grpc.max_reconnect_backoff_ms': 300,
  'grpc.dns_min_time_between_resolutions_ms': 1000,
  'grpc.keepalive_time_ms': 10_000,
  'grpc.keepalive_timeout_ms': 20_000,
  'grpc.max_receive_message_length': -1,
  'grpc.enable_channelz': 0,
  'grpc.enable_http_proxy': 0,
};

const FORWARD = methodOf(bridgeService, 'Forward');
const encodeForward = (message: object): Buffer => protobufCodec.encode(FORWARD.requestType, message);
const decodeForward = (bytes: Buffer): ForwardResponse => protobufCodec.decode(FORWARD.responseType, bytes);

/** There was no connection, or it was lost before the message left, so the call was not carried out. */
export class NotSent extends Error {}

/** A connection to a bridge's gRPC port, which comes back by itself if it is lost. */
export class BridgeConnection {
  readonly #client: Client;
  #inFlight = 0;
  #failed = 0;
  #isRetired = false;

  constructor(address: string, credentials: ChannelCredentials) {
    this.#client = new Client(address, credentials, CHANNEL_OPTIONS);
    this.#client.getChannel().getConnectivityState(true);
  }

  get isReady(): boolean {
    return this.#client.getChannel().getConnectivityState(true) === connectivityState.READY;
  }

  /** One more call could be one too many, as any that is in flight may yet be cancelled. */
  get isFull(): boolean {
    return this.#failed + this.#inFlight >= MOST_CANCELLED;
  }

  send<T>(name: keyof Requests, request: object, options: SendOptions): Promise<T> {
    return this.#whenConnected(() => this.sendAtOnce<T>(name, request, options));
  }

  /** Carries one REST call. It is read as a stream, since a large file comes in several messages. */
  forward(request: object, { rest, timeout, onHangUp }: ForwardOptions, temp: TempSpace): Promise<Reply> {
    return this.#whenConnected(() => {
      if (rest) return this.#forwardHeadFirst(request, rest, onHangUp, temp);
      const options = { deadline: timeout === undefined ? undefined : Date.now() + timeout };
      const call = this.#client.makeServerStreamRequest(FORWARD.path, encodeForward, decodeForward, request, options);
      onHangUp?.(() => call.cancel());
      return receiveReply(call, temp).catch((error) => {
        this.#failed++;
        throw error;
      });
    });
  }

  /** With no connection, this rejects with the reason, such as a certificate that is not trusted. */
  sendAtOnce<T>(name: keyof Requests, request: object, { timeout, onHangUp }: SendOptions): Promise<T> {
    const { path, requestType, responseType } = methodOf(bridgeService, name);
    return new Promise((resolve, reject) => {
      const call = this.#client.makeUnaryRequest(
        path,
        (message) => protobufCodec.encode(requestType, message),
        (bytes) => protobufCodec.decode<T>(responseType, bytes),
        request,
        { deadline: timeout === undefined ? undefined : Date.now() + timeout },
        (error, response) => {
          if (!error) return resolve(response as T);
          this.#failed++;
          reject(error);
        },
      );
      onHangUp?.(() => call.cancel());
    });
  }

  closeWhenIdle(): void {
    this.#isRetired = true;
    if (this.#inFlight === 0) this.close();
  }

  close(): void {
    this.#client.close();
  }

  /** Rejects as `rest` does, if that fails. */
  #forwardHeadFirst(
    head: object,
    rest: NonNullable<ForwardOptions['rest']>,
    onHangUp: SendOptions['onHangUp'],
    temp: TempSpace,
  ): Promise<Reply> {
    const metadata = new Metadata();
    metadata.set(FORWARD_HEAD, Buffer.from(encodeForward(head)));
    return new Promise((resolve, reject) => {
      let state: 'asking' | 'sent' | 'over' = 'asking';
      const call = this.#client.makeBidiStreamRequest(FORWARD.path, encodeForward, decodeForward, metadata);
      const end = (hasFailed: boolean): void => {
        // One that was never ended is reset, which counts as a cancellation.
        if (hasFailed || state !== 'sent') this.#failed++;
        state = 'over';
      };
      receiveReply(call, temp).then(
        (reply) => {
          resolve(reply);
          end(false);
        },
        (error) => {
          reject(state === 'sent' ? error : new NotSent());
          end(true);
        },
      );
      call.on('metadata', async (answer: Metadata) => {
        const [goAhead] = answer.get(GO_AHEAD);
        if (goAhead === undefined) return;
        try {
          const message = await rest(goAhead as GoAhead);
          if (state === 'over') return;
          state = 'sent';
          call.end(message);
        } catch (error) {
          reject(error);
          call.cancel();
        }
      });
      onHangUp?.(() => call.cancel());
    });
  }

  async #whenConnected<T>(send: () => Promise<T>): Promise<T> {
    this.#inFlight++;
    try {
      if (!this.isReady) await this.#connected();
      return await send();
    } finally {
      if (--this.#inFlight === 0 && this.#isRetired) this.close();
    }
  }

  async #connected(): Promise<void> {
    const error = await new Promise((resolve) => this.#client.waitForReady(Date.now() + CONNECT_MS, resolve));
    if (error) throw new NotSent();
  }
}
