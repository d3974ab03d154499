import type { Json } from '../data/json.ts';
import type { JournalSettings } from '../engine/journal/journal.ts';
import { type LedgerWrite, unsettledOf } from '../engine/journal/ledger.ts';
import type { DefinitionCompiler, Plan } from '../engine/plan.ts';
import { needsPerson, type StepTrace, type UnsettledWrite } from '../engine/trace.ts';
import { Failure } from '../failure/failure.ts';
import type { LiveCatalog } from '../registry/live-catalog.ts';
import { hasEnded, type RunEnding, type RunRevision, type RunStore } from '../store/runs/run-store.ts';
import type { SignalStore } from '../store/signals/signal-store.ts';
import { ownSteps } from './coming-writes.ts';
import { conflict, EndedRun } from './ended-run.ts';
import type { FoundRun } from './journalled-runs.ts';
import { queueFull } from './keyed-runs.ts';
import type { RunHistory } from './run-history.ts';
import { encodeInput } from './run-input.ts';
import { reportWrites, type WriteReport } from './write-report.ts';

export interface InterventionParts {
  store: RunStore;
  catalog: Pick<LiveCatalog, 'findAccepted' | 'findBegun'>;
  compiler: Pick<DefinitionCompiler, 'compile'>;
  history: RunHistory;
  signalStore: Pick<SignalStore, 'dismiss'>;
  settings: JournalSettings;
  /** `limits.runsQueued`. */
  mostQueued: number;
}

/** A person's answer about one write. `pass` tells the writes of a loop apart. */
export type SettleRequest = UnsettledWrite & { happened: boolean; output?: Json };

const PASSES_LISTED = 20;

/** What a person can do with a run that has ended. Each rejects with a 409 that says what is in the way. */
export class Interventions {
  readonly #parts: InterventionParts;

  constructor(parts: InterventionParts) {
    this.#parts = parts;
  }

  async rerun(found: FoundRun): Promise<void> {
    const ended = await this.#read(found);
    const next = await this.#prepareRerun(ended);
    await this.#requeue(ended, next, this.#parts.mostQueued);
  }

  /** Runs the compensations that are still owed. */
  async undo(found: FoundRun): Promise<void> {
    const ended = await this.#read(found);
    await this.#requeue(ended, prepareUndo(ended));
  }

  /** Changes nothing. Its refusals come from the very checks that `rerun` and `undo` make. */
  async report(found: FoundRun): Promise<WriteReport> {
    const ended = await this.#read(found);
    const refusals = {
      rerun: await refusalOf(() => this.#prepareRerun(ended)),
      undo: await refusalOf(() => prepareUndo(ended)),
    };
    return { ...reportWrites(ended, await this.#planOf(ended)), refusals };
  }

  /** The fields that a waiting run would miss in a signal's value, whichever of its waits that were to end. */
  async signalFields({ run }: FoundRun, steps: StepTrace[]): Promise<string[] | undefined> {
    const waits = steps.filter(({ type, state }) => type === 'await' && state === 'running');
    const own = new Set(ownSteps(steps));
    const { plan } = (await this.#parts.catalog.findBegun(run.workflow, run.version)) ?? {};
    const [first, ...others] = waits.map((wait) => (own.has(wait) ? plan?.neededFields.get(wait.id) : undefined));
    const fields = [...(first ?? [])].filter((field) => others.every((needed) => needed?.has(field)));
    return fields.length > 0 ? fields : undefined;
  }

  async settle(found: FoundRun, request: SettleRequest, by: string | null): Promise<void> {
    const ended = await this.#read(found);
    const ending = ended.run.ending ?? { durationMs: 0 };
    const settled = [
      ...(ending.settled ?? []),
      { step: request.step, pass: request.pass, happened: request.happened, by },
    ];
    if (!ended.hasJournal) return this.#recordAnswer(ended, { ...ending, settled }, request);
    const meant = writeMeant(ended, request);
    const { happened, output = null } = request;
    if (happened && request.output === undefined && !meant.isCompensation) await this.#checkUnread(ended, request.step);
    const { change, ledger } = ended.reviser.settle(meant, happened ? { happened, output } : { happened });
    const needsAnswer = ledger.uncertain.some((write) => ended.needsAnswer(write));
    const input = ended.input && encodeInput({ ...ended.input, settled });
    if (!needsAnswer) return this.#requeue(ended, { attention: false, journal: change, input });
    await this.#revise(ended, { attention: true, journal: change, ending: { ...ending, ...ledger.account, settled } });
  }

  /** Clears the mark, and sends nothing. */
  async dismiss(found: FoundRun, note: string | undefined, by: string | null): Promise<void> {
    const { attention, ending, state } = found.run;
    if (!attention) throw conflict('The run does not need attention.');
    await this.#parts.signalStore.dismiss(found.run.id);
    if (!hasEnded(state)) return this.#parts.history.recount();
    const journal = state === 'cancelled' ? 'erase' : undefined;
    await this.#revise(found, {
      attention: false,
      journal,
      ending: { durationMs: 0, ...ending, dismissed: { note, by } },
    });
  }

  async #prepareRerun(ended: EndedRun): Promise<RunRevision> {
    const { change, input } = ended.rerun();
    const { workflow, version } = ended.run;
    if (input.definition === undefined) {
      const accepted = await this.#parts.catalog.findAccepted(workflow, version);
      if (!accepted) throw conflict(`Version ${version} of the workflow "${workflow}" is not registered.`);
      if (ended.predatesJournals) refuseRepeatedWrite(ended, accepted.plan);
    }
    return change;
  }

  /** A run that missed the output would fail, and undo what came before a write that did happen. */
  async #checkUnread(ended: EndedRun, step: string): Promise<void> {
    if ((await this.#planOf(ended))?.unread.has(step)) return;
    throw new Failure(
      'bad_request',
      `The run goes on with what "${step}" gave, so send the upstream's answer as "output".`,
    );
  }

  /** What the run goes on by, even if its workflow has been deleted since. */
  async #planOf({ input, run }: EndedRun): Promise<Plan | undefined> {
    const { catalog, compiler } = this.#parts;
    if (input?.definition !== undefined) return compiler.compile(input.definition).plan;
    return (await catalog.findBegun(run.workflow, run.version))?.plan;
  }

  async #read(found: FoundRun): Promise<EndedRun> {
    if (!hasEnded(found.run.state)) throw conflict(`The run has not ended: it is ${found.run.state}.`);
    return EndedRun.read(found, this.#parts.store, this.#parts.settings);
  }

  #recordAnswer({ run }: EndedRun, ending: RunEnding, request: SettleRequest): Promise<void> {
    const open = ending.unsettled ?? ending.uncertain?.map((step) => ({ step })) ?? [];
    const answered = pick(open, request, (write) => write);
    const unsettled = open.filter((write) => write !== answered);
    const written = request.happened ? [...new Set([...(ending.written ?? []), request.step])] : ending.written;
    const uncertain = unsettled.length > 0 ? [...new Set(unsettled.map(({ step }) => step))] : undefined;
    const revised = { ...ending, written, uncertain, unsettled: uncertain && unsettled };
    return this.#revise(
      { run },
      { attention: run.attention && needsPerson({ ...revised, state: run.state }), ending: revised },
    );
  }

  async #revise({ run }: Pick<FoundRun, 'run'>, change: RunRevision): Promise<void> {
    if (!(await this.#parts.store.revise(run.id, run.revision, change))) throw changedMeanwhile();
    await this.#parts.history.recount();
  }

  /** Putting a run right is not held up by a backlog. */
  async #requeue({ run }: EndedRun, change: RunRevision, mostQueued = Number.MAX_SAFE_INTEGER): Promise<void> {
    const queued = await this.#parts.store.requeue(run.id, run.revision, change, mostQueued);
    if (queued === 'stale') throw changedMeanwhile();
    if (queued === 'full') throw queueFull(mostQueued);
    await this.#parts.history.recount();
  }
}

function prepareUndo({ hasJournal, reviser }: EndedRun): RunRevision {
  if (!hasJournal) throw conflict('The run has already ended, and has no journal to undo it by.');
  const [uncertain] = reviser.ledger.uncertainSteps;
  if (uncertain) throw conflict(`The write of "${uncertain}" is uncertain. Settle it first.`);
  return { attention: false, journal: reviser.undo().change };
}

async function refusalOf(prepare: () => unknown): Promise<string | undefined> {
  try {
    await prepare();
    return undefined;
  } catch (error) {
    if (error instanceof Failure && error.code === 'conflict') return error.message;
    throw error;
  }
}

/** A run with no journal starts from the top, so only its trace can tell which writes it would make a second time. */
function refuseRepeatedWrite({ run: { state, ending, attention }, result }: EndedRun, plan: Plan): void {
  if (ending?.dismissed) return;
  // A call that failed may have written before it did.
  const ran = result.steps.filter(
    (step) => step.state === 'completed' || (step.type === 'call' && step.state !== 'skipped'),
  );
  const mayStand = new Set([...ran.map(({ id }) => id), ...(ending?.written ?? []), ...(ending?.uncertain ?? [])]);
  for (const report of ending?.compensations ?? []) if (report.state === 'completed') mayStand.delete(report.step);
  const repeated = plan.unrepeatable.find(
    ({ id, isCompensation }) => state === 'interrupted' || (mayStand.has(id) && !isCompensation),
  );
  if (!repeated) return;
  const way = attention ? ' To run it all the same, dismiss it first.' : '';
  throw conflict(
    `The run has no journal, so a rerun starts from the top, and "${repeated.id}" could write twice.${way}`,
  );
}

/** An uncertain write, or else the write of a compensation that failed and was then made by hand. */
function writeMeant({ reviser: { ledger } }: EndedRun, request: SettleRequest): LedgerWrite {
  const failedToUndo = ledger.writes.filter(
    ({ isCompensation, state, intent }) => isCompensation && state === 'failed' && !ledger.isUndone(intent.name),
  );
  const candidates = [...ledger.uncertain, ...(request.happened ? failedToUndo : [])];
  return pick(candidates, request, ({ intent }) => unsettledOf(intent));
}

function pick<T>(
  candidates: readonly T[],
  { step, pass }: UnsettledWrite,
  describe: (candidate: T) => UnsettledWrite,
): T {
  const ofStep = candidates.filter((candidate) => describe(candidate).step === step);
  if (ofStep.length === 0) {
    const steps = [...new Set(candidates.map((candidate) => `"${describe(candidate).step}"`))];
    throw conflict(
      `The step "${step}" has no write to settle.${steps.length > 0 ? ` These have: ${steps.join(', ')}.` : ''}`,
    );
  }
  const passOf = (candidate: T): string => JSON.stringify(describe(candidate).pass ?? null);
  const meant = pass === undefined ? ofStep : ofStep.filter((candidate) => passOf(candidate) === JSON.stringify(pass));
  const passes = [...new Set(ofStep.map(passOf))];
  if (meant[0] !== undefined && (pass !== undefined || passes.length === 1)) return meant[0];
  throw new Failure(
    'bad_request',
    `For the step "${step}", "pass" must be one of: ${passes.slice(0, PASSES_LISTED).join(', ')}.`,
  );
}

function changedMeanwhile(): Failure {
  return conflict('Someone else has just changed the run.');
}
