import type { StateChange, StatePlace } from '../../engine/ports/state.ts';

export interface StateEntry {
  key: string;
  /** JSON text, which the store does not read. */
  value: string;
  /** Milliseconds since the epoch. */
  updatedAt: number;
  expiresAt: number | undefined;
}

export type StoredChange = Omit<StateChange, 'value'> & { value: string | undefined };

/** The entries of `state` steps. One that has expired is as if it were deleted. */
export interface StateStore {
  get(place: StatePlace): Promise<StateEntry | undefined>;
  /** In order of key, from the first after `after`. */
  list(namespace: string, after: string, limit: number, tenant?: string): Promise<StateEntry[]>;
  /** The first that have entries, by name. */
  namespaces(limit: number, tenant?: string): Promise<{ namespace: string; entries: number }[]>;
  change(change: StoredChange): Promise<void>;
  /** Deletes a whole namespace. */
  clear(namespace: string, tenant?: string): Promise<void>;
  /** Frees the room of expired entries, and forgets the changes that no run can send again. */
  expire(): Promise<void>;
}
