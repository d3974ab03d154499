import type { NewRunColumns, OutcomeColumns } from './run-rows.ts';
import type { JournalRow } from './run-store.ts';

export type BegunRun = NewRunColumns & { started_at: number; holds_delivery: boolean; input: string };
export type AddedRun = NewRunColumns & { most_queued: number; input: string };
export type KeptRun = NewRunColumns & OutcomeColumns & { started_at: number };
/** With `erases`, its input and journal go. */
export type FinishedRun = Omit<OutcomeColumns, 'result'> & { id: string; result: string | null; erases: boolean };

export type PutAwayRun = { id: string; due_at: number; result: string };

/** What one batch does to one run. */
export interface RunChange {
  readonly id: string;
  begun?: BegunRun;
  dropped?: readonly number[];
  written?: readonly JournalRow[];
  finished?: FinishedRun;
  isReleased?: boolean;
  /** With `isReleased`: it waits, instead of going to the queue. */
  putAway?: PutAwayRun;
  added?: AddedRun;
  kept?: KeptRun;
  delivery?: 'open' | 'settled';
}

/** The changes of a batch by kind, which lets a database apply all of one kind at once. They apply in this order. */
export interface BatchChanges {
  begun?: BegunRun[];
  dropped?: { id: string; position: number }[];
  /** `start` and `length` find the row's data in the batch's `bytes`. */
  written?: { id: string; position: number; start: number; length: number }[];
  finished?: FinishedRun[];
  released?: string[];
  putAway?: PutAwayRun[];
  added?: AddedRun[];
  kept?: KeptRun[];
  deliveries?: { id: string; state: 'open' | 'settled' }[];
}

/** One commit's changes, of different runs, in the form that is cheapest to hand to a thread or a socket. */
export interface Batch {
  /** Higher than that of any earlier batch of this instance. */
  number: number;
  /** `BatchChanges` as JSON. */
  changes: string;
  bytes: Uint8Array;
}

/** The runs of a batch that were left out, with all their changes. */
export interface Unapplied {
  /** Their id or key was taken. */
  exists: string[];
  /** The queue had no room. */
  full: string[];
}

/** Stands for a change's names and numbers. */
const ROW_SIZE = 100;

/** Roughly, in bytes. */
export function sizeOf({ begun, added, finished, kept, written = [], dropped = [] }: RunChange): number {
  const outcome = finished ?? kept;
  let size = ROW_SIZE * (1 + written.length + dropped.length) + ((begun ?? added)?.input.length ?? 0);
  if (outcome) size += (outcome.result?.length ?? 0) + outcome.ending.length;
  for (const { data } of written) size += data.length;
  return size;
}

export function encodeBatch(number: number, changes: readonly RunChange[]): Batch {
  const sorted: BatchChanges = {};
  const data: Uint8Array[] = [];
  let start = 0;
  for (const change of changes) {
    const { id } = change;
    if (change.begun) sorted.begun = append(sorted.begun, change.begun);
    for (const position of change.dropped ?? []) sorted.dropped = append(sorted.dropped, { id, position });
    for (const row of change.written ?? []) {
      sorted.written = append(sorted.written, { id, position: row.position, start, length: row.data.length });
      data.push(row.data);
      start += row.data.length;
    }
    if (change.finished) sorted.finished = append(sorted.finished, change.finished);
    if (change.putAway) sorted.putAway = append(sorted.putAway, change.putAway);
    else if (change.isReleased) sorted.released = append(sorted.released, id);
    if (change.added) sorted.added = append(sorted.added, change.added);
    if (change.kept) sorted.kept = append(sorted.kept, change.kept);
    if (change.delivery) sorted.deliveries = append(sorted.deliveries, { id, state: change.delivery });
  }
  return { number, changes: JSON.stringify(sorted), bytes: Buffer.concat(data, start) };
}

function append<T>(list: T[] | undefined, item: T): T[] {
  if (!list) return [item];
  list.push(item);
  return list;
}
