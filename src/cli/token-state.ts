import { silentLog } from '../base/log.ts';
import type { Config } from '../config/schema.ts';
import { Failure } from '../failure/failure.ts';
import { openStore } from '../store/open-store.ts';
import type { SharedState } from '../store/shared-state.ts';
import type { Store } from '../store/store.ts';

/**
 * The real store's state, opened only when a connection needs its refresh token. A run with no server keeps nothing
 * else, but a rotated token that it dropped would be lost for good.
 */
export function lazyTokenState(config: Config, dataFolder: string): SharedState & { close(): Promise<void> } {
  let store: Promise<Store> | undefined;
  const state = async (): Promise<SharedState> => {
    store ??= openStore({ url: config.store, dataFolder, config, log: silentLog });
    try {
      return (await store).state;
    } catch (error) {
      throw new Failure(
        'upstream_auth_failed',
        `The store of refresh tokens cannot be opened. ${(error as Error).message}`,
        { harmless: true },
      );
    }
  };
  return {
    get: async (key) => (await state()).get(key),
    set: async (key, value, expiresAt) => (await state()).set(key, value, expiresAt),
    take: async (key) => (await state()).take(key),
    withLock: async (key, work) => (await state()).withLock(key, work),
    close: async () => (await store?.catch(() => undefined))?.close(),
  };
}
