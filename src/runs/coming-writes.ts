import type { Intent } from '../engine/journal/entries.ts';
import type { Ledger, LedgerWrite } from '../engine/journal/ledger.ts';
import { isWholeCompensation, pathsAround, undoneBy } from '../engine/journal/names.ts';
import { wasCutShort } from '../engine/journal/reviser.ts';
import type { Plan } from '../engine/plan.ts';
import { blocksAround, type StepNode } from '../engine/program.ts';
import type { StepTrace } from '../engine/trace.ts';
import type { EndedRun } from './ended-run.ts';
import { callOf, callsIn, isInCalledWorkflow, type StepCall } from './step-call.ts';

export interface WriteAhead extends StepCall {
  /** It has failed, so a rerun sends it again and a settlement does not. */
  wasTried?: true;
  /** It is in a loop that has already sent it for some passes. */
  inFurtherPasses?: true;
  /** What would undo it. */
  compensations: StepCall[];
}

/** One call that is needed to undo a step. */
export interface OwedCall {
  undoes: string;
  /** Absent for the compensation of a called workflow's step, until it has been tried. */
  call?: StepCall;
  /** It failed or is uncertain, so an undo sends it again and a settlement does not. */
  wasTried?: true;
}

/** The writes that a run with a journal may still make. Where the journal cannot tell, a write is listed. */
export class ComingWrites {
  readonly #ended: EndedRun;
  readonly #ledger: Ledger;
  readonly #plan: Plan;
  readonly #writers: StepNode[];
  /** By the id of each of the workflow's own steps that is in the trace: whether a pass of it completed. */
  readonly #hasCompleted = new Map<string, boolean>();

  constructor(ended: EndedRun, plan: Plan) {
    this.#ended = ended;
    this.#ledger = ended.reviser.ledger;
    this.#plan = plan;
    this.#writers = plan.writes.flatMap((id) => plan.program.byId.get(id) ?? []);
    for (const { id, state } of ownSteps(ended.result.steps))
      this.#hasCompleted.set(id, this.#hasCompleted.get(id) || state === 'completed');
  }

  ahead(): WriteAhead[] {
    const writes = this.#ledger.writes.filter(({ isCompensation }) => !isCompensation);
    const own = writes.filter(({ intent }) => !isInCalledWorkflow(intent.name));
    const stepsOf = (test: (write: LedgerWrite) => boolean): Set<string> =>
      new Set(own.filter(test).map(({ intent }) => intent.step));
    const sent = stepsOf(({ state }) => state === 'stands' || state === 'uncertain');
    const folded = new Set(this.#ledger.folds.flatMap(({ written }) => written));
    const failed = stepsOf(({ state, result }) => state === 'failed' && !wasCutShort(result));
    const finished = this.#finishedSteps(writes);
    return this.#writers.flatMap((node) => {
      if (undoneStepOf(node) || stepsAround(node).some((step) => finished.has(step))) return [];
      const repeats = isInLoop(node);
      if (sent.has(node.id) && !repeats) return [];
      const wasTried = (failed.has(node.id) && !repeats) || undefined;
      const compensations = stepsAround(node).flatMap((step) => this.#writersUndoing(step).map(callOf));
      const inFurtherPasses = (repeats && (sent.has(node.id) || folded.has(node.id))) || undefined;
      return { ...callOf(node), wasTried, inFurtherPasses, compensations };
    });
  }

  /** The latest first, as they would run. */
  owed(): OwedCall[] {
    const { writes, standing } = this.#ledger;
    const undoing = writes.filter(({ isCompensation }) => isCompensation);
    const begun = new Set(undoing.map(({ intent: { name, step } }) => `${undoneBy(name)} ${step}`));
    const ends = new Map(ownSteps(this.#ended.result.steps).map((step) => [step.id, step.startMs + step.durationMs]));
    const endOf = ({ id }: StepNode): number => ends.get(id) ?? Number.MAX_SAFE_INTEGER;
    const debtors = [...this.#debtors()].sort(([a], [b]) => endOf(a) - endOf(b));
    const untried = debtors.flatMap(([debtor, paths]) =>
      this.#writersUndoing(debtor)
        .filter((node) => isInLoop(node, debtor) || paths.some((path) => !begun.has(`${path} ${node.id}`)))
        .map((node) => ({ undoes: debtor.id, call: callOf(node) }))
        .reverse(),
    );
    const wholeTried = new Set(
      undoing.flatMap(({ intent: { name } }) => (isWholeCompensation(name) ? undoneBy(name) : [])),
    );
    const called = standing
      .filter(({ intent: { name, undoable } }) => undoable && isInCalledWorkflow(name))
      .filter(
        ({ intent }) => ![...pathsAround(intent.name)].some((path) => isInCalledWorkflow(path) && wholeTried.has(path)),
      )
      .map(({ intent }) => ({ undoes: intent.step }));
    const describe = callsIn(this.#ended.result.steps, this.#plan);
    const tried = undoing
      .filter(
        ({ state, intent }) => (state === 'failed' || state === 'uncertain') && !this.#ledger.isUndone(intent.name),
      )
      .map(({ intent: { name, step } }) => ({
        undoes: lastSegment(undoneBy(name) as string),
        call: describe(step, name),
        wasTried: true as const,
      }));
    const all: OwedCall[] = [...tried, ...[...untried, ...called].reverse()];
    // The passes of a loop owe the same calls.
    return [...new Map(all.map((owed) => [`${owed.undoes} ${owed.call?.step} ${owed.wasTried}`, owed])).values()];
  }

  /** What would undo a write: the compensations of its own step, and of the steps around that. */
  compensationsOf({ step, name, undoable }: Intent): OwedCall[] {
    const own = this.#stepsOver(name).flatMap(({ node }) =>
      this.#writersUndoing(node).map((writer) => ({ undoes: node.id, call: callOf(writer) })),
    );
    return undoable && isInCalledWorkflow(name) ? [...own, { undoes: step }] : own;
  }

  /** Whether an undo would send a compensation for a write that stands. */
  isUndoable(intent: Pick<Intent, 'step' | 'name' | 'undoable'>): boolean {
    return isInCalledWorkflow(intent.name) ? intent.undoable === true : this.#debtorsFor(intent).length > 0;
  }

  /** A step around a write owes its compensation only once it has completed. */
  #debtorsFor({ name, step }: { name: string; step?: string }): { node: StepNode; path: string }[] {
    return this.#stepsOver(name).filter(
      ({ node }) => node.settings.compensate && (node.id === step || this.#hasCompleted.get(node.id) !== false),
    );
  }

  /** The steps whose compensations are due, each with its paths: one for each pass, in a loop. */
  #debtors(): Map<StepNode, string[]> {
    const { standing, folds, writes } = this.#ledger;
    const debtors = new Map<StepNode, string[]>();
    const add = (node: StepNode, path: string): unknown => debtors.get(node)?.push(path) ?? debtors.set(node, [path]);
    for (const entry of [...folds, ...standing.map(({ intent }) => intent)])
      for (const { node, path } of this.#debtorsFor(entry)) add(node, path);
    // A step that wrote nothing can have a compensation too.
    const reports = this.#ended.run.ending?.compensations ?? [];
    const begunAt = new Map(
      writes.flatMap(({ intent }) => undoneBy(intent.name) ?? []).map((path) => [lastSegment(path), path]),
    );
    for (const [id, hasCompleted] of this.#hasCompleted) {
      const node = this.#plan.program.byId.get(id);
      if (!hasCompleted || !node?.settings.compensate || debtors.has(node)) continue;
      const own = reports.filter(({ step }) => step === id);
      if (own.length === 0 || own.some(({ state }) => state !== 'completed')) add(node, begunAt.get(id) ?? '');
    }
    return debtors;
  }

  /** Loops, groups and calls that completed with all their writes standing. Nothing in them is sent again. */
  #finishedSteps(writes: LedgerWrite[]): Set<StepNode> {
    const stepsOver = (names: string[]): StepNode[] =>
      names.flatMap((name) => this.#stepsOver(name).map(({ node }) => node));
    const open = new Set(stepsOver(writes.filter(({ state }) => state !== 'stands').map(({ intent }) => intent.name)));
    const written = stepsOver([...this.#ledger.folds, ...writes.map(({ intent }) => intent)].map(({ name }) => name));
    return new Set(written.filter((node) => !open.has(node) && !isInLoop(node) && this.#hasCompleted.get(node.id)));
  }

  /** The workflow's own steps that an entry lies under, outermost first. */
  #stepsOver(name: string): { node: StepNode; path: string }[] {
    return [...pathsAround(name)].flatMap((path) => {
      const node = isInCalledWorkflow(path) ? undefined : this.#plan.program.byId.get(lastSegment(path));
      return node ? { node, path } : [];
    });
  }

  #writersUndoing(step: StepNode): StepNode[] {
    return step.settings.compensate ? this.#writers.filter((node) => undoneStepOf(node) === step) : [];
  }
}

/** A called workflow's steps may have the same ids as its caller's. */
export function ownSteps(steps: StepTrace[]): StepTrace[] {
  const isOwn = ({ parent }: StepTrace): boolean => {
    const owner = parent === undefined ? undefined : steps[parent];
    return !owner || (owner.type !== 'call' && isOwn(owner));
  };
  return steps.filter(isOwn);
}

function lastSegment(path: string): string {
  return path.slice(path.lastIndexOf('/') + 1);
}

/** The step itself, and then those around it. */
function stepsAround(node: StepNode): StepNode[] {
  return [node, ...Array.from(blocksAround(node)).flatMap(({ owner }) => owner ?? [])];
}

/** The step whose compensation this one is a part of. */
function undoneStepOf(node: StepNode): StepNode | undefined {
  return Array.from(blocksAround(node)).find(({ field }) => field === 'compensate')?.owner;
}

/** With `within`, only loops inside that step count. */
function isInLoop(node: StepNode, within?: StepNode): boolean {
  for (const { layout, owner } of blocksAround(node)) {
    if (owner === within) return false;
    if (layout === 'loop') return true;
  }
  return false;
}
