import type { Cancellation } from '../../base/cancellation.ts';
import type { JournalRow } from '../ports/journal.ts';
import type { Entry, Intent, Result, Revision, Verdict } from './entries.ts';
import { isUnder, pathsAround, stepPathOf } from './names.ts';
import { factsOf } from './rows.ts';

/** An entry that the run has not met yet. */
export interface Recorded<T extends Entry = Entry> {
  readonly entry: T;
  readonly row: JournalRow;
}

export interface RecordedWrite {
  readonly intent: Intent;
  readonly result: Recorded<Result> | undefined;
  readonly verdict: Recorded<Verdict> | undefined;
}

/** Something that the run wants to do, and that the journal has no result for. */
export interface Held {
  readonly name: string;
  /** It only lets time pass, or waits for a worker. */
  readonly isWait: boolean;
  /** Why the run cannot go on with it, if it cannot. */
  readonly obstacle?: string;
}

interface Waiter {
  readonly name: string;
  go(): void;
}

export interface ReplayEvents {
  /** An entry is about to be given. */
  reached(entry: Entry): void;
  /** All that is recorded has been given. Unless this says true, what is held stays so. */
  ended(held: readonly Held[]): boolean;
}

/**
 * Gives a run its recorded results again, in the order in which they came the first time. It gives one, lets the run
 * get as far as it can, and then gives the earliest of those that the run is waiting for. Whatever is not recorded is
 * held until nothing is left to give, so nothing is sent before the whole journal is known to fit.
 */
export class Replay {
  isOver = false;
  readonly revision: Revision | undefined;
  readonly last: Entry;
  readonly #events: ReplayEvents;
  /** By kind and name. A plugin that runs its children twice gives two entries one name. */
  readonly #unmet = new Map<string, Recorded[]>();
  readonly #byIntent = new Map<string, Recorded>();
  readonly #paths = new Set<string>();
  readonly #generations = new Map<string, number>();
  /** The latest first. */
  readonly #turns: (Waiter & { entry: Entry })[] = [];
  readonly #halts: Waiter[] = [];
  readonly #held = new Set<Waiter & Held>();
  readonly #plugins = new Set<{ path: string }>();
  #busy = 0;
  #isDue = false;

  /** `rows` is not empty. */
  constructor(rows: readonly JournalRow[], events: ReplayEvents) {
    this.#events = events;
    const recorded = rows.map((row) => ({ entry: factsOf(row), row }));
    for (const each of recorded) this.#index(each);
    const entries = recorded.map(({ entry }) => entry);
    this.revision = entries.findLast((entry) => entry.kind === 'revision');
    this.last = entries.at(-1) as Entry;
    this.#advanceSoon();
  }

  *unmet(): Generator<Entry> {
    for (const list of this.#unmet.values()) for (const { entry } of list) yield entry;
    for (const { entry } of this.#byIntent.values()) yield entry;
  }

  /** It is from before a rerun or a settlement, so the run may rightly have changed around it. */
  isEarlier({ position }: Entry): boolean {
    return position < (this.revision?.position ?? -1);
  }

  hasEntriesUnder(path: string): boolean {
    return this.#paths.has(path);
  }

  /** What the derived keys of a step were made from, if it has written. */
  generationOf(stepPath: string): number | undefined {
    return this.#generations.get(stepPath);
  }

  peek<Kind extends Entry['kind']>(kind: Kind, name: string): Recorded<Entry & { kind: Kind }> | undefined {
    return this.#unmet.get(`${kind} ${name}`)?.[0] as Recorded<Entry & { kind: Kind }> | undefined;
  }

  take<Kind extends Entry['kind']>(kind: Kind, name: string): Recorded<Entry & { kind: Kind }> | undefined {
    const list = this.#unmet.get(`${kind} ${name}`);
    if (list?.length === 1) this.#unmet.delete(`${kind} ${name}`);
    return list?.shift() as Recorded<Entry & { kind: Kind }> | undefined;
  }

  takeWrite(name: string): RecordedWrite | undefined {
    const intent = this.take('intent', name)?.entry;
    if (!intent) return undefined;
    const [result, verdict] = ['result', 'verdict'].map((kind) => {
      const recorded = this.#byIntent.get(`${kind} ${intent.position}`);
      this.#byIntent.delete(`${kind} ${intent.position}`);
      return recorded;
    });
    return { intent, result, verdict } as RecordedWrite;
  }

  /** Calls `go` when it is this entry's turn. */
  atTurn(entry: Entry, go: () => void): void {
    const after = this.#turns.findLastIndex((turn) => turn.entry.position > entry.position);
    this.#turns.splice(after + 1, 0, { entry, name: entry.name, go });
    this.#advanceSoon();
  }

  turn(entry: Entry): Promise<void> {
    return new Promise((go) => this.atTurn(entry, go));
  }

  /** For a failure that is not recorded. It comes after all that is, or it could keep the run from a recorded write. */
  afterRecorded(name: string): Promise<void> {
    return new Promise((go) => {
      this.#halts.push({ name, go });
      this.#advanceSoon();
    });
  }

  /** Resolves when the replay is over, or rejects harmlessly if `cancellation` strikes before that. */
  hold(held: Held, cancellation?: Cancellation): Promise<void> {
    return new Promise((resolve, reject) => {
      if (cancellation?.reason) return reject(cancellation.reason.with({ harmless: true }));
      const unsubscribe = cancellation?.subscribe((reason) => {
        this.#held.delete(waiter);
        reject(reason.with({ harmless: true }));
      });
      const go = (): void => {
        unsubscribe?.();
        resolve();
      };
      const waiter = { ...held, go };
      this.#held.add(waiter);
      this.#advanceSoon();
    });
  }

  /** The run cannot get as far as it did until `work` ends, so no result is given meanwhile. */
  during<T>(work: Promise<T>): Promise<T> {
    if (this.isOver) return work;
    this.#busy++;
    return work.finally(() => {
      this.#busy--;
      this.#advanceSoon();
    });
  }

  /** As `during`, for a plugin's step. It is taken to be at work unless something under it waits for the journal. */
  duringPlugin<T>(path: string, work: Promise<T>): Promise<T> {
    const plugin = { path };
    this.#plugins.add(plugin);
    return work.finally(() => {
      this.#plugins.delete(plugin);
      this.#advanceSoon();
    });
  }

  #index(recorded: Recorded): void {
    const { entry } = recorded;
    if ('intent' in entry && entry.intent !== undefined) {
      this.#byIntent.set(`${entry.kind} ${entry.intent}`, recorded);
      return;
    }
    const key = `${entry.kind} ${entry.name}`;
    this.#unmet.set(key, [...(this.#unmet.get(key) ?? []), recorded]);
    for (const path of pathsAround(entry.name)) this.#paths.add(path);
    if (entry.kind === 'intent' || (entry.kind === 'fold' && entry.written.length > 0))
      this.#generations.set(stepPathOf(entry.name), entry.generation);
  }

  /** By the next turn of the event loop, every promise that the last result set off has settled. */
  #advanceSoon(): void {
    if (this.#isDue) return;
    this.#isDue = true;
    setImmediate(() => {
      this.#isDue = false;
      if (this.isOver || !this.#isRunAtWork()) this.#advance();
    });
  }

  #isRunAtWork(): boolean {
    if (this.#busy > 0) return true;
    const waits = (path: string): boolean =>
      [...this.#turns, ...this.#halts, ...this.#held].some(({ name }) => isUnder(name, path));
    return [...this.#plugins].some(({ path }) => !waits(path));
  }

  #advance(): void {
    const turn = this.#turns.pop();
    if (turn) this.#events.reached(turn.entry);
    const next = turn ?? this.#halts.shift();
    if (next) {
      next.go();
      this.#advanceSoon();
    } else if (!this.isOver && this.#events.ended([...this.#held])) {
      this.isOver = true;
      for (const { go } of this.#held) go();
      this.#held.clear();
    }
  }
}
