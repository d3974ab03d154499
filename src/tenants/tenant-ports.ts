import type { Cache } from '../engine/ports/cache.ts';
import type { Ports } from '../engine/ports/ports.ts';
import { tenantRefused } from '../engine/scope/tenant.ts';
import type { Tenant } from './tenant.ts';

/** The world as one tenant's run sees it. Steps, plugins' among them, get no other ports, so none can forget the tenant. */
export function tenantPorts(ports: Ports, { id: tenant, life }: Tenant): Ports {
  const { signals, state } = ports;
  // A run that outlasts its tenant must leave nothing for the next one with that id, and take nothing of it.
  const unlessErased = <T>(reach: () => Promise<T>): Promise<T> =>
    life.stage === 'erased' ? Promise.reject(tenantRefused()) : reach();
  return {
    ...ports,
    upstream: life.upstream,
    cache: cacheUnder(shelfOf(life.id), ports.cache),
    state: {
      get: (place, whileAway) => unlessErased(() => state.get({ ...place, tenant }, whileAway)),
      change: (change, whileAway) => unlessErased(() => state.change({ ...change, tenant }, whileAway)),
    },
    signals: {
      send: (signal, whileAway) => unlessErased(() => signals.send({ ...signal, tenant }, whileAway)),
      receive: (wait) => unlessErased(() => signals.receive({ ...wait, tenant })),
      forgo: (wait, whileAway) => unlessErased(() => signals.forgo({ ...wait, tenant }, whileAway)),
    },
  };
}

export function emptyCacheOf({ life }: Tenant, cache: Cache): void {
  const own = cacheUnder(shelfOf(life.id), cache);
  for (const [key] of [...own.entries()]) own.delete(key);
}

function shelfOf(life: string): string {
  return `tenant ${life} `;
}

function cacheUnder(shelf: string, cache: Cache): Cache {
  return {
    get: (key) => cache.get(shelf + key),
    set: (key, value, bytes) => cache.set(shelf + key, value, bytes),
    delete: (key) => cache.delete(shelf + key),
    *entries() {
      for (const [key, value] of cache.entries()) if (key.startsWith(shelf)) yield [key.slice(shelf.length), value];
    },
  };
}
