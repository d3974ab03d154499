import type { Log } from '../base/log.ts';
import { Turns } from '../base/turns.ts';
import type { Config } from '../config/schema.ts';
import { checkTenantConnections, type TenantSettings } from '../config/sections/tenants.ts';
import { parseJson } from '../data/json-text.ts';
import { TENANT_ID } from '../engine/scope/tenant.ts';
import { causeOf } from '../failure/cause-of.ts';
import { Failure } from '../failure/failure.ts';
import { StartError } from '../failure/start-error.ts';
import type { StoredTenant, TenantStore } from '../store/tenants/tenant-store.ts';
import type { UpstreamClient } from '../upstream/upstream.ts';
import { Tenant, type TenantLife } from './tenant.ts';
import { readTenantSettings } from './tenant-settings.ts';

export interface DirectoryParts {
  config: Pick<Config, 'tenants' | 'connections' | 'secrets'>;
  store: TenantStore;
  upstream: Pick<UpstreamClient, 'forTenant'>;
  log: Log;
}

/** Every tenant, in memory: those of the configuration, and those of the store as any instance changes them. */
export class TenantDirectory {
  /** Hears that a tenant has been removed, and again when it has been erased. */
  onLeaving: (tenant: Tenant) => void = () => {};
  readonly #parts: DirectoryParts;
  readonly #tenants = new Map<string, Tenant>();
  /** One read at a time, so that an older answer never replaces a newer one. */
  readonly #reads = new Turns();
  #hasMissedChange = false;

  private constructor(parts: DirectoryParts) {
    this.#parts = parts;
  }

  /** Rejects with a StartError if the configuration and the store both have one id. */
  static async open(parts: DirectoryParts): Promise<TenantDirectory> {
    const { config, store } = parts;
    const directory = new TenantDirectory(parts);
    for (const [id, settings] of Object.entries(config.tenants))
      directory.#enter(id, 0, settings, directory.#newLife(id, id, true));
    store.onChange((id) => void directory.refresh(id).catch(() => {}));
    store.regularly(async () => (directory.#hasMissedChange ? directory.refresh() : undefined));
    // A data folder on a full disk cannot be read yet, and is tried again.
    const stored = await store.all().catch(() => []);
    const clash = stored.find(({ id }) => Object.hasOwn(config.tenants, id));
    if (clash) {
      throw new StartError(
        `The tenant "${clash.id}" is in the configuration, but was also added through the API. Take it out of the configuration.`,
      );
    }
    await directory.refresh().catch(() => {});
    return directory;
  }

  /** False while a change in the store may have been missed. */
  get isCurrent(): boolean {
    return !this.#hasMissedChange;
  }

  /** Also gives one that is being removed. */
  find(id: string): Tenant | undefined {
    return this.#tenants.get(id);
  }

  /** As `find`, but it asks the store before it gives up: another instance may have just added the tenant. */
  async lookUp(id: string): Promise<Tenant | undefined> {
    if (this.find(id)?.isServing || !TENANT_ID.test(id)) return this.find(id);
    // Strangers can ask for any id, so those that do not exist stay out of the line of reads.
    if (await this.#parts.store.get(id)) await this.refresh(id);
    return this.find(id);
  }

  all(): Tenant[] {
    return [...this.#tenants.values()];
  }

  /** Reads one tenant from the store again, or all of them. */
  refresh(id?: string): Promise<void> {
    const { store } = this.#parts;
    return this.#reads.take('', async () => {
      try {
        if (id !== undefined) return this.#follow(id, await store.get(id));
        this.#hasMissedChange = false;
        const stored = new Map((await store.all()).map((each) => [each.id, each]));
        for (const each of new Set([...this.#tenants.keys(), ...stored.keys()])) this.#follow(each, stored.get(each));
      } catch (error) {
        this.#hasMissedChange = true;
        throw error;
      }
    });
  }

  async close(): Promise<void> {
    await Promise.all(this.all().map(({ life }) => life.upstream.close()));
  }

  #follow(id: string, stored: StoredTenant | undefined): void {
    const known = this.find(id);
    if (known?.life.isConfigured) return;
    if (known && known.life.id !== stored?.life) this.#forget(known);
    if (!stored) return;
    let tenant = this.find(id);
    if (tenant?.revision !== stored.revision) {
      // One that cannot be read can still be removed.
      const settings = this.#settingsOf(stored) ?? (stored.isRemoved ? readTenantSettings({}).value : undefined);
      if (!settings) return;
      tenant = this.#enter(id, stored.revision, settings, tenant?.life ?? this.#newLife(id, stored.life, false));
    }
    if (!stored.isRemoved || !tenant.isServing) return;
    tenant.life.stage = 'removed';
    this.onLeaving(tenant);
  }

  #settingsOf(stored: StoredTenant): TenantSettings | undefined {
    const { config, log } = this.#parts;
    try {
      const { value, mistakes } = readTenantSettings(parseJson(stored.settings(), { nesting: Infinity }));
      if (!value) throw new Failure('conflict', mistakes.map(({ message }) => message).join(' '));
      for (const { message } of checkTenantConnections(value, config.connections))
        log.warn({ tenant: stored.id }, `A stored tenant has settings that are not used. ${message}`);
      return value;
    } catch (error) {
      log.error({ tenant: stored.id, ...causeOf(error) }, 'A stored tenant cannot be read');
      return undefined;
    }
  }

  #newLife(tenant: string, id: string, isConfigured: boolean): TenantLife {
    return { id, isConfigured, upstream: this.#parts.upstream.forTenant(tenant), stage: 'serving' };
  }

  #enter(id: string, revision: number, settings: TenantSettings, life: TenantLife): Tenant {
    const tenant = new Tenant(id, revision, settings, life, this.#parts.config.secrets);
    life.upstream.configure(settings.connections);
    this.#tenants.set(id, tenant);
    return tenant;
  }

  #forget(tenant: Tenant): void {
    this.#tenants.delete(tenant.id);
    tenant.life.stage = 'erased';
    tenant.life.upstream.configure({});
    this.onLeaving(tenant);
  }
}
