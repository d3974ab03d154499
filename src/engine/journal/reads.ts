import type { Cancellation } from '../../base/cancellation.ts';
import type { Json } from '../../data/json.ts';
import type { Branch } from '../branch.ts';
import type { Awaitable } from '../step-kind.ts';
import type { Note, Result } from './entries.ts';
import { type Journal, never } from './journal.ts';
import { asJson, type Recordable, restoreFailure, saveFailure } from './recordable.ts';
import type { Recorded, Replay } from './replay.ts';

export interface ReadEffect<T> {
  readonly branch: Branch;
  readonly name: string;
  /** Ends it while it is held for a replay. */
  readonly cancellation?: Cancellation;
  readonly how: Recordable<T>;
  readonly isWait?: boolean;
  /** Its result is a signal. */
  readonly isTaken?: true;
  perform(): Awaitable<T>;
}

/** Records and replays all that changes nothing outside the run. */
export class JournalledReads {
  readonly #journal: Journal;
  /** By name: the values that are left to give again, the next one last; and the entry that new ones join. */
  #toGive: Map<string, Json[]> | undefined;
  #toJoin: Map<string, Note> | undefined;

  constructor(journal: Journal) {
    this.#journal = journal;
  }

  observe<T>(effect: ReadEffect<T>): Awaitable<T> {
    const journal = this.#journal;
    const { branch, name, how, cancellation, isWait = false } = effect;
    const request = how.request && journal.digest(how.request());
    const recorded = journal.replay?.take('result', name);
    if (
      recorded &&
      journal.replay?.isEarlier(recorded.entry) &&
      recorded.entry.request !== request &&
      !journal.isUndoing
    ) {
      journal.writer.drop(recorded.entry.position);
    } else if (recorded) {
      return replayResult(journal, branch, recorded, how);
    }
    const held = journal.hold({ name, isWait }, cancellation);
    return held ? held.then(() => this.#perform(effect, request)) : this.#perform(effect, request);
  }

  /** For what must be done anew on each replay, such as fetching a token. Only a failure is recorded. */
  prepare<T>(branch: Branch, name: string, perform: () => Awaitable<T>): Awaitable<T> {
    const journal = this.#journal;
    const recorded = journal.replay?.take('result', name);
    if (recorded) return replayResult(journal, branch, recorded, asJson<T>());
    const result = perform();
    if (!(result instanceof Promise)) return result;
    return journal.during(result).catch((thrown) => {
      // It worked the first time, so failing the step now would stray from the journal.
      if (journal.replaying?.hasEntriesUnder(branch.path)) journal.pause();
      if (journal.stop) return never();
      journal.add<Result>(branch, { kind: 'result', name, ...saveFailure(thrown, asJson()) });
      throw thrown;
    });
  }

  recall<T extends Json>(branch: Branch, name: string, compute: () => T): T {
    const journal = this.#journal;
    const given = this.#recorded(branch, name);
    if (given !== undefined) return given as T;
    const value = compute();
    if (journal.stop) return value;
    const joined = this.#toJoin?.get(name);
    if (joined?.payload && journal.writer.isUnsent(joined)) {
      (joined.payload.value as Json[]).push(value);
    } else {
      // Names of finished passes would otherwise pile up.
      if (!this.#toJoin || this.#toJoin.size > 100) this.#toJoin = new Map();
      this.#toJoin.set(name, journal.add<Note>(branch, { kind: 'values', name, payload: { value: [value] } }));
    }
    return value;
  }

  /** All the values that are left to give under a name. */
  recallAll(branch: Branch, name: string): Json[] {
    const values: Json[] = [];
    for (let value = this.#recorded(branch, name); value !== undefined; value = this.#recorded(branch, name))
      values.push(value);
    return values;
  }

  /** Records that something happens now, among the results of other branches. In a replay, waits for that moment. */
  happen(branch: Branch, name: string): Promise<void> | undefined {
    const journal = this.#journal;
    if (journal.stop) return never();
    const recorded = journal.replay?.take('event', name);
    if (recorded) journal.adopt(branch, recorded.entry);
    if (recorded) return journal.replay?.turn(recorded.entry);
    const record = (): undefined => void journal.add<Note>(branch, { kind: 'event', name });
    return journal.replaying ? journal.replaying.afterRecorded(name).then(record) : record();
  }

  /** If something struck from outside the first time, such as a timeout, has it strike again at the same moment. */
  strikeAgain(branch: Branch, name: string, strike: () => void): void {
    const recorded = this.#journal.replay?.take('event', name);
    if (!recorded) return;
    this.#journal.adopt(branch, recorded.entry);
    this.#journal.replay?.atTurn(recorded.entry, strike);
  }

  /** Adds a note, unless the journal has it from before. */
  note(branch: Branch, kind: Note['kind'], name: string): void {
    const journal = this.#journal;
    const recorded = journal.replay?.take(kind, name);
    if (recorded) journal.adopt(branch, recorded.entry);
    else if (!journal.stop) journal.add<Note>(branch, { kind, name });
  }

  #recorded(branch: Branch, name: string): Json | undefined {
    const journal = this.#journal;
    if (!journal.replay) return undefined;
    this.#toGive ??= new Map();
    if (!this.#toGive.has(name)) {
      const recorded = journal.replay.take('values', name);
      if (!recorded) return undefined;
      journal.adopt(branch, recorded.entry);
      this.#toGive.set(name, ((journal.payloadOf(recorded)?.value ?? []) as Json[]).reverse());
    }
    const values = this.#toGive.get(name) as Json[];
    if (values.length === 1) this.#toGive.delete(name);
    return values.pop();
  }

  #perform<T>({ branch, name, how, perform, isTaken }: ReadEffect<T>, request: string | undefined): Awaitable<T> {
    const journal = this.#journal;
    const succeed = (result: T): Awaitable<T> => {
      if (journal.stop) return never();
      journal.add<Result>(branch, { kind: 'result', name, request, taken: isTaken, payload: how.save(result) });
      return result;
    };
    const fail = (thrown: unknown): Promise<never> => {
      if (journal.stop) return never();
      journal.add<Result>(branch, { kind: 'result', name, request, ...saveFailure(thrown, how) });
      throw thrown;
    };
    const ended = journal.idleness.work();
    let result: Awaitable<T>;
    try {
      result = perform();
    } catch (thrown) {
      ended();
      return fail(thrown);
    }
    if (result instanceof Promise) return result.finally(ended).then(succeed, fail);
    ended();
    return succeed(result);
  }
}

/** Gives a recorded result, or throws a recorded failure, when its turn has come. */
export async function replayResult<T>(
  journal: Journal,
  branch: Branch,
  recorded: Recorded<Result>,
  how: Recordable<T>,
): Promise<T> {
  const replay = journal.replay as Replay;
  const { failure } = recorded.entry;
  journal.adopt(branch, recorded.entry);
  await replay.turn(recorded.entry);
  let restored: Error;
  try {
    const payload = journal.payloadOf(recorded);
    if (!failure) return payload ? await replay.during(Promise.resolve(how.restore(payload))) : journal.misfit();
    restored = restoreFailure(failure, payload, how);
  } catch {
    // The step took this result the first time.
    return journal.misfit();
  }
  throw restored;
}
