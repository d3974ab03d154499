import { randomUUID } from 'node:crypto';
import { tenantPlace, type Vault } from '../sealing/vault.ts';
import type { Instance } from '../sql/instance.ts';
import { type Database, NOW } from '../sql/sql.ts';
import type { StoredTenant, TenantStore } from './tenant-store.ts';

interface TenantRow {
  id: string;
  life: string;
  revision: number;
  removed_at: number | null;
  settings: string;
}

const CHANNEL = 'api_bridge_tenant';
const ANNOUNCE = `api_bridge.notify('${CHANNEL}', id)`;
const COLUMNS = 'id, life, revision, removed_at, settings';
const UNFINISHED_RUNS = 'from api_bridge.runs where tenant = $1 and ended_at is null';
/** Tables that know a tenant only by its runs, and then those that name it. */
const BY_RUN = ['tasks', 'waiters', 'state_changes', 'turns'];
const BY_TENANT = ['runs', 'signals', 'state', 'state_entries', 'schedules'];

/** Ids are plain ASCII, so they are stored as they are. */
export class SqlTenants implements TenantStore {
  readonly #database: Database;
  readonly #instance: Instance;
  readonly #vault: Vault;
  readonly #noticeMs: number;
  #listener: (id: string | undefined) => void = () => {};

  private constructor(database: Database, instance: Instance, vault: Vault, noticeMs: number) {
    this.#database = database;
    this.#instance = instance;
    this.#vault = vault;
    this.#noticeMs = noticeMs;
  }

  /** `noticeMs` is how long other instances are given to hear of a removal, before the tenant is erased. */
  static async open(database: Database, instance: Instance, vault: Vault, noticeMs: number): Promise<SqlTenants> {
    const tenants = new SqlTenants(database, instance, vault, noticeMs);
    await database.listen(CHANNEL, (id) => tenants.#listener(id));
    return tenants;
  }

  all(): Promise<StoredTenant[]> {
    return this.#tenants(`select ${COLUMNS} from api_bridge.tenants`, []);
  }

  async get(id: string): Promise<StoredTenant | undefined> {
    return (await this.#tenants(`select ${COLUMNS} from api_bridge.tenants where id = $1`, [id]))[0];
  }

  async put(id: string, settings: string): Promise<StoredTenant | undefined> {
    const [stored] = await this.#tenants(
      `insert into api_bridge.tenants (id, life, revision, settings) values ($1, $2, 1, $3)
       on conflict (id) do update set revision = tenants.revision + 1, settings = excluded.settings
       where tenants.removed_at is null returning ${COLUMNS}, ${ANNOUNCE}`,
      [id, randomUUID(), await this.#vault.seal(settings, tenantPlace(id))],
    );
    return stored;
  }

  async markRemoved(id: string): Promise<boolean> {
    const marked = await this.#database.query(
      `update api_bridge.tenants set removed_at = coalesce(removed_at, ${NOW}) where id = $1 returning ${ANNOUNCE}`,
      [id],
    );
    return marked.length > 0;
  }

  async runsToCancel(id: string): Promise<string[]> {
    const rows = await this.#database.query<{ id: string }>(`select id ${UNFINISHED_RUNS} and not cancel_asked`, [id]);
    return rows.map((row) => row.id);
  }

  erase(id: string): Promise<void> {
    return this.#database.transaction(async (sql) => {
      const erased = await sql.query(
        `delete from api_bridge.tenants where id = $1 and removed_at <= ${NOW} - $2
           and not exists (select 1 ${UNFINISHED_RUNS}) returning ${ANNOUNCE}`,
        [id, this.#noticeMs],
      );
      if (erased.length === 0) return;
      const ofItsRuns = 'run in (select id from api_bridge.runs where tenant = $1)';
      for (const table of BY_RUN) await sql.query(`delete from api_bridge.${table} where ${ofItsRuns}`, [id]);
      for (const table of BY_TENANT) await sql.query(`delete from api_bridge.${table} where tenant = $1`, [id]);
    });
  }

  onChange(listener: (id: string | undefined) => void): void {
    this.#listener = listener;
  }

  regularly(duty: () => Promise<void>): void {
    this.#instance.afterEachBeat(duty);
  }

  async #tenants(statement: string, values: unknown[]): Promise<StoredTenant[]> {
    const rows = await this.#database.query<TenantRow>(statement, values);
    return rows.map(({ id, life, revision, removed_at, settings }) => ({
      id,
      life,
      revision,
      isRemoved: removed_at !== null,
      settings: () => this.#vault.unseal(settings, tenantPlace(id)),
    }));
  }
}
