import { silentLog } from '../base/log.ts';
import type { Config } from '../config/schema.ts';
import type { State } from '../engine/ports/state.ts';
import { Failure } from '../failure/failure.ts';
import { storedState } from '../service/stored-state.ts';
import { openStore } from '../store/open-store.ts';
import type { SharedState } from '../store/shared-state.ts';
import type { Store } from '../store/store.ts';

/** The two things that a run with no server keeps: rotated refresh tokens, and the entries of `state` steps. */
export interface RealStore {
  readonly tokenState: SharedState;
  readonly workflowState: State;
  /** Rejects with a StartError. */
  open(): Promise<Store>;
  close(): Promise<void>;
}

/** It is opened only when it is needed, so that most runs work beside a server that holds the data folder. */
export function lazyRealStore(config: Config, dataFolder: string): RealStore {
  let store: Promise<Store> | undefined;
  const open = (): Promise<Store> => {
    store ??= openStore({
      url: config.store,
      dataFolder,
      key: process.env.BRIDGE_STORE_KEY || undefined,
      config,
      // Opening it may upgrade it.
      log: { ...silentLog, info: (_fields, message) => process.stderr.write(`${message}.\n`) },
    });
    return store;
  };
  const tokens = async (): Promise<SharedState> => {
    try {
      return (await open()).tokens;
    } catch (error) {
      throw new Failure(
        'upstream_auth_failed',
        `The store of refresh tokens cannot be opened. ${(error as Error).message}`,
        { harmless: true },
      );
    }
  };
  const entries = async (): Promise<State> => storedState((await open()).workflowState);
  return {
    tokenState: {
      get: async (key) => (await tokens()).get(key),
      set: async (...entry) => (await tokens()).set(...entry),
      take: async (key) => (await tokens()).take(key),
      withLock: async (key, work) => (await tokens()).withLock(key, work),
    },
    workflowState: {
      get: async (place, whileAway) => (await entries()).get(place, whileAway),
      change: async (change, whileAway) => (await entries()).change(change, whileAway),
    },
    open,
    close: async () => (await store?.catch(() => undefined))?.close(),
  };
}
