import { type Cancellation, sleep } from '../../base/cancellation.ts';
import type { Clock } from '../../base/clock.ts';
import { Lifetime } from '../../base/lifetime.ts';
import type { Json } from '../../data/json.ts';
import { formatDuration } from '../../data/quantities.ts';
import { Failure } from '../../failure/failure.ts';
import { type Branch, StepBranch, UndoBranch } from '../branch.ts';
import type { Undone } from '../run-options.ts';
import type { Awaitable, WriteSender } from '../step-kind.ts';
import type { CompensationReport } from '../trace.ts';
import { type Debt, Debts } from './debts.ts';
import { type Doubt, Doubts } from './doubts.ts';

const COMPENSATION_TIMEOUT = 30_000;

/**
 * The one owner of all that a run does to the world or learns from it: reads, writes, scripts, sleeps and volatile
 * values. So it alone knows which writes are uncertain, and what is owed if the run fails.
 */
export class Effects {
  readonly #clock: Clock;
  readonly #doubts = new Doubts();
  readonly #debts = new Debts();
  readonly #undoneBefore: Undone | undefined;
  #undone: Record<string, number> | undefined;
  #reports: CompensationReport[] | undefined;
  #keys: Map<string, string> | undefined;
  #writesBegun = 0;
  #wrote = false;
  #compensationsRunning = 0;

  constructor(clock: Clock, undone: Undone | undefined) {
    this.#clock = clock;
    this.#undoneBefore = undone;
    this.#undone = undone && { ...undone };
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
    return this.#compensationsRunning > 0;
  }

  get compensations(): CompensationReport[] | undefined {
    return this.#reports;
  }

  get undone(): Undone | undefined {
    return this.#undone;
  }

  /** To be taken as a branch starts, for `rollBack`. */
  get debtMark(): number {
    return this.#debts.count;
  }

  /** Asks the world something: a read, a round of a script, a look-up. */
  observe<T>(perform: () => Awaitable<T>): Awaitable<T> {
    return perform();
  }

  /** A value that could be different the next time, and that is there at once. */
  recall<T extends Json>(compute: () => T): T {
    return compute();
  }

  sleep(milliseconds: number, cancellation: Cancellation): Promise<void> {
    return sleep(milliseconds, this.#clock, cancellation);
  }

  async write<T>(branch: StepBranch, lifetime: Lifetime, send: WriteSender<T>): Promise<T> {
    this.#writesBegun++;
    try {
      const result = await send(lifetime.forWrites(), this.#whileQueued(lifetime));
      this.#wrote = true;
      coverWrite(branch);
      return result;
    } catch (thrown) {
      const { harmless, upstreamStatus = 500 } = Failure.from(thrown).facts;
      if (!harmless) this.#doubts.add({ branch });
      if (!harmless || upstreamStatus < 300) this.#wrote = true;
      throw thrown;
    }
  }

  /** What tells this step and pass from any other in the run. It changes once a compensation has undone the step. */
  occurrence(branch: StepBranch): string {
    return `${branch.place}#${this.#timesUndone(branch)}`;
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
  settle(doubts: readonly Doubt[]): void {
    for (const doubt of doubts) this.#doubts.remove(doubt);
  }

  owe(debt: Debt): void {
    this.#debts.add(debt);
  }

  /** Runs the compensations owed under `branch`, the latest first; but none while a write there is uncertain. */
  async rollBack(branch: Branch, debtMark: number): Promise<void> {
    const isWithheld = this.#doubts.existUnder(branch);
    for (const debt of this.#debts.take(branch, debtMark)) {
      const state = isWithheld ? 'withheld' : await this.#undo(debt, branch);
      if (state === 'completed') this.#markUndone(debt.branch);
      if (state === 'skipped') continue;
      this.#reports ??= [];
      this.#reports.push({ step: debt.branch.node.id, state });
    }
    // Discard compensations that were registered during the rollback.
    this.#debts.take(branch, debtMark);
  }

  async #undo(debt: Debt, under: Branch): ReturnType<Debt['undo']> {
    // The run's deadline may be what failed it, so each compensation has one of its own.
    const timeout = Math.max(debt.timeout ?? 0, COMPENSATION_TIMEOUT);
    const detail = `The compensation of "${debt.branch.node.id}" passed its timeout (${formatDuration(timeout)}).`;
    const lifetime = new Lifetime().limit(timeout, this.#clock, () => new Failure('timeout', detail));
    this.#compensationsRunning++;
    const state = await debt.undo(new UndoBranch(under, debt.branch), lifetime);
    this.#compensationsRunning--;
    lifetime.close();
    return state;
  }

  #markUndone({ place }: StepBranch): void {
    this.#undone ??= {};
    this.#undone[place] = (this.#undone[place] ?? 0) + 1;
  }

  /** How often earlier runs with this id have undone a step, or one around it. A compensation counts as its step. */
  #timesUndone(branch: Branch | undefined): number {
    if (!branch || !this.#undoneBefore) return 0;
    if (branch instanceof UndoBranch) return this.#timesUndone(branch.undoes);
    const own = branch instanceof StepBranch ? (this.#undoneBefore[branch.place] ?? 0) : 0;
    return own + this.#timesUndone(branch.parent);
  }

  /** Subscribing marks the write as queued, so a hang-up can still cancel the run. */
  #whileQueued(cancellation: Cancellation): Cancellation {
    return {
      deadline: cancellation.deadline,
      get reason() {
        return cancellation.reason;
      },
      subscribe: (listener) => {
        const unsubscribe = cancellation.subscribe(listener);
        this.#writesBegun--;
        return () => {
          unsubscribe();
          this.#writesBegun++;
        };
      },
    };
  }
}

/** Finds the step whose `compensate` would undo a write. Nothing undoes what a compensation wrote. */
function coverWrite(writer: Branch): void {
  for (const branch of writer.outwards()) {
    if (branch instanceof UndoBranch) return;
    if (branch instanceof StepBranch && branch.node.settings.compensate) {
      branch.coversWrite = true;
      return;
    }
  }
}
