import type { RunTrace } from '../../engine/trace.ts';
import type { RunFilter } from '../runs/run-store.ts';

export type TraceFilter = Omit<RunFilter, 'owner' | 'attention'>;

/** The traces of the last `traces.keep` finished runs. */
export interface TraceStore {
  /** It shares the trace's nested values, such as its `error`, so those must not change afterwards. */
  record(trace: RunTrace): void;
  /** The latest with this id: a message that is delivered again runs under the same one. */
  get(id: string): Promise<RunTrace | undefined>;
  /** By `startedAt` and then `id`, the highest first. The last to finish hides any earlier one with its id. */
  list(filter: TraceFilter): Promise<RunTrace[]>;
  /** Drops a tenant's traces. */
  forget(tenant: string): Promise<void>;
}
