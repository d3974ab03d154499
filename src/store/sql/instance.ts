import type { Batch, Unapplied } from '../runs/batch.ts';

/** An instance that has been silent for this long is taken for dead. */
export const LAPSE_MS = 10_000;
export const BEATS_PER_LAPSE = 10;

/**
 * This process, as its database knows it. Its runs are marked with its current lease, and it can change them only
 * while that lease exists. Another instance that takes it for dead ends the lease, and with it all those claims at once.
 */
export interface Instance {
  /** New at each start. */
  readonly id: string;
  readonly lapseMs: number;
  readonly isClosed: boolean;
  /** No other instance can have ended the lease yet, by this process's monotonic clock. */
  readonly holdsLease: boolean;
  /** The id of the current lease. After a loss, it takes a new one. */
  lease(): Promise<string>;
  /** Whether that lease is not known to be lost. */
  isCurrent(lease: string): boolean;
  /** Renews the lease now, or finds it lost. */
  beat(): Promise<void>;
  onLeaseLost(listener: () => void): void;
  /** `duty` is done after each beat; if it fails, the next beat does it again. */
  afterEachBeat(duty: () => Promise<void>): void;
  /**
   * Applies a batch whole or not at all. One that is sent again after a lost answer gives that answer, and changes
   * nothing. Undefined if the lease has ended.
   */
  commit(lease: string, batch: Batch): Promise<Unapplied | undefined>;
  /** The condition that the lease given as `parameter` exists. It then lasts until the statement is committed. */
  sqlHasLease(parameter: string): string;
  /** The condition that the instance in `column` has just been heard from. */
  sqlIsAlive(column: string): string;
}
