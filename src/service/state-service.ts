import { type Caller, permit } from '../access/caller.ts';
import type { Log } from '../base/log.ts';
import type { Json } from '../data/json.ts';
import { parseOwnJson, stringifyJson } from '../data/json-text.ts';
import { formatSize } from '../data/quantities.ts';
import { LARGEST_STATE_VALUE, LONGEST_STATE_NAME, type StatePlace } from '../engine/ports/state.ts';
import { Failure } from '../failure/failure.ts';
import type { StateEntry, StateStore } from '../store/state/state-store.ts';
import { checkTenant, type KnownTenants } from './known-tenant.ts';

export interface StateView {
  key: string;
  value: Json;
  updatedAt: string;
  expiresAt?: string;
}

/** What editors can do with the entries of `state` steps. */
export interface StateService {
  namespaces(caller: Caller, tenant?: string): ReturnType<StateStore['namespaces']>;
  /** In order of key. `next` is the `cursor` of the page after this one. */
  list(
    caller: Caller,
    namespace: string,
    cursor?: string,
    tenant?: string,
  ): Promise<{ entries: StateView[]; next?: string }>;
  get(caller: Caller, place: StatePlace): Promise<StateView>;
  put(caller: Caller, place: StatePlace, value: Json, ttl?: number): Promise<void>;
  /** With no key, the whole namespace. */
  delete(caller: Caller, namespace: string, key?: string, tenant?: string): Promise<void>;
}

/** Each entry can have a mebibyte. */
const PAGE_SIZE = 25;
const NAMESPACES_LISTED = 1000;
const LATEST_DATE = 8.64e15;

export function createStateService(store: StateStore, tenants: KnownTenants, log: Log): StateService {
  return {
    async namespaces(caller, tenant) {
      await admit(caller, { tenant }, tenants);
      return store.namespaces(NAMESPACES_LISTED, tenant);
    },
    async list(caller, namespace, cursor = '', tenant) {
      await admit(caller, { tenant, namespace }, tenants);
      const found = await store.list(namespace, cursor, PAGE_SIZE + 1, tenant);
      const entries = found.slice(0, PAGE_SIZE).map(viewOf);
      return { entries, next: found.length > PAGE_SIZE ? entries.at(-1)?.key : undefined };
    },
    async get(caller, place) {
      await admit(caller, place, tenants);
      const entry = await store.get(place);
      if (!entry) throw new Failure('not_found', 'The namespace has no entry with this key.');
      return viewOf(entry);
    },
    async put(caller, place, content, ttl) {
      await admit(caller, place, tenants);
      const value = stringifyJson(content);
      if (Buffer.byteLength(value) > LARGEST_STATE_VALUE)
        throw new Failure('body_too_large', `A "value" can have at most ${formatSize(LARGEST_STATE_VALUE)}.`);
      await store.change({ ...place, value, ttl });
      log.info({ audit: 'state.put', caller: caller.name, ...place }, 'State set');
    },
    async delete(caller, namespace, key, tenant) {
      await admit(caller, { tenant, namespace, key }, tenants);
      await (key === undefined
        ? store.clear(namespace, tenant)
        : store.change({ tenant, namespace, key, value: undefined }));
      log.info({ audit: 'state.delete', caller: caller.name, tenant, namespace, key }, 'State deleted');
    },
  };
}

async function admit(caller: Caller, place: Partial<StatePlace>, tenants: KnownTenants): Promise<void> {
  permit(caller, 'edit');
  for (const part of ['namespace', 'key'] as const) {
    const longest = LONGEST_STATE_NAME[part];
    if (place[part] === '' || (place[part]?.length ?? 0) > longest)
      throw new Failure('bad_request', `A ${part} must have 1 to ${longest} characters.`);
  }
  await checkTenant(place.tenant, tenants);
}

function viewOf({ key, value, updatedAt, expiresAt }: StateEntry): StateView {
  return {
    key,
    value: parseOwnJson(value),
    updatedAt: new Date(updatedAt).toISOString(),
    expiresAt: expiresAt === undefined ? undefined : new Date(Math.min(expiresAt, LATEST_DATE)).toISOString(),
  };
}
