import { once } from 'node:events';
import type { AddressInfo, Server } from 'node:net';
import type { Log } from '../../base/log.ts';
import type { TlsConfig } from '../../config/sections/access.ts';
import { StartError } from '../../failure/start-error.ts';

export interface Endpoint {
  host: string;
  /** Zero takes any free port. */
  port: number;
  tls?: TlsConfig | undefined;
}

export interface Listener {
  readonly url: string;
  /** Takes no new calls, and resolves once those in flight are answered. */
  close(): Promise<void>;
}

const BACKLOG = 4096;
const causes: Record<string, string> = {
  EADDRINUSE: 'the port is in use',
  EACCES: 'this user may not open that port',
  EADDRNOTAVAIL: 'this machine has no such address',
  ENOTFOUND: 'the host name is not known',
};

/** Opens the port, and gives the `host:port` that it got. */
export async function bind(server: Server, { host, port }: Endpoint, protocol: string, log: Log): Promise<string> {
  const hostInUrl = host.includes(':') ? `[${host}]` : host;
  try {
    await once(server.listen({ host, port, backlog: BACKLOG }), 'listening');
  } catch (error) {
    const { code = '', message } = error as NodeJS.ErrnoException;
    const advice =
      code === 'EADDRINUSE' ? ` Choose another with ${protocol === 'REST' ? '--port' : '--grpc-port'}.` : '';
    throw new StartError(`Cannot serve ${protocol} on ${hostInUrl}:${port}: ${causes[code] ?? message}.${advice}`);
  }
  server.on('error', ({ code }: NodeJS.ErrnoException) => log.warn({ protocol, code }, 'A connection was lost'));
  return `${hostInUrl}:${(server.address() as AddressInfo).port}`;
}
