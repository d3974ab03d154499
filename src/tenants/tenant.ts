import type { TenantSettings } from '../config/sections/tenants.ts';
import type { JsonObject } from '../data/json.ts';
import { SecretMask } from '../engine/journal/secret-mask.ts';
import type { RunTenant } from '../engine/run-options.ts';
import type { TenantUpstream } from '../upstream/tenant-upstream.ts';

/** What lasts from a tenant's being added until it is erased, however often its settings are replaced. */
export interface TenantLife {
  /** Differs from that of any earlier tenant with the same id. */
  readonly id: string;
  readonly isConfigured: boolean;
  readonly upstream: TenantUpstream;
  /** `removed`: it takes no new runs, but those that it has can still undo their writes. */
  stage: 'serving' | 'removed' | 'erased';
}

/** A tenant with one revision of its settings. A run keeps the one that it began with on this instance. */
export class Tenant implements RunTenant {
  readonly id: string;
  readonly revision: number;
  readonly settings: TenantSettings;
  readonly life: TenantLife;
  readonly #sharedSecrets: JsonObject;
  #mask: SecretMask | undefined;

  constructor(id: string, revision: number, settings: TenantSettings, life: TenantLife, sharedSecrets: JsonObject) {
    this.id = id;
    this.revision = revision;
    this.settings = settings;
    this.life = life;
    this.#sharedSecrets = sharedSecrets;
  }

  get values(): JsonObject {
    return this.settings.values;
  }

  get secrets(): JsonObject {
    return this.settings.secrets;
  }

  get isServing(): boolean {
    return this.life.stage === 'serving';
  }

  /** Keeps its secrets out of its runs' journals, along with the configuration's. */
  get mask(): SecretMask {
    this.#mask ??= new SecretMask({
      ...this.#sharedSecrets,
      ...Object.fromEntries(Object.entries(this.secrets).map(([name, value]) => [`tenant.secrets.${name}`, value])),
    });
    return this.#mask;
  }

  /** Its secrets, credentials and tokens, for masking. */
  credentials(): string[] {
    return [...Object.values(this.settings.secrets), ...this.life.upstream.credentials()];
  }
}
