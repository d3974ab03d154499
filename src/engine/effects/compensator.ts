import { Lifetime } from '../../base/lifetime.ts';
import { formatDuration } from '../../data/quantities.ts';
import { Failure } from '../../failure/failure.ts';
import { type Branch, type StepBranch, UndoBranch } from '../branch.ts';
import type { Journal } from '../journal/journal.ts';
import type { JournalledReads } from '../journal/reads.ts';
import type { CompensationReport } from '../trace.ts';
import { type Debt, Debts } from './debts.ts';
import type { Doubts } from './doubts.ts';

const COMPENSATION_TIMEOUT = 30_000;

/** What a compensation needs of the run's `Effects`. */
interface RunEffects {
  readonly journal: Journal | undefined;
  limit(branch: Branch, lifetime: Lifetime, milliseconds: number, reason: () => Failure): Lifetime;
  adoptLifetime(lifetime: Lifetime): (() => void) | undefined;
}

/** Keeps the compensations that a run owes, runs them when it fails, and reports how each went. */
export class Compensator {
  readonly #run: RunEffects;
  readonly #doubts: Doubts;
  readonly #reads: JournalledReads | undefined;
  readonly #debts = new Debts();
  #reports: CompensationReport[] | undefined;
  #running = 0;

  constructor(run: RunEffects, doubts: Doubts, reads: JournalledReads | undefined) {
    this.#run = run;
    this.#doubts = doubts;
    this.#reads = reads;
  }

  get isAtWork(): boolean {
    return this.#running > 0;
  }

  get reports(): CompensationReport[] | undefined {
    return this.#reports;
  }

  get debtMark(): number {
    return this.#debts.count;
  }

  owe(debt: Debt): void {
    this.#debts.add(debt);
    debt.branch.pin();
  }

  /** Runs the compensations owed under `branch`, the latest first; but none while a write there is uncertain. */
  async rollBack(branch: Branch, debtMark: number): Promise<void> {
    const unmet = branch.parent ? undefined : this.#run.journal?.unmet;
    const isWithheld =
      this.#doubts.under(branch).some(({ write }) => write?.lateVerdict === undefined) ||
      unmet?.uncertain.some(({ isCompensation }) => !isCompensation);
    for (const debt of this.#debts.take(branch, debtMark)) {
      const state = isWithheld ? 'withheld' : await this.#undo(debt, branch);
      if (state === 'completed') this.#markUndone(debt.branch);
      if (state !== 'skipped') this.#report({ step: debt.branch.node.id, state });
    }
    // Discard compensations that were registered during the rollback.
    this.#debts.take(branch, debtMark);
    // An earlier attempt made these, and this one never got as far as knowing how to undo them.
    for (const { intent } of unmet ? (this.#run.journal?.unmet.standing ?? []) : [])
      if (intent.undoable) this.#report({ step: intent.step, state: 'withheld' });
  }

  async #undo(debt: Debt, under: Branch): ReturnType<Debt['undo']> {
    // The run's deadline may be what failed it, so each compensation has one of its own.
    const timeout = Math.max(debt.timeout ?? 0, COMPENSATION_TIMEOUT);
    const detail = `The compensation of "${debt.branch.node.id}" passed its timeout (${formatDuration(timeout)}).`;
    const branch = new UndoBranch(under, debt.branch);
    const lifetime = this.#run.limit(branch, new Lifetime(), timeout, () => new Failure('timeout', detail));
    const forget = this.#run.adoptLifetime(lifetime);
    this.#running++;
    const state = await debt.undo(branch, lifetime);
    this.#running--;
    forget?.();
    lifetime.close();
    const isVouchedFor =
      state === 'failed' && this.#run.journal?.replay && this.#run.journal.writer.ledger.isUndone(debt.branch.path);
    return isVouchedFor ? 'completed' : state;
  }

  #markUndone(branch: StepBranch): void {
    branch.isUndone = true;
    this.#reads?.note(branch, 'undone', branch.path);
  }

  #report(report: CompensationReport): void {
    this.#reports ??= [];
    this.#reports.push(report);
  }
}
