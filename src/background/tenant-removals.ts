import type { Log } from '../base/log.ts';
import type { Cache } from '../engine/ports/cache.ts';
import type { RunHandle } from '../engine/run-options.ts';
import type { Launcher } from '../runs/launcher.ts';
import type { Store } from '../store/store.ts';
import type { Tenant } from '../tenants/tenant.ts';
import type { TenantDirectory } from '../tenants/tenant-directory.ts';
import { emptyCacheOf } from '../tenants/tenant-ports.ts';

export interface RemovalParts {
  tenants: TenantDirectory;
  store: Pick<Store, 'tenants' | 'runs' | 'traces'>;
  launcher: Pick<Launcher, 'ofTenant'>;
  cache: Cache;
  log: Log;
}

/**
 * Sees the removal of tenants through: their runs are cancelled, and undo their writes over the tenant's connections,
 * and then all is erased. Every instance does this for every removal, so one that crashes leaves none half done.
 */
export class TenantRemovals {
  readonly #parts: RemovalParts;

  constructor(parts: RemovalParts) {
    this.#parts = parts;
  }

  open(): void {
    const { tenants, store } = this.#parts;
    tenants.onLeaving = (tenant) => this.#letGo(tenant);
    store.tenants.regularly(async () => {
      for (const tenant of tenants.all()) if (!tenant.isServing) await this.advance(tenant);
    });
  }

  /** Does what can be done now. */
  async advance(tenant: Tenant): Promise<void> {
    const { tenants, store } = this.#parts;
    // Another instance may have finished, and the id may be a new tenant's by now.
    await tenants.refresh(tenant.id);
    if (tenant.life.stage !== 'removed') return;
    for (const id of await store.tenants.runsToCancel(tenant.id)) await store.runs.cancel(id);
    if (this.#runsOf(tenant).length > 0) return;
    // A refresh token that is being rotated would otherwise be stored just after the erasure.
    await tenant.life.upstream.close();
    await store.tenants.erase(tenant.id);
    await tenants.refresh(tenant.id);
  }

  #letGo(tenant: Tenant): void {
    const { store, cache, log } = this.#parts;
    for (const run of this.#runsOf(tenant)) run.cancel();
    if (tenant.life.stage !== 'erased') return;
    emptyCacheOf(tenant, cache);
    // The store logs its own outages, and traces hold no values.
    store.traces.forget(tenant.id).catch(() => {});
    log.info({ tenant: tenant.id }, 'A removed tenant has been erased');
  }

  #runsOf(tenant: Tenant): RunHandle[] {
    return this.#parts.launcher.ofTenant(tenant);
  }
}
