import { isDeepStrictEqual } from 'node:util';
import type { Cancellation } from '../base/cancellation.ts';
import type { Log } from '../base/log.ts';
import type { ConfiguredConnection, ConnectionSettings } from '../config/sections/connections.ts';
import { getOwn } from '../data/json.ts';
import type { Upstream, UpstreamRequest, UpstreamResponse } from '../engine/ports/upstream.ts';
import { Failure } from '../failure/failure.ts';
import type { SharedState } from '../store/shared-state.ts';
import type { OpenBreaker } from './breaker.ts';
import type { Surroundings } from './connection.ts';
import { configuredSecrets } from './credentials.ts';
import { TenantConnection } from './tenant-connection.ts';

export interface TenantUpstreamParts {
  configured: Readonly<Record<string, ConfiguredConnection>>;
  /** Serves all that is not per tenant. */
  shared: Upstream;
  surroundings: Surroundings;
}

/** The upstreams as one tenant's runs see them. Its own connections are made when they are first used. */
export class TenantUpstream implements Upstream {
  readonly #tenant: string;
  readonly #parts: TenantUpstreamParts;
  readonly #used = new Map<string, TenantConnection>();
  readonly #retiring = new Set<TenantConnection>();
  #settings: Readonly<Record<string, ConnectionSettings>> = {};

  constructor(tenant: string, parts: TenantUpstreamParts) {
    this.#tenant = tenant;
    this.#parts = parts;
  }

  /** Later calls go by these. A connection that stays the same keeps its token, its rate limit and its breaker. */
  configure(settings: Readonly<Record<string, ConnectionSettings>>): void {
    this.#settings = settings;
    for (const [name, connection] of this.#used) {
      if (isDeepStrictEqual(connection.settings, this.#settingsOf(name))) continue;
      this.#used.delete(name);
      this.#retiring.add(connection);
      void connection.retire().then(() => this.#retiring.delete(connection));
    }
  }

  has(connection: string): boolean {
    return this.#isPerTenant(connection) && Object.hasOwn(this.#settings, connection);
  }

  baseUrl(connection: string, cancellation: Cancellation): string | Promise<string> {
    if (!this.#isPerTenant(connection)) return this.#parts.shared.baseUrl(connection, cancellation);
    const own = this.#own(connection);
    if (!own) throw this.#missing(connection);
    return own.baseUrl(cancellation);
  }

  send(request: UpstreamRequest, cancellation: Cancellation): Promise<UpstreamResponse> {
    const { connection } = request;
    if (connection === undefined || !this.#isPerTenant(connection))
      return this.#parts.shared.send(request, cancellation);
    return this.#own(connection)?.send(request, cancellation) ?? Promise.reject(this.#missing(connection));
  }

  openBreakers(): OpenBreaker[] {
    return [...this.#used.values()].flatMap((connection) => connection.openBreaker ?? []);
  }

  /** For masking. */
  credentials(): string[] {
    const inUse = [...this.#used.values(), ...this.#retiring].flatMap((connection) => connection.secrets());
    return [...Object.values(this.#settings).flatMap(configuredSecrets), ...inUse];
  }

  async close(): Promise<void> {
    await Promise.all([...this.#used.values(), ...this.#retiring].map((connection) => connection.close()));
  }

  #isPerTenant(name: string): boolean {
    return getOwn(this.#parts.configured, name)?.perTenant === true;
  }

  #settingsOf(name: string): ConnectionSettings | undefined {
    const own = getOwn(this.#settings, name);
    const usual = getOwn(this.#parts.configured, name);
    return own && { ...own, rateLimit: own.rateLimit ?? usual?.rateLimit, breaker: own.breaker ?? usual?.breaker };
  }

  #own(name: string): TenantConnection | undefined {
    const used = this.#used.get(name);
    const settings = used ? undefined : this.#settingsOf(name);
    if (!settings) return used;
    const { surroundings } = this.#parts;
    const made = new TenantConnection(name, settings, {
      ...surroundings,
      state: tokensOf(this.#tenant, surroundings.state),
      log: logOf(this.#tenant, surroundings.log),
    });
    this.#used.set(name, made);
    return made;
  }

  #missing(connection: string): Failure {
    const detail = `The tenant "${this.#tenant}" has no settings for the connection "${connection}".`;
    return new Failure('connection_missing', detail, { harmless: true });
  }
}

function tokensOf(tenant: string, state: SharedState): SharedState {
  const own = (key: string): string => `tenant ${tenant} ${key}`;
  return {
    get: (key) => state.get(own(key)),
    set: (key, value, expiresAt) => state.set(own(key), value, expiresAt, tenant),
    take: (key) => state.take(own(key)),
    withLock: (key, work) => state.withLock(own(key), work),
  };
}

function logOf(tenant: string, log: Log): Log {
  return {
    info: (fields, message) => log.info({ ...fields, tenant }, message),
    warn: (fields, message) => log.warn({ ...fields, tenant }, message),
    error: (fields, message) => log.error({ ...fields, tenant }, message),
  };
}
