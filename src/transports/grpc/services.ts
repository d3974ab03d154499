import type { Socket } from 'node:net';
import { ServerCredentials } from '@grpc/grpc-js';
import { fromJSON, loadSync } from '@grpc/proto-loader';
import { ReflectionService } from '@grpc/reflection';
import type { TlsConfig } from '../../config/sections/access.ts';
import type { BridgeService } from '../../service/service.ts';
import { bridgeService, methodOf, PROTO_FILE } from './contract.ts';
import { Dispatcher } from './dispatcher.ts';
import { healthService, serveHealth } from './health.ts';
import { bridgeMethods, type Handler } from './methods.ts';

export interface GrpcServices {
  accept(socket: Socket): void;
  /** Resolves once the calls in flight are answered. */
  close(): Promise<void>;
}

/** The bridge's service, health and reflection, on connections that someone else accepts. */
export function openServices(service: BridgeService, tls: TlsConfig | undefined): GrpcServices {
  const dispatcher = new Dispatcher(service.config.limits, service.memory, service.log);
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

function credentials(tls: TlsConfig | undefined): ServerCredentials {
  if (!tls) return ServerCredentials.createInsecure();
  const clientCa = tls.clientCa === undefined ? null : Buffer.from(tls.clientCa);
  const pair = { cert_chain: Buffer.from(tls.cert), private_key: Buffer.from(tls.key) };
  return ServerCredentials.createSsl(clientCa, [pair], clientCa !== null);
}
