import { setTimeout as sleep } from 'node:timers/promises';
import { type Caller, permit } from '../access/caller.ts';
import type { TenantRemovals } from '../background/tenant-removals.ts';
import type { Log } from '../base/log.ts';
import type { Config } from '../config/schema.ts';
import type { ConnectionSettings } from '../config/sections/connections.ts';
import { checkTenantConnections } from '../config/sections/tenants.ts';
import type { Json, JsonObject } from '../data/json.ts';
import { parseOwnJson, stringifyJson } from '../data/json-text.ts';
import { formatSize } from '../data/quantities.ts';
import { describeMistakes } from '../document/finding.ts';
import { TENANT_ID, TENANT_ID_RULE } from '../engine/scope/tenant.ts';
import { Failure } from '../failure/failure.ts';
import type { SharedState } from '../store/shared-state.ts';
import type { TenantStore } from '../store/tenants/tenant-store.ts';
import { patchSettings, type TenantPatch } from '../tenants/patch-settings.ts';
import type { Tenant } from '../tenants/tenant.ts';
import type { TenantDirectory } from '../tenants/tenant-directory.ts';
import { readTenantSettings } from '../tenants/tenant-settings.ts';
import { noSuchTenant } from './known-tenant.ts';

export interface TenantSummary {
  id: string;
  source: 'configuration' | 'api';
  /** Its runs are being cancelled, after which it is erased. */
  removing?: true;
}

/** Of headers, TLS settings and secrets, it has only the names. */
export interface TenantView extends TenantSummary {
  connections: Record<string, { baseUrl: string; auth?: { type: string }; headers: string[]; tls: string[] }>;
  values: JsonObject;
  secrets: string[];
}

/** What admins can do with tenants. */
export interface TenantService {
  list(caller: Caller): Promise<TenantSummary[]>;
  get(caller: Caller, id: string): Promise<TenantView>;
  /** Adds a tenant, or replaces all its settings. With `mustBeNew`, it refuses to replace them. */
  put(caller: Caller, id: string, settings: Json, mustBeNew: boolean): Promise<{ isNew: boolean; tenant: TenantView }>;
  /** Changes some settings, and keeps the credentials that it does not name. */
  patch(caller: Caller, id: string, change: TenantPatch): Promise<TenantView>;
  /** Waits a few seconds for the tenant's runs to end. If they have not, it is erased when they do. */
  remove(caller: Caller, id: string): Promise<{ isErased: boolean }>;
}

export interface TenantServiceParts {
  config: Pick<Config, 'connections'>;
  tenants: TenantDirectory;
  store: TenantStore;
  locks: Pick<SharedState, 'withLock'>;
  removals: Pick<TenantRemovals, 'advance'>;
  log: Log;
}

/** Every instance holds every tenant in memory. */
const LARGEST_TENANT = 256 * 1024;
const REMOVAL = { looks: 25, pauseMs: 200 };

export function createTenantService({
  config,
  tenants,
  store,
  locks,
  removals,
  log,
}: TenantServiceParts): TenantService {
  function checkChangeable(caller: Caller, id: string): void {
    permit(caller, 'administer');
    if (tenants.find(id)?.life.isConfigured)
      throw new Failure('conflict', `The tenant "${id}" is in the configuration, and can be changed only there.`);
  }

  /** Two people who change one tenant at the same time must not undo each other's change. */
  function inTurn<T>(id: string, change: () => Promise<T>): Promise<T> {
    return locks.withLock(`change tenant ${id}`, change);
  }

  async function current(id: string): Promise<Tenant | undefined> {
    if (TENANT_ID.test(id) && !tenants.find(id)?.life.isConfigured) await tenants.refresh(id);
    return tenants.find(id);
  }

  async function replace(caller: Caller, id: string, written: Json): ReturnType<TenantService['put']> {
    const text = stringifyJson(written);
    if (Buffer.byteLength(text) > LARGEST_TENANT)
      throw new Failure('body_too_large', `A tenant's settings can have at most ${formatSize(LARGEST_TENANT)}.`);
    const { value, mistakes } = readTenantSettings(written);
    const found = value ? checkTenantConnections(value, config.connections) : mistakes;
    if (found.length > 0)
      throw new Failure('bad_request', `The tenant is not valid, so nothing was changed. ${describeMistakes(found)}`);
    const stored = await store.put(id, text);
    if (!stored) throw new Failure('conflict', `An earlier tenant "${id}" is still being removed.`);
    const isNew = stored.revision === 1;
    log.info({ audit: 'tenant.put', caller: caller.name, tenant: id }, isNew ? 'Tenant added' : 'Tenant replaced');
    return { isNew, tenant: viewOf((await current(id)) ?? noSuchTenant()) };
  }

  return {
    async list(caller) {
      permit(caller, 'administer');
      await tenants.refresh();
      return tenants
        .all()
        .map(summaryOf)
        .sort((a, b) => (a.id < b.id ? -1 : 1));
    },
    async get(caller, id) {
      permit(caller, 'administer');
      return viewOf((await current(id)) ?? noSuchTenant());
    },
    async put(caller, id, written, mustBeNew) {
      permit(caller, 'administer');
      if (mustBeNew && tenants.find(id)?.life.isConfigured) throw alreadyThere(id);
      checkChangeable(caller, id);
      if (!TENANT_ID.test(id)) throw new Failure('bad_request', `A tenant's id ${TENANT_ID_RULE}`);
      return inTurn(id, async () => {
        if (mustBeNew && (await store.get(id))) throw alreadyThere(id);
        return replace(caller, id, written);
      });
    },
    async patch(caller, id, change) {
      checkChangeable(caller, id);
      if (!TENANT_ID.test(id)) noSuchTenant();
      return inTurn(id, async () => {
        const stored = (await store.get(id)) ?? noSuchTenant();
        const written = parseOwnJson(stored.settings()) as JsonObject;
        return (await replace(caller, id, patchSettings(written, change))).tenant;
      });
    },
    async remove(caller, id) {
      checkChangeable(caller, id);
      if (!TENANT_ID.test(id) || !(await store.markRemoved(id))) noSuchTenant();
      log.info({ audit: 'tenant.delete', caller: caller.name, tenant: id }, 'Tenant removed');
      const tenant = await current(id);
      for (let looks = 0; tenant?.life.stage === 'removed' && looks < REMOVAL.looks; looks++) {
        if (looks > 0) await sleep(REMOVAL.pauseMs);
        await removals.advance(tenant);
      }
      return { isErased: tenant?.life.stage !== 'removed' };
    },
  };
}

function alreadyThere(id: string): Failure {
  return new Failure('stale_version', `There already is a tenant "${id}".`);
}

function summaryOf({ id, life, isServing }: Tenant): TenantSummary {
  return { id, source: life.isConfigured ? 'configuration' : 'api', removing: isServing ? undefined : true };
}

function viewOf(tenant: Tenant): TenantView {
  const { connections, values, secrets } = tenant.settings;
  const shown = Object.entries(connections).map(([name, settings]) => [name, connectionView(settings)]);
  return { ...summaryOf(tenant), connections: Object.fromEntries(shown), values, secrets: Object.keys(secrets) };
}

function connectionView({ baseUrl, auth, headers, tls = {} }: ConnectionSettings): TenantView['connections'][string] {
  return { baseUrl, auth: auth && { type: auth.type }, headers: Object.keys(headers), tls: Object.keys(tls) };
}
