import type { Json } from '../../data/json.ts';
import type { JournalChange, JournalRow } from '../ports/journal.ts';
import { CANCEL_EVENT, type Draft, type Entry, type Revision } from './entries.ts';
import { Ledger, type LedgerWrite, wasAnswered } from './ledger.ts';
import { CATCH, isUnder, pathOf, pathsAround, stepPathOf, undoneBy } from './names.ts';
import { factsOf, moveToRow, payloadOf } from './rows.ts';
import type { SecretMask } from './secret-mask.ts';

export type Settlement = { happened: true; output: Json } | { happened: false };

export interface Revised {
  change: JournalChange;
  /** Of the journal as it will be. */
  ledger: Ledger;
}

type Carried = Pick<Revision, 'spentKeys' | 'answered' | 'signalsSince' | 'undoes'>;

const NOT_MADE = 'A person settled the write as not made.';

/**
 * Rerun, settle and undo. Each only edits the journal of a run that has ended: the run then goes through its workflow
 * again, is given whatever is still recorded, and does the rest anew.
 */
export class Reviser {
  readonly ledger: Ledger;
  readonly #rows: readonly JournalRow[];
  readonly #entries: Entry[];
  readonly #generation: number;
  readonly #now: number;
  readonly #mask: SecretMask;
  readonly #carried: Carried;

  /** `generation` must be higher than any that the run has had. */
  constructor(rows: readonly JournalRow[], generation: number, now: number, mask: SecretMask) {
    this.#mask = mask;
    this.#rows = rows;
    this.#entries = rows.map(factsOf);
    this.#generation = generation;
    this.#now = now;
    this.ledger = new Ledger(this.#entries);
    const {
      spentKeys = [],
      answered = [],
      signalsSince,
      undoes,
    } = this.#entries.findLast((entry) => entry.kind === 'revision') ?? {};
    this.#carried = { spentKeys, answered, signalsSince, undoes };
  }

  /** The last attempt added to the writes that stand. */
  get gotFurther(): boolean {
    const began = this.#entries.findLast(({ kind }) => kind === 'revision')?.position ?? -1;
    const { standing, folds } = this.ledger;
    return [...standing.flatMap(positionsOf), ...folds.map(({ position }) => position)].some((each) => each > began);
  }

  /** Keeps each write that stands, and all that came before it. Whatever failed or was undone is to run again. */
  rerun(spentEarlier: readonly string[] = []): Revised {
    const { standing, uncertain, folds, writes } = this.ledger;
    const kept = [...standing, ...uncertain];
    // A signal that came after a write may be the answer to it, so it must not answer the write that takes its place.
    const firstUndone = writes.find(({ state }) => state === 'undone')?.intent.position ?? Infinity;
    const signals = this.#entries.filter(
      (entry) =>
        entry.kind === 'result' && entry.taken && entry.position < firstUndone && !this.ledger.isUndone(entry.name),
    );
    // A cancelled run was undone too, and its journal erased.
    const signalsSince =
      firstUndone < Infinity || this.#rows.length === 0 ? this.#generation : this.#carried.signalsSince;
    const cut = [...kept.map(({ intent }) => intent), ...folds, ...signals].reduce(
      (last, each) => Math.max(last, each.position),
      -1,
    );
    const isRelied = this.#failuresReliedOn(kept, cut);
    // A called workflow that failed, was undone and was gone on from is part of such a failure.
    const undone = this.#pathsOf((entry) => entry.kind === 'undone' && !isRelied(entry.name, entry.position));
    const isUndone = (name: string): boolean => [...pathsAround(name)].some((path) => undone.has(path));
    const stands = new Set(standing.flatMap(positionsOf));
    const inDoubt = new Set(uncertain.map(({ intent }) => intent.position));
    const keeps = (entry: Entry): boolean => {
      if (isUndone(entry.name)) return false;
      if (stands.has(entry.position) || inDoubt.has(entry.position)) return true;
      if (isRelied(entry.name, entry.kind === 'verdict' ? entry.intent : entry.position)) return true;
      return isPlainRead(entry) && entry.position <= cut && undoneBy(entry.name) === undefined;
    };
    const answered = writes
      .filter((write) => mayHaveBeenMade(write) && !keeps(write.intent) && !isUndone(write.intent.name))
      .flatMap(({ intent: { name, request, generation } }) =>
        request ? [{ step: stepPathOf(name), request, generation }] : [],
      );
    const stillAnswered = this.#carried.answered.filter(({ step }) => !isUndone(step));
    const spentKeys = [...new Set([...this.#carried.spentKeys, ...this.ledger.spentKeys, ...spentEarlier])];
    return this.#revise(keeps, [], { spentKeys, signalsSince, answered: [...stillAnswered, ...answered] });
  }

  /** The run is to be undone. Compensations that failed are tried again. */
  undo(): Revised {
    const failed = new Set(this.ledger.writes.filter(({ state }) => state === 'failed').flatMap(positionsOf));
    const keeps = (entry: Entry): boolean => {
      if (undoneBy(entry.name) === undefined || this.ledger.isUndone(entry.name)) return true;
      const isWrite =
        entry.kind === 'intent' || entry.kind === 'verdict' || (entry.kind === 'result' && entry.intent !== undefined);
      return isWrite ? !failed.has(entry.position) : isPlainRead(entry);
    };
    return this.#revise(keeps, [], { ...this.#carried, undoes: true });
  }

  settle(write: LedgerWrite, settlement: Settlement): Revised {
    const { intent, result } = write;
    const { name, position } = intent;
    const payload = settlement.happened ? { value: settlement.output } : undefined;
    if (this.#hasBuiltOn(write)) {
      const verdict = {
        kind: 'verdict',
        name,
        intent: position,
        happened: settlement.happened,
        byPerson: true,
        payload,
      } as const;
      return this.#revise(() => true, [verdict], this.#carried);
    }
    const absorbed = this.#pathsOf((entry) => entry.kind === 'absorbed' && !isUnder(name, entry.name));
    const scope = undoneBy(name) ?? '';
    const cutShort = new Set(
      this.ledger.writes.filter((each) => each.state === 'failed' && wasCutShort(each.result)).flatMap(positionsOf),
    );
    // Whatever followed from the write's failure must be decided anew.
    const followedFromIt = (entry: Entry): boolean =>
      entry.position > position &&
      isUnder(entry.name, scope) &&
      ![...pathsAround(entry.name)].some((path) => absorbed.has(path)) &&
      (entry.kind === 'absorbed' ||
        (entry.kind === 'event' && entry.name !== CANCEL_EVENT) ||
        (entry.kind === 'result' && entry.intent === undefined && wasCutShort(entry)) ||
        cutShort.has(entry.position));
    const outcome = payload ? { settled: true as const, payload } : this.#asNotMade(write);
    const keeps = (entry: Entry): boolean => !result || (entry !== result && !followedFromIt(entry));
    return this.#revise(keeps, [{ kind: 'result', name, intent: position, ...outcome }], this.#carried);
  }

  /** The step keeps the error that it had, so that `catch` entries match as they would have. */
  #asNotMade({ result }: LedgerWrite): Pick<Draft & { kind: 'result' }, 'failure' | 'payload'> {
    const row = this.#rows.find(({ position }) => position === result?.position);
    if (!row || !result?.failure || result.failure.code === 'interrupted')
      return { failure: { code: 'write_not_made', detail: NOT_MADE, harmless: true } };
    return {
      failure: { ...result.failure, upstreamStatus: unlessSuccess(result.failure.upstreamStatus), harmless: true },
      payload: payloadOf(row, this.#mask),
    };
  }

  /** The run went on from the write's failure, and wrote more. That cannot be played differently now. */
  #hasBuiltOn({ intent }: LedgerWrite): boolean {
    const passed = this.#entries.find(
      (entry) => entry.kind === 'absorbed' && entry.position > intent.position && isUnder(intent.name, entry.name),
    );
    const isLater = ({ position }: Entry): boolean => passed !== undefined && position > passed.position;
    return this.#entries.some(
      (entry) => isLater(entry) && (entry.kind === 'intent' || (entry.kind === 'fold' && entry.written.length > 0)),
    );
  }

  /**
   * A write may have been made only because another step failed, as in a `catch` entry that pays by a second route.
   * Trying the first route again could then pay twice, so such a failure stays as it was.
   */
  #failuresReliedOn(kept: readonly LedgerWrite[], cut: number): (name: string, position: number) => boolean {
    const foundLater = new Set(
      kept.filter(({ verdict }) => verdict).flatMap(({ intent }) => [...pathsAround(intent.name)]),
    );
    const until = new Map<string, number>();
    for (const { name, position } of [...kept.map(({ intent }) => intent), ...this.ledger.folds]) {
      for (const path of pathsAround(name)) if (path.endsWith(`/${CATCH}`)) until.set(path.slice(0, -2), position);
    }
    for (const { kind, name, position } of this.#entries) {
      if (kind === 'absorbed' && (position < cut || foundLater.has(name))) until.set(name, position);
    }
    return (name, position) => [...pathsAround(name)].some((path) => position <= (until.get(path) ?? -1));
  }

  #pathsOf(isWanted: (entry: Entry) => boolean): Set<string> {
    return new Set(this.#entries.filter(isWanted).map(({ name }) => pathOf(name)));
  }

  #revise(keeps: (entry: Entry) => boolean, drafts: Draft[], carried: Carried): Revised {
    const revision: Draft = { kind: 'revision', name: '#revision', generation: this.#generation, ...carried };
    const first = (this.#entries.at(-1)?.position ?? -1) + 1;
    const added = [...drafts, revision].map(
      (draft, index): Entry => ({ ...draft, position: first + index, at: 0, wall: this.#now }),
    );
    const kept: Entry[] = [];
    const drop: number[] = [];
    for (const entry of this.#entries) {
      if (entry.kind !== 'revision' && keeps(entry)) kept.push(entry);
      else drop.push(entry.position);
    }
    return {
      change: { add: added.map((entry) => moveToRow(entry, this.#mask)), drop },
      ledger: new Ledger([...kept, ...added]),
    };
  }
}

/** A success that could not be read must not go on counting as one, once a person has said that nothing happened. */
function unlessSuccess(status: number | undefined): number | undefined {
  return status !== undefined && status < 300 ? undefined : status;
}

function positionsOf({ intent, result, verdict }: LedgerWrite): number[] {
  return [intent, result, verdict].flatMap((entry) => entry?.position ?? []);
}

function isPlainRead(entry: Entry): boolean {
  if (entry.kind === 'result') return entry.intent === undefined && entry.failure === undefined;
  return entry.kind === 'values' || entry.kind === 'fold';
}

export function wasCutShort(result: LedgerWrite['result']): boolean {
  return result?.failure?.code === 'cancelled' || result?.failure?.code === 'timeout';
}

/** It failed only by the workflow's own judgement: a success did not meet `expect`, or a `catch` entry gave it up. */
function mayHaveBeenMade({ state, result, verdict }: LedgerWrite): boolean {
  return state === 'failed' && (verdict ? !verdict.byPerson : wasAnswered(result));
}
