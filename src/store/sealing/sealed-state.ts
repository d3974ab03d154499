import type { SharedState } from '../shared-state.ts';
import { keyHash } from '../sql/sql-state.ts';
import { isSealed, tokenPlace, type Vault } from './vault.ts';

/** Encrypts values where there is a key. Those that were stored in the clear still open, and are sealed when replaced. */
export function sealedState(state: SharedState, vault: Vault): SharedState {
  const opened = (key: string, text: string | undefined): string | undefined =>
    text !== undefined && isSealed(text) ? vault.unseal(text, tokenPlace(keyHash(key))) : text;
  return {
    get: async (key) => opened(key, await state.get(key)),
    set: async (key, value, ...rest) =>
      state.set(key, vault.canSeal ? await vault.seal(value, tokenPlace(keyHash(key))) : value, ...rest),
    take: async (key) => opened(key, await state.take(key)),
    async withLock(key, work) {
      // A refresh token must not be used up by an instance that then cannot store the next one.
      if (vault.canSeal) await vault.prepare();
      return state.withLock(key, work);
    },
  };
}
