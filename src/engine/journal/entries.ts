import type { Json } from '../../data/json.ts';
import type { FailureCode } from '../../failure/codes.ts';

/** When a write with no known outcome may be sent again. */
export type Repeat = 'always' | 'afterCrash' | 'never';

/** What an effect gave. */
export interface Payload {
  value: Json;
  bytes?: Uint8Array;
}

interface Stamp {
  /** Entries are numbered in the order in which they happened. */
  position: number;
  name: string;
  /** How long the run had been running, and the time of day, both in milliseconds. */
  at: number;
  wall: number;
  /** In a run that can `await`: how much of `at` counts towards its default timeout. */
  worked?: number;
  payload?: Payload;
}

/** A write is about to leave. */
export interface Intent extends Stamp {
  kind: 'intent';
  step: string;
  /** A digest of what it asks for. The request itself may hold secrets, so it is never stored. */
  request?: string;
  repeat: Repeat;
  /** What its derived key was made from. */
  generation: number;
  /** A digest of a key that the author wrote. */
  key?: string;
  /** A compensation would undo it. */
  undoable?: true;
}

/** How a read, a wait or a write ended. */
export interface Result extends Stamp {
  kind: 'result';
  /** The position of a write's intent. */
  intent?: number;
  request?: string;
  failure?: { code: FailureCode; detail: string; harmless?: boolean; upstreamStatus?: number };
  /** It is a signal, which no rerun could get again. */
  taken?: true;
  /** A person said that the write happened. The payload is the output of its whole step. */
  settled?: true;
}

/** Stands for all the entries of a finished pass or plugin step, or of the rounds of a step so far. */
export interface Fold extends Stamp {
  kind: 'fold';
  /** Ids of the steps in it that wrote, and of the optional ones that failed. */
  written: string[];
  partial: string[];
  /** With writes: a digest of all that it read from outside itself. */
  inputs?: string;
  generation: number;
  /** The round that comes next. */
  round?: number;
}

/** What became of an uncertain write that the run went on from: found out by a `catch` entry, or told by a person. */
export interface Verdict extends Stamp {
  kind: 'verdict';
  intent: number;
  happened: boolean;
  byPerson?: true;
}

/** A person, or a caller's repeat, has changed the journal. Only entries after this one must all be met again. */
export interface Revision extends Stamp {
  kind: 'revision';
  /** Goes into derived keys from here on, so that none stands for both an old request and a new one. */
  generation: number;
  /** Digests of the author's keys under which a write was made and then undone. */
  spentKeys: string[];
  /** Writes that count as failed though the upstream may have made them. The same request keeps its key. */
  answered: { step: string; request: string; generation: number }[];
  /** The generation since which no write was undone. Signals from before it answered writes that no longer stand. */
  signalsSince?: number;
  /** The run is only to be undone. */
  undoes?: true;
}

export interface Note extends Stamp {
  /**
   * - `values`: what volatile functions and the cache gave, in order.
   * - `event`: a step failed, a timeout passed or the run was cancelled, at this point among its siblings' results.
   * - `absorbed`: `catch` or `optional` let the run go on from a step's failure.
   * - `undone`: a step's compensation completed.
   */
  kind: 'values' | 'event' | 'absorbed' | 'undone';
}

/** The run was put away. Unlike the time after a crash, the time until it is taken up again counts. */
export interface PutAway extends Stamp {
  kind: 'putAway';
  forSignal: boolean;
}

export type Entry = PutAway | Intent | Result | Fold | Verdict | Revision | Note;

/** An entry that has no place in a journal yet. */
export type Draft<T = Entry> = T extends Entry ? Omit<T, 'position' | 'at' | 'wall' | 'worked'> : never;

export const CANCEL_EVENT = '#cancel';
