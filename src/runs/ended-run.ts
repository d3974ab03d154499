import type { JournalSettings } from '../engine/journal/journal.ts';
import { type LedgerWrite, mayRepeat } from '../engine/journal/ledger.ts';
import { Reviser } from '../engine/journal/reviser.ts';
import type { Workflow } from '../engine/plan.ts';
import { Failure } from '../failure/failure.ts';
import { canRerun, type RunRevision, type RunStore } from '../store/runs/run-store.ts';
import type { FoundRun } from './journalled-runs.ts';
import { decodeInput, encodeInput, type RunInput } from './run-input.ts';
import { decodeResult, encodeResult, type StoredResult } from './run-result.ts';

const EARLIER_ATTEMPTS_KEPT = 10;

export interface NextAttempt {
  change: RunRevision;
  input: RunInput;
}

/** A stored run that has ended, with all that is needed to take it further. */
export class EndedRun {
  readonly run: FoundRun['run'];
  readonly result: StoredResult;
  readonly reviser: Reviser;
  /** Undefined once its payloads are erased, and for a run that kept no journal. */
  readonly input: RunInput | undefined;
  /** It was stored in format 1, so nothing is known of its writes but what its ending says. */
  readonly predatesJournals: boolean;
  readonly #settings: JournalSettings;

  private constructor(
    { run, result }: FoundRun,
    stored: Awaited<ReturnType<RunStore['read']>>,
    settings: JournalSettings,
  ) {
    this.run = run;
    this.result = decodeResult(result);
    this.input = stored && decodeInput(stored.input);
    this.predatesJournals = stored?.journal.length === 0 && this.input?.format === undefined;
    const mask = (run.tenant === undefined ? undefined : settings.maskOf?.(run.tenant)) ?? settings.mask;
    this.reviser = new Reviser(stored?.journal ?? [], run.revision + 1, settings.clock.now(), mask);
    this.#settings = settings;
  }

  static async read(found: FoundRun, store: RunStore, settings: JournalSettings): Promise<EndedRun> {
    return new EndedRun(found, found.run.state === 'completed' ? undefined : await store.read(found.run.id), settings);
  }

  get hasJournal(): boolean {
    return this.input !== undefined && !this.predatesJournals;
  }

  /** Doing its work again from the top could repeat something. */
  get leavesWrites(): boolean {
    const { state, attention, ending } = this.run;
    const isReported = ending?.written !== undefined || ending?.uncertain !== undefined;
    return state === 'completed' || attention || isReported || this.predatesJournals || this.reviser.ledger.hasAnswered;
  }

  /** Digests of the author's keys under which it made a write and undid it. */
  get spentKeys(): string[] {
    return [...this.reviser.ledger.spentKeys, ...(this.result.spentKeys ?? [])];
  }

  /** A write that a crash cut off, and that may be repeated, needs no answer: the run sends it again as it goes on. */
  needsAnswer(uncertain: LedgerWrite): boolean {
    const { clock, resumeWithin } = this.#settings;
    return uncertain.result !== undefined || !mayRepeat(uncertain, clock.now(), resumeWithin);
  }

  /** Goes on from the writes that stand. Throws a 409 that says what is in the way. */
  rerun(): NextAttempt {
    const { state, ending } = this.run;
    if (!canRerun(state))
      throw conflict(`Only a failed or interrupted run can be run again, and this one is ${state}.`);
    if (!this.input) throw conflict('The run kept no journal, so it cannot be run again.');
    if (this.predatesJournals) return this.#next(this.input, undefined);
    const { clock, resumeWithin } = this.#settings;
    const unsafe = this.reviser.ledger.uncertain.find(
      (write) => write.isCompensation || !mayRepeat(write, clock.now(), resumeWithin),
    );
    if (unsafe)
      throw conflict(`The write of "${unsafe.intent.step}" is uncertain, and may not be sent again. Settle it first.`);
    const failed = ending?.compensations?.find((report) => report.state === 'failed');
    if (failed)
      throw conflict(
        `The compensation of "${failed.step}" failed. To try it again, undo the run by cancelling it. If you made it by hand, settle it.`,
      );
    // A write that stands may hold `run.scheduledAt`, and must be the same request again.
    const input = this.leavesWrites ? { scheduledAt: Math.floor(this.run.startedAt), ...this.input } : this.input;
    return this.#next(input, this.reviser.rerun().change);
  }

  /** For a run that `leavesWrites` is false for: starts from the top, with a new request and the current workflow. */
  afresh({ version }: Workflow, input: RunInput, request: string): NextAttempt {
    const next = this.#next(input, this.reviser.rerun(this.result.spentKeys).change);
    return { ...next, change: { ...next.change, version, request } };
  }

  #next(given: RunInput, journal: RunRevision['journal']): NextAttempt {
    const { attempt, state, startedAt, ending } = this.run;
    const { steps, recoveries, earlierAttempts: before = [] } = this.result;
    const earlierAttempts = [
      ...before,
      { durationMs: 0, ...ending, attempt, state, startedAt, steps, recoveries },
    ].slice(-EARLIER_ATTEMPTS_KEPT);
    const input = { ...given, earlierAttempts, settled: undefined };
    const result = encodeResult({ steps: [], earlierAttempts });
    return { input, change: { attention: false, attempt: attempt + 1, input: encodeInput(input), result, journal } };
  }
}

export function conflict(detail: string): Failure {
  return new Failure('conflict', detail);
}
