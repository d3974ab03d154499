/** Small values that outlive a restart, and that all instances see: refresh tokens and sign-ins. */
export interface SharedState {
  /** Undefined if it was never set, or has expired. */
  get(key: string): Promise<string | undefined>;
  /** Resolves once it is stored for good. `expiresAt` is in milliseconds since the epoch. It is erased with its `tenant`. */
  set(key: string, value: string, expiresAt?: number, tenant?: string): Promise<void>;
  /** Deletes it and gives what it held. Of several concurrent calls, only one gets the value. */
  take(key: string): Promise<string | undefined>;
  /** Runs `work` while no other holder of this key's lock does, on any instance. */
  withLock<T>(key: string, work: () => Promise<T>): Promise<T>;
}
