import { createHash, hash } from 'node:crypto';
import type { Cancellation } from '../../base/cancellation.ts';
import type { Clock } from '../../base/clock.ts';
import { Lifetime } from '../../base/lifetime.ts';
import { formatDuration } from '../../data/quantities.ts';
import { Failure } from '../../failure/failure.ts';
import type { Branch } from '../branch.ts';
import type { WorkTime } from '../effects/work-time.ts';
import type { JournalChange, JournalStore } from '../ports/journal.ts';
import type { Draft, Entry, Payload, PutAway } from './entries.ts';
import { Idleness } from './idleness.ts';
import { Ledger } from './ledger.ts';
import type { RequestParts } from './recordable.ts';
import { type Held, type Recorded, Replay } from './replay.ts';
import { payloadOf } from './rows.ts';
import { RunClock } from './run-clock.ts';
import type { SecretMask } from './secret-mask.ts';
import { JournalWriter } from './writer.ts';

export interface JournalSettings {
  clock: Clock;
  mask: SecretMask;
  /** The mask for a tenant's runs, which knows its secrets too. */
  maskOf?(tenant: string): SecretMask | undefined;
  /** `runs.resumeWithin`. */
  resumeWithin: number;
}

/** Why a run left this instance before it ended by itself. */
export interface Stop {
  /**
   * - `paused`: any instance can go on with it.
   * - `lost`: another instance has it.
   * - `interrupted`: it needs a person.
   * - `refused`: the store could not take it, so it has sent nothing.
   */
  readonly kind: 'paused' | 'lost' | 'interrupted' | 'refused';
  readonly failure: Failure;
  /** For a pause: the run is only waiting, and need not be taken up before this time. */
  readonly due?: number;
}

const PUT_AWAY = '#putAway';

/** The journal of one run while an instance has it: what is left to replay, what is new, and whether it may go on. */
export class Journal {
  readonly clock: RunClock;
  readonly store: JournalStore;
  readonly settings: JournalSettings;
  /** Undefined for a run that is new. */
  readonly replay: Replay | undefined;
  readonly writer: JournalWriter;
  readonly idleness: Idleness;
  /** Set for a run that can `await`. */
  workTime: WorkTime | undefined;
  /** How much of that it had used when it was last in an instance's hands. */
  readonly workedBefore: number;
  /** Asked when the run has nothing to do but wait. */
  mayPutAway: () => boolean = () => false;
  /** Strikes when the run is stopped. */
  readonly stopping = new Lifetime();
  stop: Stop | undefined;
  /** Someone asked to cancel the run while no instance had it. */
  startsCancelled = false;
  /** Hears of the stop, once no write is in flight. */
  onStopped: (stop: Stop) => void = () => {};
  /** Hears that nothing is left to replay, before anything new is done. */
  onReplayed: () => void = () => {};
  #writesInFlight = 0;
  #unrepeatableInFlight = 0;
  #isHurried = false;
  #stalledAt: number | undefined;
  #hasStalled = false;
  #fits = true;

  constructor(store: JournalStore, settings: JournalSettings) {
    this.store = store;
    this.settings = settings;
    const rows = store.takeJournal();
    this.replay =
      rows.length === 0
        ? undefined
        : new Replay(rows, { reached: (entry) => this.#reached(entry), ended: (held) => this.#replayed(held) });
    const last = this.replay?.last;
    const waited = last?.kind === 'putAway' ? Math.max(0, settings.clock.now() - last.wall) : 0;
    this.workedBefore = (last?.worked ?? 0) + (last?.kind === 'putAway' && last.forSignal ? 0 : waited);
    this.idleness = new Idleness(settings.clock, (due) => this.#putAway(due));
    this.clock = new RunClock(settings.clock, last && last.at + waited, () => this.#putsOffDeadline());
    this.writer = new JournalWriter(store, settings.mask, this.replay?.unmet() ?? [], {
      stamp: (entry) => this.#stamp(entry),
      failed: (error) => this.#commitFailed(Failure.from(error)),
    });
  }

  get generation(): number {
    return this.replay?.revision?.generation ?? 0;
  }

  /** A person has cancelled the run after it ended, so it is only gone through to be undone. */
  get isUndoing(): boolean {
    return this.replay?.revision?.undoes === true;
  }

  get spentKeys(): string[] {
    return [...(this.replay?.revision?.spentKeys ?? []), ...this.writer.ledger.spentKeys];
  }

  /** The replay, while it lasts. */
  get replaying(): Replay | undefined {
    return this.replay?.isOver === false ? this.replay : undefined;
  }

  /** The writes of earlier attempts that this one has not come to. */
  get unmet(): Ledger {
    const undone = this.writer.ledger;
    return new Ledger([...(this.replay?.unmet() ?? [])].filter(({ name }) => !undone.isUndone(name)));
  }

  add<T extends Entry>(branch: Branch, draft: Draft<T>): T {
    const entry = this.writer.add(draft);
    branch.section?.positions.push(entry.position);
    return entry;
  }

  /** Counts an entry that was stored before as its branch's, so that it can be folded with the rest. */
  adopt(branch: Branch, { position }: Entry): void {
    branch.section?.positions.push(position);
  }

  payloadOf({ row }: Recorded): Payload | undefined {
    return payloadOf(row, this.settings.mask);
  }

  /** For progress that is worth keeping, but that nothing waits for. */
  commitSoon(): void {
    if (!this.replaying) this.writer.commitSoon();
  }

  digest(parts: RequestParts): string {
    const { mask } = this.settings;
    if (parts.every((part) => typeof part === 'string'))
      return hash('sha256', mask.hide(parts.join('\n')), 'base64url');
    const digest = createHash('sha256');
    for (const part of parts) digest.update(typeof part === 'string' ? mask.hide(part) : part).update('\n');
    return digest.digest('base64url');
  }

  /** Waits until the replay is over. Undefined if it is. */
  hold(held: Held, cancellation?: Cancellation): Promise<void> | undefined {
    return this.stop ? never() : this.replaying?.hold(held, cancellation);
  }

  /** For work that is no effect but takes a moment. A replay waits for it, and the run is not put away in it. */
  during<T>(work: Promise<T>): Promise<T> {
    return (this.replay?.during(work) ?? work).finally(this.idleness.work());
  }

  /** A stop waits for this write. Gives what to call when it has ended. */
  writeBegins(isRepeatable: boolean): () => void {
    this.#writesInFlight++;
    if (!isRepeatable) this.#unrepeatableInFlight++;
    const ended = this.idleness.work();
    return () => {
      ended();
      this.#writesInFlight--;
      if (!isRepeatable) this.#unrepeatableInFlight--;
      if (this.stop) this.#stopIfQuiet(this.stop);
    };
  }

  /** The store is away, and a commit is waiting for it. */
  stalled(): void {
    this.#hasStalled = true;
    this.#stalledAt ??= this.settings.clock.now();
  }

  /** Lets writes in flight end, and then gives the run up for any instance to go on with. */
  pause(): void {
    this.#stopAs('paused', runContinues());
  }

  /** As `pause`, but it does not wait for the writes that the next instance can send again. */
  pauseAtOnce(): void {
    this.#isHurried = true;
    if (this.stop) this.#stopIfQuiet(this.stop);
    else this.pause();
  }

  lose(): void {
    this.#stopAs('lost', runContinues());
  }

  /** Gives a promise that never settles, for the effect that could not go on. */
  interrupt(detail: string, step?: string): Promise<never> {
    this.#stopAs('interrupted', new Failure('interrupted', detail, { step }));
    return never();
  }

  misfit(step?: string): Promise<never> {
    // What the run added while it strayed from its journal must not mislead the next replay.
    if (this.replaying) this.#fits = false;
    const which = step === undefined ? 'what the run did before' : `the write that "${step}" made before`;
    return this.interrupt(`The workflow no longer leads to ${which}, so nothing more was sent.`, step);
  }

  /** Resolves if the run may end as it is about to. It may not while that would leave recorded writes unaccounted for. */
  async beforeEnd(hasFailed: boolean): Promise<void> {
    await this.replaying?.hold({ name: '#end', isWait: true });
    // A run that was being handed over may still complete, as that needs nothing more from anyone.
    if (this.stop && (hasFailed || this.stop.kind !== 'paused')) return never();
    if (hasFailed || !this.replay) return;
    const { writtenSteps, uncertainSteps } = this.unmet;
    const [missed] = [...writtenSteps, ...uncertainSteps];
    if (missed !== undefined) return this.misfit(missed);
  }

  /** Gives the change that is still to be stored. */
  close(): () => JournalChange {
    const rest = this.writer.close();
    return this.#fits ? rest : () => ({ add: [], drop: [] });
  }

  #stamp(entry: Entry): void {
    const now = this.settings.clock.now();
    if (this.#stalledAt !== undefined) {
      this.clock.discount(now - this.#stalledAt);
      this.#stalledAt = this.store.isStalled ? now : undefined;
    }
    entry.at = Math.round(Math.max(0, this.clock.ranFor));
    entry.wall = Math.round(now);
    if (this.workTime) entry.worked = Math.round(this.workTime.used);
  }

  /** A run must not fail, and be undone, because its store was away. It is taken up again with that time given back. */
  #putsOffDeadline(): boolean {
    if (this.stop || !this.store.mayBeStored || (!this.#hasStalled && this.store.holdsLease)) return false;
    this.pause();
    return true;
  }

  #reached(entry: Entry): void {
    if (!this.replay?.isEarlier(entry)) this.clock.replayTo(entry.at);
  }

  #replayed(held: readonly Held[]): boolean {
    if (this.stop) return false;
    const replay = this.replay as Replay;
    const missed = [...replay.unmet()].find(
      (entry) =>
        !replay.isEarlier(entry) && (entry.kind === 'intent' || (entry.kind === 'fold' && entry.written.length > 0)),
    );
    const { clock, resumeWithin } = this.settings;
    const isStale =
      replay.last.kind !== 'revision' &&
      replay.last.kind !== 'putAway' &&
      clock.now() - replay.last.wall > resumeWithin;
    const obstacle = held.find((each) => each.obstacle)?.obstacle;
    if (missed) void this.misfit(missed.kind === 'intent' ? missed.step : undefined);
    else if (isStale && held.some(({ isWait }) => !isWait)) {
      void this.interrupt(`The run was cut off longer ago than runs.resumeWithin (${formatDuration(resumeWithin)}).`);
    } else if (obstacle) void this.interrupt(obstacle);
    else {
      this.clock.endReplay();
      this.onReplayed();
    }
    return !this.stop;
  }

  #putAway(due: number): void {
    if (this.stop || !this.mayPutAway()) return;
    const deadline = this.workTime?.deadline ?? Infinity;
    const earlier = this.replay?.take('putAway', PUT_AWAY);
    if (earlier) this.writer.drop(earlier.entry.position);
    this.writer.add<PutAway>({ kind: 'putAway', name: PUT_AWAY, forSignal: deadline === Infinity });
    this.#stopAs('paused', runContinues(), Math.min(due, deadline));
  }

  #commitFailed(failure: Failure): void {
    if (this.store.mayBeStored) this.lose();
    else this.#stopAs('refused', failure);
  }

  #stopAs(kind: Stop['kind'], failure: Failure, due?: number): void {
    if (this.stop && kind !== 'lost' && kind !== 'refused') return;
    this.stop = { kind, failure, due };
    this.stopping.stop(runContinues());
    this.#stopIfQuiet(this.stop);
  }

  #stopIfQuiet(stop: Stop): void {
    // The result of the last write still has to reach its step.
    const awaited = this.#isHurried ? this.#unrepeatableInFlight : this.#writesInFlight;
    if (awaited === 0) setImmediate(() => this.onStopped(this.stop ?? stop));
  }
}

/** What a stopped run waits on, until it is collected as garbage. A shared promise would keep every such run alive. */
export function never(): Promise<never> {
  return new Promise(() => {});
}

export function runContinues(): Failure {
  return new Failure(
    'run_continues',
    'The run goes on without its caller. Read it at its Location; do not start it again.',
  );
}
