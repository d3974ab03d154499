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

/** A part of a batch's `bytes`. A run's input and result are JSON themselves, and would be slow to escape once more. */
export type Span = [start: number, length: number];

/** A run's columns, with the long texts among them moved to the batch's `bytes`. */
export type Packed<Run> = {
  [Column in keyof Run]: Column extends 'input' | 'result' ? Span | Extract<Run[Column], null> : Run[Column];
};

/** The changes of a batch by kind, which lets a database apply all of one kind at once. They apply in this order. */
export interface BatchChanges {
  begun?: Packed<BegunRun>[];
  dropped?: { id: string; position: number }[];
  /** `start` and `length` find the row's data in the batch's `bytes`. */
  written?: { id: string; position: number; start: number; length: number }[];
  finished?: Packed<FinishedRun>[];
  released?: string[];
  putAway?: Packed<PutAwayRun>[];
  added?: Packed<AddedRun>[];
  kept?: Packed<KeptRun>[];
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
  const bytes = new BatchBytes();
  for (const { id, begun, dropped, written, finished, isReleased, putAway, added, kept, delivery } of changes) {
    if (begun) sorted.begun = append(sorted.begun, { ...begun, input: bytes.add(begun.input) });
    for (const position of dropped ?? []) sorted.dropped = append(sorted.dropped, { id, position });
    for (const { position, data } of written ?? []) {
      const [start, length] = bytes.add(data);
      sorted.written = append(sorted.written, { id, position, start, length });
    }
    if (finished) {
      const result = finished.result === null ? null : bytes.add(finished.result);
      sorted.finished = append(sorted.finished, { ...finished, result });
    }
    if (putAway) sorted.putAway = append(sorted.putAway, { ...putAway, result: bytes.add(putAway.result) });
    else if (isReleased) sorted.released = append(sorted.released, id);
    if (added) sorted.added = append(sorted.added, { ...added, input: bytes.add(added.input) });
    if (kept) sorted.kept = append(sorted.kept, { ...kept, result: bytes.add(kept.result) });
    if (delivery) sorted.deliveries = append(sorted.deliveries, { id, state: delivery });
  }
  return { number, changes: JSON.stringify(sorted), bytes: bytes.join() };
}

/** Gathers the parts of a batch's `bytes`, so that each is copied only once. Text becomes UTF-8. */
class BatchBytes {
  readonly #parts: { content: string | Uint8Array; start: number }[] = [];
  #length = 0;

  add(content: string | Uint8Array): Span {
    const start = this.#length;
    const length = Buffer.byteLength(content);
    this.#parts.push({ content, start });
    this.#length += length;
    return [start, length];
  }

  join(): Uint8Array {
    const bytes = Buffer.allocUnsafe(this.#length);
    for (const { content, start } of this.#parts) {
      if (typeof content === 'string') bytes.write(content, start);
      else bytes.set(content, start);
    }
    return bytes;
  }
}

function append<T>(list: T[] | undefined, item: T): T[] {
  if (!list) return [item];
  list.push(item);
  return list;
}
