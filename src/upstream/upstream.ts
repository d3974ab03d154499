import { type Clock, systemClock } from '../base/clock.ts';
import type { Log } from '../base/log.ts';
import type { Config } from '../config/schema.ts';
import type { Environment } from '../config/substitute.ts';
import type { Limits } from '../engine/limits.ts';
import type { Upstream } from '../engine/ports/upstream.ts';
import type { SharedState } from '../store/shared-state.ts';
import { Connection } from './connection.ts';
import { Proxies } from './proxies.ts';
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
  /** Closes every socket. It waits for a refresh token that is being rotated, so call it before closing the store. */
  close(): Promise<void>;
}

/** Throws a StartError if a proxy variable is not a URL. */
export function createUpstream(options: UpstreamOptions): UpstreamClient {
  const { limits, state, env, log, clock = systemClock } = options;
  const surroundings = { proxies: new Proxies(env), bodyLimit: limits.responseBody, state, clock, log };
  const unnamed = new Transport(surroundings);
  const connections = new Map(
    Object.entries(options.connections).map(([name, settings]) => [name, new Connection(name, settings, surroundings)]),
  );

  function named(name: string): Connection {
    const connection = connections.get(name);
    if (!connection) throw new Error(`A plan names the connection "${name}", which the configuration does not have.`);
    return connection;
  }

  return {
    baseUrl: (connection, cancellation) => named(connection).baseUrl(cancellation),
    send: (request, cancellation) =>
      (request.connection === undefined ? unnamed : named(request.connection)).send(request, cancellation),
    credentials: () => [...connections.values()].flatMap((connection) => connection.secrets()),
    async close() {
      unnamed.close();
      await Promise.all(Array.from(connections.values(), (connection) => connection.close()));
    },
  };
}
