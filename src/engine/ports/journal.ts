export interface JournalRow {
  /** Unique within its run. */
  position: number;
  /** The store does not read it. */
  data: Uint8Array;
}

export interface JournalChange {
  /** At positions that the journal does not hold. */
  add: readonly JournalRow[];
  /** Positions to delete. None is among `add`, but one may have been added by an earlier change that is still pending. */
  drop: readonly number[];
}

/** Where one run's journal is kept. */
export interface JournalStore {
  /** In order of position. Given once, so that the store does not keep it in memory. */
  takeJournal(): JournalRow[];
  /** No other instance can have taken the run yet, by this instance's monotonic clock. */
  readonly holdsLease: boolean;
  /** One of its changes is waiting for the store to come back. */
  readonly isStalled: boolean;
  /** False for a new run while it is certain that nothing of it is stored. */
  readonly mayBeStored: boolean;
  /** Resolves once `holdsLease` is true. */
  renewLease(): Promise<void>;
  /** Waits out an outage. Rejects if the run is no longer this instance's, or cannot be stored in the first place. */
  commit(change: JournalChange): Promise<void>;
}
