import { hash } from 'node:crypto';
import type { StatePlace } from '../../engine/ports/state.ts';
import { type Database, fromColumn, NOW, type Statement, toColumn } from '../sql/sql.ts';
import type { StateEntry, StateStore, StoredChange } from './state-store.ts';

interface EntryRow {
  key: string;
  value: string;
  updated_at: number;
  expires_at: number | null;
}

const IN_NAMESPACE = 'tenant = $1 and namespace = $2';
const IS_LIVE = `(expires_at is null or expires_at > ${NOW})`;
const SELECT = `select key, value, updated_at, expires_at from api_bridge.state_entries
  where ${IN_NAMESPACE} and ${IS_LIVE}`;
const NOTE_CHANGE = `insert into api_bridge.state_changes (id, run, made_at) values ($1, $2, ${NOW})
  on conflict do nothing returning 1`;
/** An instance that was frozen can still send a change after another has finished its run. */
const REMEMBER_CHANGES_MS = 3_600_000;

export class SqlStateStore implements StateStore {
  readonly #database: Database;

  constructor(database: Database) {
    this.#database = database;
  }

  async get({ tenant, namespace, key }: StatePlace): Promise<StateEntry | undefined> {
    const [row] = await this.#database.query<EntryRow>(`${SELECT} and key = $3`, [
      ...scopeValues(tenant, namespace),
      toColumn(key),
    ]);
    return row && toEntry(row);
  }

  async list(namespace: string, after: string, limit: number, tenant?: string): Promise<StateEntry[]> {
    const values = [...scopeValues(tenant, namespace), toColumn(after), limit];
    return (await this.#database.query<EntryRow>(`${SELECT} and key > $3 order by key limit $4`, values)).map(toEntry);
  }

  async namespaces(limit: number, tenant = ''): Promise<{ namespace: string; entries: number }[]> {
    const rows = await this.#database.query<{ namespace: string; entries: number }>(
      `select namespace, cast(count(*) as integer) as entries from api_bridge.state_entries
       where tenant = $1 and ${IS_LIVE} group by namespace order by namespace limit $2`,
      [toColumn(tenant), limit],
    );
    return rows.map(({ namespace, entries }) => ({ namespace: fromColumn(namespace), entries }));
  }

  async change(change: StoredChange): Promise<void> {
    const { once } = change;
    if (!once) {
      await this.#database.query(...statementFor(change));
      return;
    }
    // Made a second time after a crash, the change would undo whatever was stored in between.
    const note: Statement = [NOTE_CHANGE, [hash('sha256', once.occurrence, 'base64url'), once.runId]];
    await this.#database.commitGuarded([[note, statementFor(change)]]);
  }

  async clear(namespace: string, tenant?: string): Promise<void> {
    await this.#database.query(
      `delete from api_bridge.state_entries where ${IN_NAMESPACE}`,
      scopeValues(tenant, namespace),
    );
  }

  async expire(): Promise<void> {
    await this.#database.query(`delete from api_bridge.state_entries where expires_at <= ${NOW}`);
    await this.#database.query(
      `delete from api_bridge.state_changes where made_at < ${NOW} - ${REMEMBER_CHANGES_MS}
       and not exists (select 1 from api_bridge.runs where runs.id = state_changes.run and runs.input is not null)`,
    );
  }
}

function statementFor({ tenant, namespace, key, value, ttl }: StoredChange): Statement {
  const place = [...scopeValues(tenant, namespace), toColumn(key)];
  if (value === undefined) return [`delete from api_bridge.state_entries where ${IN_NAMESPACE} and key = $3`, place];
  return [
    `insert into api_bridge.state_entries (tenant, namespace, key, updated_at, expires_at, value)
     values ($1, $2, $3, ${NOW}, ${NOW} + $4, $5)
     on conflict (tenant, namespace, key) do update set
       updated_at = excluded.updated_at, expires_at = excluded.expires_at, value = excluded.value`,
    [...place, ttl ?? null, value],
  ];
}

function scopeValues(tenant: string | undefined, namespace: string): string[] {
  return [toColumn(tenant ?? ''), toColumn(namespace)];
}

function toEntry({ key, value, updated_at, expires_at }: EntryRow): StateEntry {
  return { key: fromColumn(key), value, updatedAt: updated_at, expiresAt: expires_at ?? undefined };
}
