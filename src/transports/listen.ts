import type { BridgeService } from '../service/service.ts';
import { listenGrpc } from './grpc/server.ts';
import { restApi } from './rest/api.ts';
import { listenRest } from './rest/server.ts';

export interface ListenOptions {
  /** By default 127.0.0.1. */
  host?: string;
  /** For REST and the UI. Without it they are not served; 0 picks a free port. */
  port?: number;
  /** Likewise for gRPC. */
  grpcPort?: number;
}

export interface Listeners {
  url: string | undefined;
  grpcUrl: string | undefined;
  /** Lets requests in flight finish. */
  close(): Promise<void>;
}

/** Puts a service on its ports. Rejects with a StartError if one is taken. */
export async function listen(
  service: BridgeService,
  { host = '127.0.0.1', port, grpcPort }: ListenOptions,
): Promise<Listeners> {
  const { config, log } = service;
  const grpc =
    grpcPort === undefined ? undefined : await listenGrpc(service, { host, port: grpcPort, tls: config.tls });
  try {
    const rest =
      port === undefined ? undefined : await listenRest(restApi(service), { host, port, tls: config.tls, log });
    return {
      url: rest?.url,
      grpcUrl: grpc?.url,
      close: async () => void (await Promise.all([rest?.close(), grpc?.close()])),
    };
  } catch (error) {
    await grpc?.close();
    throw error;
  }
}
