import { parseOwnJson, stringifyJson } from '../data/json-text.ts';
import type { State } from '../engine/ports/state.ts';
import { untilStored } from '../store/outage-retry.ts';
import type { StateStore } from '../store/state/state-store.ts';

/** Gives `state` steps the store's entries. */
export function storedState(store: StateStore): State {
  return {
    async get(place, whileAway) {
      const entry = await untilStored(() => store.get(place), whileAway);
      return entry && parseOwnJson(entry.value);
    },
    change(change, whileAway) {
      const value = change.value === undefined ? undefined : stringifyJson(change.value);
      return untilStored(() => store.change({ ...change, value }), whileAway);
    },
  };
}
