import type { Socket } from 'node:net';
import { ServerCredentials } from '@grpc/grpc-js';
import { fromJSON, loadSync } from '@grpc/proto-loader';
import { ReflectionService } from '@grpc/reflection';
import type { BridgeService } from '../bridge/service.ts';
import type { TlsConfig } from '../config/sections/access.ts';
import type { Limits } from '../engine/limits.ts';
import { bridgeService, methodOf, PROTO_FILE } from './contract.ts';
import { Dispatcher } from './dispatcher.ts';
import { healthService, serveHealth } from './health.ts';
import { bridgeMethods, type Handler } from './methods.ts';

export interface GrpcServices {
  accept(socket: Socket): void;
  /** Resolves once the calls in flight are answered. */
  close(): Promise<void>;
}

const ROOM_FOR_HEADERS = 128 * 1024;

/** The bridge's service, health and reflection, on connections that someone else accepts. */
export function openServices(service: BridgeService, tls: TlsConfig | undefined): GrpcServices {
  const dispatcher = new Dispatcher(
    { 'grpc.enable_channelz': 0, 'grpc.max_receive_message_length': largestMessage(service.config.limits) },
    service.log,
  );
  const { server } = dispatcher;
  for (const [name, handler] of Object.entries(bridgeMethods(service))) {
    dispatcher.add(methodOf(bridgeService, name), handler as Handler<unknown>);
  }
  const endWatches = serveHealth(dispatcher, () => service.isReady);
  const described = { ...loadSync(PROTO_FILE, { keepCase: true }), ...fromJSON(healthService.root.toJSON()) };
  new ReflectionService(described).addToServer(server);
  const injector = server.createConnectionInjector(credentials(tls));
  return {
    accept: (socket) => injector.injectConnection(socket),
    async close() {
      endWatches();
      // On Node 24 its callback comes at once, with calls still in flight.
      server.tryShutdown(() => {});
      await dispatcher.idle();
    },
  };
}

/** Leaves room for base64 and for escapes in JSON. The limits themselves are checked on the fields. */
function largestMessage({ requestBody, definitionSize }: Limits): number {
  return Math.ceil((requestBody * 4) / 3) + definitionSize * 2 + ROOM_FOR_HEADERS;
}

function credentials(tls: TlsConfig | undefined): ServerCredentials {
  if (!tls) return ServerCredentials.createInsecure();
  const clientCa = tls.clientCa === undefined ? null : Buffer.from(tls.clientCa);
  const pair = { cert_chain: Buffer.from(tls.cert), private_key: Buffer.from(tls.key) };
  return ServerCredentials.createSsl(clientCa, [pair], clientCa !== null);
}
