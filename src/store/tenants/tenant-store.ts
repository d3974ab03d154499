/** A tenant that was added through the API. */
export interface StoredTenant {
  id: string;
  /** New when the id is added, and kept when it is replaced. It tells a tenant from an earlier one with its id. */
  life: string;
  revision: number;
  /** It takes no new runs, and is erased once those that it has have ended. */
  isRemoved: boolean;
  /** JSON text, which the store keeps encrypted. Throws if this instance has another key. */
  settings(): string;
}

export interface TenantStore {
  all(): Promise<StoredTenant[]>;
  get(id: string): Promise<StoredTenant | undefined>;
  /** Undefined while an earlier tenant with this id is being removed. */
  put(id: string, settings: string): Promise<StoredTenant | undefined>;
  /** False if there is no such tenant. */
  markRemoved(id: string): Promise<boolean>;
  /** The ids of its runs that have not ended, and that nobody has asked to cancel. */
  runsToCancel(id: string): Promise<string[]>;
  /** Erases a removed tenant with all that was kept for it. Does nothing while one of its stored runs has not ended. */
  erase(id: string): Promise<void>;
  /** `listener` hears that a tenant has changed, on any instance. With no id, any may have. */
  onChange(listener: (id: string | undefined) => void): void;
  /** `duty` is done about once a second, while the store can be reached. */
  regularly(duty: () => Promise<void>): void;
}
