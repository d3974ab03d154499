import { type Clock, systemClock } from '../base/clock.ts';
import type { Log } from '../base/log.ts';
import type { Config } from '../config/schema.ts';
import type { Environment } from '../config/substitute.ts';
import type { Limits } from '../engine/limits.ts';
import type { Upstream } from '../engine/ports/upstream.ts';
import { Failure } from '../failure/failure.ts';
import type { SharedState } from '../store/shared-state.ts';
import type { OpenBreaker } from './breaker.ts';
import { Connection } from './connection.ts';
import { Proxies } from './proxies.ts';
import { TenantUpstream } from './tenant-upstream.ts';
import { Transport } from './transport.ts';

export interface UpstreamOptions {
  connections: Config['connections'];
  limits: Pick<Limits, 'responseBody'>;
  /** Keeps rotated refresh tokens. */
  state: SharedState;
  /** Read for the proxy variables. */
  env: Environment;
  log: Log;
  clock?: Clock;
}

export interface UpstreamClient extends Upstream {
  /** Every secret of the connections and every recent token, for masking. */
  credentials(): string[];
  openBreakers(): OpenBreaker[];
  /** The upstreams for one tenant's runs, which whoever asks must close. */
  forTenant(id: string): TenantUpstream;
  /** Closes every socket. It waits for a refresh token that is being rotated, so call it before closing the store. */
  close(): Promise<void>;
}

/** Throws a StartError if a proxy variable is not a URL. */
export function createUpstream(options: UpstreamOptions): UpstreamClient {
  const { limits, state, env, log, clock = systemClock } = options;
  const surroundings = { proxies: new Proxies(env), bodyLimit: limits.responseBody, state, clock, log };
  const unnamed = new Transport(surroundings);
  const connections = new Map(
    Object.entries(options.connections).flatMap(([name, { baseUrl, ...settings }]) =>
      baseUrl === undefined ? [] : [[name, new Connection(name, { baseUrl, ...settings }, surroundings)] as const],
    ),
  );

  function named(name: string): Connection {
    const connection = connections.get(name);
    if (!connection && options.connections[name]?.perTenant) {
      const detail = `The connection "${name}" is per tenant, and this run has no tenant.`;
      throw new Failure('connection_missing', detail, { harmless: true });
    }
    if (!connection) throw new Error(`A plan names the connection "${name}", which the configuration does not have.`);
    return connection;
  }

  const shared: UpstreamClient = {
    forTenant: (id) => new TenantUpstream(id, { configured: options.connections, shared, surroundings }),
    baseUrl: (connection, cancellation) => named(connection).baseUrl(cancellation),
    send: (request, cancellation) =>
      (request.connection === undefined ? unnamed : named(request.connection)).send(request, cancellation),
    credentials: () => [...connections.values()].flatMap((connection) => connection.secrets()),
    openBreakers: () => [...connections.values()].flatMap((connection) => connection.openBreaker ?? []),
    async close() {
      unnamed.close();
      await Promise.all(Array.from(connections.values(), (connection) => connection.close()));
    },
  };
  return shared;
}
