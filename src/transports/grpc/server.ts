import { createServer, type Socket } from 'node:net';
import { reportedFailure } from '../../service/reported-failure.ts';
import type { BridgeService } from '../../service/service.ts';
import { bind, type Endpoint, type Listener } from '../rest/listener.ts';
import type { GrpcServices } from './services.ts';

/** Once all work is done, a connection is dropped if it takes no more than pings for this long. */
const SILENT_CONNECTION_MS = 5000;
const PINGS_BYTES = 1024;

/**
 * Serves gRPC. Only the port is opened now: the gRPC libraries load at the first connection, so that a bridge that
 * nobody calls this way pays neither their time nor their memory.
 */
export async function listenGrpc(service: BridgeService, endpoint: Endpoint): Promise<Listener> {
  let services: Promise<GrpcServices> | undefined;
  let closed: Promise<void> | undefined;
  const sockets = new Set<Socket>();

  async function accept(socket: Socket): Promise<void> {
    sockets.add(socket);
    socket.on('error', () => socket.destroy()).on('close', () => sockets.delete(socket));
    try {
      services ??= import('./services.ts').then(({ openServices }) => openServices(service, endpoint.tls));
      const opened = await services;
      if (closed || socket.destroyed) socket.destroy();
      else opened.accept(socket);
    } catch (error) {
      reportedFailure(error, service.log);
      socket.destroy();
    }
  }

  async function close(): Promise<void> {
    const allDisconnected = new Promise((resolve) => server.close(resolve));
    await (await services)?.close();
    for (const socket of sockets) dropIfStalled(socket);
    await allDisconnected;
  }

  const server = createServer({ noDelay: true, keepAlive: true, keepAliveInitialDelay: 60_000 }, accept);
  const address = await bind(server, endpoint, 'gRPC', service.log);
  return { url: `${endpoint.tls ? 'grpcs' : 'grpc'}://${address}`, close: () => (closed ??= close()) };
}

/** The socket's own timeout would not do: HTTP/2 writes to it unseen. */
function dropIfStalled(socket: Socket): void {
  const before = socket.bytesWritten;
  const check = (): void => {
    if (socket.bytesWritten - before > PINGS_BYTES) dropIfStalled(socket);
    else socket.destroy();
  };
  setTimeout(check, SILENT_CONNECTION_MS).unref();
}
