import type { Cancellation } from '../../base/cancellation.ts';
import type { Json } from '../../data/json.ts';

export interface OutgoingSignal {
  key: string;
  /** By default a digest of the value. */
  id: string | undefined;
  value: Json;
  /** Only that tenant's runs can take it. */
  tenant?: string;
}

export interface SignalWait {
  runId: string;
  /** Tells this `await` from the run's others. */
  name: string;
  key: string;
  tenant?: string;
  /** Changes when the run is tried again after a rollback. It then takes no signal that was meant for it before. */
  round: number;
  /** The run had written before it began to wait. */
  followsWrite: boolean;
  /** One of those writes has a compensation. */
  followsUndoable: boolean;
  /** The run outlives this instance, and its place in line with it. */
  isLasting: boolean;
  cancellation: Cancellation;
  /** Called whenever no signal is there yet. Gives what to call before looking again, as the run may be put away until then. */
  onPending(): () => void;
}

/** An `await` that its run will not reach. */
export type ForgoneWait = Pick<SignalWait, 'runId' | 'key' | 'tenant' | 'round'>;

export interface Signals {
  /** Resolves once it is stored. With `whileAway`, it waits out an outage of the store. */
  send(signal: OutgoingSignal, whileAway?: Cancellation): Promise<void>;
  /** Resolves with the signal's value. */
  receive(wait: SignalWait): Promise<Json>;
  /** Signals with this key may be about a write that is undone, so they are to confirm no other attempt's. */
  forgo(wait: ForgoneWait, whileAway?: Cancellation): Promise<void>;
}

export const LONGEST_SIGNAL_KEY = 1000;
export const LARGEST_SIGNAL = 2 ** 20;
