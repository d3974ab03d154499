import { type Cancellation, DerivedCancellation, eitherOf } from '../../base/cancellation.ts';
import type { Clock } from '../../base/clock.ts';
import type { Lifetime } from '../../base/lifetime.ts';
import { Roster } from '../../base/roster.ts';
import type { Json } from '../../data/json.ts';
import { Failure } from '../../failure/failure.ts';
import { type Branch, StepBranch, UndoBranch } from '../branch.ts';
import { CANCEL_EVENT } from '../journal/entries.ts';
import { Folds } from '../journal/folds.ts';
import { type Journal, runContinues } from '../journal/journal.ts';
import { accountOf, unsettledOf } from '../journal/ledger.ts';
import { JournalledReads } from '../journal/reads.ts';
import { asJson, type Recordable, type RequestParts, type WriteTerms } from '../journal/recordable.ts';
import { generationFor, JournalledWrite, SettledWrite } from '../journal/writes.ts';
import type { Undone } from '../run-options.ts';
import type { Awaitable, WriteSender } from '../step-kind.ts';
import type { CompensationReport, WriteAccount } from '../trace.ts';
import { Compensator } from './compensator.ts';
import type { Debt } from './debts.ts';
import { type Doubt, Doubts } from './doubts.ts';
import { StandingWrites } from './standing-writes.ts';
import { Waits } from './waits.ts';
import { WorkTime } from './work-time.ts';

/**
 * The one owner of all that a run does to the world or learns from it: reads, writes, scripts, sleeps and volatile
 * values. So it alone knows which writes are uncertain, and what is owed if the run fails. With a journal it records
 * each effect, and gives a recovered run the recorded result in place of doing it again.
 */
export class Effects {
  readonly clock: Clock;
  readonly journal: Journal | undefined;
  readonly folds: Folds | undefined;
  readonly #realClock: Clock;
  readonly #reads: JournalledReads | undefined;
  readonly #doubts = new Doubts();
  readonly #compensator: Compensator;
  /** The run's own, and those of its compensations. */
  readonly #lifetimes: Roster<Lifetime> | undefined;
  readonly #undoneBefore: Undone | undefined;
  #waits: Waits | undefined;
  #standing: StandingWrites | undefined;
  #partial: Set<string> | undefined;
  #keys: Map<string, string> | undefined;
  #writesBegun = 0;
  #wrote = false;

  constructor(clock: Clock, journal: Journal | undefined, undone: Undone | undefined) {
    this.clock = journal?.clock ?? clock;
    this.journal = journal;
    this.#realClock = clock;
    this.#undoneBefore = undone;
    this.#reads = journal && new JournalledReads(journal);
    this.#compensator = new Compensator(this, this.#doubts, this.#reads);
    if (!journal) return;
    this.#lifetimes = new Roster();
    this.folds = new Folds(journal, {
      hasDoubts: (section) => this.#doubts.existUnder(section),
      restored: (section, { written, partial }) => {
        const owner = [...section.outwards()].find((branch) => branch instanceof StepBranch) as StepBranch;
        for (const step of written) this.#markWritten(owner, section, step);
        for (const step of partial) this.#markPartial(section, step);
      },
    });
    journal.stopping.subscribe((reason) => {
      for (const lifetime of this.#lifetimes?.members() ?? []) lifetime.stop(reason);
    });
  }

  get waits(): Waits {
    this.#waits ??= new Waits(this.#realClock, this.journal, this.#reads);
    return this.#waits;
  }

  /** A write has left, or is about to. From then on, a caller that hangs up no longer cancels the run. */
  get hasBegunWriting(): boolean {
    return this.#writesBegun > 0;
  }

  /** A write succeeded, or may have. */
  get wrote(): boolean {
    return this.#wrote;
  }

  get isRollingBack(): boolean {
    return this.#compensator.isAtWork;
  }

  get compensations(): CompensationReport[] | undefined {
    return this.#compensator.reports;
  }

  /** Ids of the optional steps that failed. */
  get partial(): ReadonlySet<string> | undefined {
    return this.#partial;
  }

  /** To be taken as a branch starts, for `rollBack`. */
  get debtMark(): number {
    return this.#compensator.debtMark;
  }

  /** Ids of the steps whose writes stand, and of those whose writes are uncertain. A journal knows earlier attempts too. */
  account(root: Branch): WriteAccount | undefined {
    if (this.journal) return this.journal.writer.ledger.account;
    if (!this.#wrote) return undefined;
    const unsettled = this.#doubts
      .under(root)
      .map(({ branch }) => unsettledOf({ step: branch.node.id, name: branch.place }));
    return accountOf(this.#standing?.steps ?? [], unsettled);
  }

  // Reads, waits and values

  observe<T>(
    branch: Branch,
    cancellation: Cancellation,
    perform: () => Awaitable<T>,
    how?: Recordable<T>,
  ): Awaitable<T> {
    if (!this.#reads) return perform();
    return this.#reads.observe({ branch, name: branch.nextName('r'), cancellation, how: how ?? asJson(), perform });
  }

  prepare<T>(branch: Branch, perform: () => Awaitable<T>): Awaitable<T> {
    return this.#reads ? this.#reads.prepare(branch, branch.nextName('r'), perform) : perform();
  }

  recall<T extends Json>(branch: Branch, site: string, compute: () => T): T {
    return this.#reads ? this.#reads.recall(branch, `${branch.path}#${site}`, compute) : compute();
  }

  /** For work that is no effect but takes a moment, such as parsing on another thread. A replay waits for it. */
  during<T>(work: Promise<T>): Promise<T> {
    return this.journal?.during(work) ?? work;
  }

  // Timeouts, cancellation and failures, whose order among the results decides what else runs

  /** Makes a lifetime that has no parent stop with the run. Gives what to call when it is over. */
  adoptLifetime(lifetime: Lifetime): (() => void) | undefined {
    return this.#lifetimes?.add(lifetime);
  }

  limit(branch: Branch, lifetime: Lifetime, milliseconds: number, reason: () => Failure, now?: number): Lifetime {
    const reads = this.#reads;
    if (!reads) return lifetime.limit(milliseconds, this.clock, reason, now);
    const name = `${branch.path}#timeout`;
    reads.strikeAgain(branch, name, () => lifetime.abort(reason()));
    const recordedReason = (): Failure => {
      if (!lifetime.abortReason) reads.note(branch, 'event', name);
      return reason();
    };
    return lifetime.limit(milliseconds, this.clock, recordedReason, now);
  }

  /** As `limit`, for a whole run, but the time in which it waits for a signal does not count. */
  limitWork(root: Branch, lifetime: Lifetime, milliseconds: number, reason: (allowed: number) => Failure): WorkTime {
    const { journal } = this;
    const name = '#workTime';
    this.#reads?.strikeAgain(root, name, () => lifetime.abort(reason(milliseconds)));
    const workTime = new WorkTime(milliseconds, journal?.workedBefore ?? 0, this.clock, (allowed) => {
      this.#reads?.note(root, 'event', name);
      lifetime.abort(reason(allowed));
    });
    this.waits.workTime = workTime;
    if (journal) journal.workTime = workTime;
    const replayed = journal?.replaying?.hold({ name, isWait: true });
    if (replayed) void replayed.then(() => workTime.release());
    else workTime.release();
    return workTime;
  }

  /** Gives what cancels the run. A recovered run is first replayed, so that it knows what it has to undo. */
  canceller(root: Branch, strike: () => void): () => void {
    const { journal } = this;
    if (!journal) return strike;
    const cancel = (): void => {
      this.#reads?.note(root, 'event', CANCEL_EVENT);
      journal.writer.commitSoon();
      strike();
    };
    this.#reads?.strikeAgain(root, CANCEL_EVENT, strike);
    const cancelInTurn = (): void => {
      if (journal.replaying) journal.onReplayed = cancel;
      else cancel();
    };
    if (journal.isUndoing || journal.startsCancelled) cancelInTurn();
    return cancelInTurn;
  }

  /** A step is about to deal with a failure. Undefined if it may at once. */
  failing(branch: StepBranch): Promise<void> | undefined {
    return this.#reads?.happen(branch, `${branch.path}#halt`);
  }

  /** The run goes on from a step's failure: with its fallback, or else by a `catch` entry. */
  absorb(branch: StepBranch, withFallback: boolean): void {
    this.#reads?.note(branch, 'absorbed', branch.path);
    if (withFallback) this.#markPartial(branch, branch.node.id);
  }

  /** Ends whatever is left of a run that its journal has stopped. */
  abandonAll(): void {
    for (const lifetime of this.#lifetimes?.members() ?? []) {
      lifetime.abort(runContinues());
      lifetime.close();
    }
  }

  // Writes

  /** `branch` is the step's own, or that of its current round. */
  async write<T>(
    step: StepBranch,
    branch: Branch,
    lifetime: Lifetime,
    send: WriteSender<T>,
    terms: WriteTerms<T>,
  ): Promise<T> {
    const { journal } = this;
    const cancellation = lifetime.forWrites();
    const whileQueued = this.#whileQueued(lifetime);
    const write = journal && new JournalledWrite(journal, step, branch, terms);
    const whileIdle = journal ? eitherOf(cancellation, journal.stopping) : cancellation;
    const sendNow = (): Promise<T> =>
      send(cancellation, whileQueued, { gate: write, mayHaveArrived: write?.mayHaveArrived ?? false, whileIdle });
    this.#writesBegun++;
    try {
      const result = await (write ? write.run(whileQueued, sendNow) : sendNow());
      this.#markWritten(step, branch, step.node.id);
      return result;
    } catch (thrown) {
      if (thrown instanceof SettledWrite) {
        this.#markWritten(step, branch, step.node.id);
        throw thrown;
      }
      const { harmless, upstreamStatus = 500 } = Failure.from(thrown).facts;
      if (!harmless) this.#doubts.add({ branch: step, madeIn: branch, write });
      if (!harmless || upstreamStatus < 300) this.#wrote = true;
      throw thrown;
    }
  }

  /** What tells this step and pass from any other in the run, and from itself before it failed or was undone. */
  occurrence(branch: StepBranch, request?: () => RequestParts): string {
    const generation = this.journal ? generationFor(this.journal, branch, request) : 0;
    return `${branch.place}#${this.#timesUndone(branch)}${generation === 0 ? '' : `.${generation}`}`;
  }

  /** False if this run has already used `key` for something with another fingerprint. */
  useKey(key: string, fingerprint: string): boolean {
    this.#keys ??= new Map();
    if (!this.#keys.has(key)) this.#keys.set(key, fingerprint);
    return this.#keys.get(key) === fingerprint;
  }

  doubtsUnder(branch: Branch): Doubt[] {
    return this.#doubts.under(branch);
  }

  hasDoubtsUnder(branch: Branch): boolean {
    return this.#doubts.existUnder(branch);
  }

  /** A `catch` entry has found out what became of these writes. */
  settle(doubts: readonly Doubt[], happened: boolean): void {
    for (const doubt of doubts) {
      this.#doubts.remove(doubt);
      doubt.write?.settle(happened);
      if (happened) this.#markWritten(doubt.branch, doubt.madeIn, doubt.branch.node.id);
    }
  }

  // Compensations

  owe(debt: Debt): void {
    this.#compensator.owe(debt);
  }

  rollBack(branch: Branch, debtMark: number): Promise<void> {
    return this.#compensator.rollBack(branch, debtMark);
  }

  #markWritten(owner: StepBranch, branch: Branch, step: string): void {
    this.#wrote = true;
    this.#standing ??= new StandingWrites();
    this.#standing.add(owner, step);
    if (branch.section) for (const section of branch.sections()) section.written.add(step);
  }

  #markPartial(branch: Branch, step: string): void {
    this.#partial ??= new Set();
    this.#partial.add(step);
    for (const section of branch.sections()) section.partial.add(step);
  }

  /** A run stored in format 1 has no journal, but a count of how often each step was undone, which is in its keys. */
  #timesUndone(branch: Branch | undefined): number {
    if (!branch || !this.#undoneBefore) return 0;
    if (branch instanceof UndoBranch) return this.#timesUndone(branch.undoes);
    const own = branch instanceof StepBranch ? (this.#undoneBefore[branch.place] ?? 0) : 0;
    return own + this.#timesUndone(branch.parent);
  }

  /** Subscribing marks the write as queued, so a hang-up can still cancel the run. */
  #whileQueued(cancellation: Cancellation): Cancellation {
    return new DerivedCancellation(
      cancellation.deadline,
      () => cancellation.reason,
      (listener) => {
        const unsubscribe = cancellation.subscribe(listener);
        this.#writesBegun--;
        return () => {
          unsubscribe();
          this.#writesBegun++;
        };
      },
    );
  }
}
