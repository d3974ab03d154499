import type { Cancellation } from '../../base/cancellation.ts';
import type { Json } from '../../data/json.ts';

export interface StatePlace {
  /** Steps leave it out: their run's port fills it in. */
  readonly tenant?: string;
  readonly namespace: string;
  readonly key: string;
}

export interface StateChange extends StatePlace {
  /** Undefined deletes the entry. */
  readonly value: Json | undefined;
  /** In milliseconds. */
  readonly ttl?: number;
  /** Names a change that its run may send again. Only the first to arrive is made. */
  readonly once?: { readonly runId: string; readonly occurrence: string };
}

/** What `state` steps keep between runs. With `whileAway`, a call waits out an outage of the store. */
export interface State {
  get(place: StatePlace, whileAway?: Cancellation): Promise<Json | undefined>;
  change(change: StateChange, whileAway?: Cancellation): Promise<void>;
}

/** In characters. Together they fit one of PostgreSQL's index entries, however they are escaped. */
export const LONGEST_STATE_NAME = { namespace: 128, key: 255 } as const;
export const LARGEST_STATE_VALUE = 2 ** 20;
