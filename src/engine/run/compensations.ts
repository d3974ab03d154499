import { Lifetime } from '../../base/lifetime.ts';
import { formatDuration } from '../../data/quantities.ts';
import { Failure } from '../../failure/failure.ts';
import type { Block, StepNode } from '../program.ts';
import type { Frame } from '../scope/frame.ts';
import type { Awaitable } from '../step-kind.ts';
import type { SharedRunState } from './shared-run-state.ts';
import { Supervisor } from './supervisor.ts';

const DEFAULT_TIMEOUT = 30_000;

/** A completed step that must be undone if the run fails. */
export interface Debt {
  readonly step: string;
  readonly place: string;
  readonly timesUndone: number;
  readonly block: Block;
  readonly frame: Frame;
  /** The run whose step it was. */
  readonly run: {
    runBlock(block: Block, frame: Frame, supervisor: Supervisor, lifetime: Lifetime): Awaitable<unknown>;
  };
}

/** Keeps a compensation's failure to itself, so that the others still run. */
class Undoing extends Supervisor {
  readonly #timesUndone: number;

  constructor(parent: Supervisor, timesUndone: number) {
    super(parent);
    this.#timesUndone = timesUndone;
  }

  /** A step that was done anew must be undone anew. */
  override get timesUndone(): number {
    return this.#timesUndone;
  }

  override wroteBelow(): void {}

  override mayRecover(): boolean {
    return true;
  }
}

/** The compensations that one workflow's run owes. */
export class Compensations {
  readonly #shared: SharedRunState;
  #debts: (Debt & { order: number })[] = [];

  constructor(shared: SharedRunState) {
    this.#shared = shared;
  }

  owe(debt: Debt): void {
    this.#debts.push({ ...debt, order: this.#shared.completions++ });
  }

  /** A called workflow leaves its debts to its caller. */
  handTo(heir: Compensations): void {
    for (const debt of this.#debts.splice(0)) heir.#debts.push(debt);
  }

  /** Runs them all in reverse order of completion; but none while a write under `run` is uncertain. */
  async settle(run: Supervisor): Promise<void> {
    const debts = this.#debts.splice(0).sort((a, b) => b.order - a.order);
    const withheld = run.uncertainSteps.length > 0;
    for (const debt of debts) {
      const state = withheld ? 'withheld' : await this.#undo(debt, run);
      if (state === 'completed') this.#shared.markUndone(debt.place);
      if (state !== 'skipped') this.#shared.report({ step: debt.step, state });
    }
    // Whatever the compensations themselves came to owe would undo the undoing.
    this.#debts = [];
  }

  async #undo(debt: Debt, supervisor: Supervisor): Promise<'completed' | 'failed' | 'skipped'> {
    const { step, block, frame, run, timesUndone } = debt;
    const node = block.steps[0] as StepNode;
    // The run's deadline may be what failed it, so each compensation has one of its own.
    const timeout = Math.max(node.settings.timeout ?? 0, DEFAULT_TIMEOUT);
    const detail = `The compensation of "${step}" passed its timeout (${formatDuration(timeout)}).`;
    const lifetime = new Lifetime().limit(timeout, this.#shared.ports.clock, () => new Failure('timeout', detail));
    this.#shared.undoing++;
    try {
      await run.runBlock(block, frame, new Undoing(supervisor, timesUndone), lifetime);
    } catch {
      // Its state says how it went, and its trace why.
    } finally {
      this.#shared.undoing--;
      lifetime.close();
    }
    return frame.resultOf(node)?.state ?? 'failed';
  }
}
