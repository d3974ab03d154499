import type { Intent } from '../engine/journal/entries.ts';
import { type LedgerWrite, unsettledOf } from '../engine/journal/ledger.ts';
import { undoneBy } from '../engine/journal/names.ts';
import type { Plan } from '../engine/plan.ts';
import type { UnsettledWrite } from '../engine/trace.ts';
import { ComingWrites, type OwedCall, type WriteAhead } from './coming-writes.ts';
import type { EndedRun } from './ended-run.ts';
import { callOf, callsIn, isInCalledWorkflow, type StepCall, tracedCall } from './step-call.ts';

export interface ReportedWrite extends StepCall, UnsettledWrite {
  state: LedgerWrite['state'];
  /** Of a compensation: the step that it undoes. */
  undoes?: string;
  /** Milliseconds since the epoch. */
  sentAt?: number;
  /** For `settle`: the run reads this step's output, and needs at least these fields of it. */
  outputFields?: string[];
  /** It stands, and an undo would send a compensation for it. */
  isUndoable?: true;
  /** Of an uncertain write: what would be owed for it, if it happened. */
  compensations?: OwedCall[];
  /** Of an uncertain write: the run cannot go on until it is settled. Any other is sent again when the run does. */
  needsAnswer?: true;
  /** Of an uncertain write: the workflow may go on, even if it did not happen. */
  mayBeCaught?: true;
}

/** What a run has written, and what each thing that a person can do with it would send. */
export interface WriteReport {
  /** Without one, `settle` only records an answer. */
  hasJournal: boolean;
  /** In the order sent. Of a long loop, only the latest that need nobody; `omitted` counts the others. */
  writes: ReportedWrite[];
  omitted?: number;
  /** The writes that are still to be made, if the run gets to them. */
  ahead: WriteAhead[];
  owed: OwedCall[];
  /** Why each would be refused now. */
  refusals: { rerun?: string; undo?: string };
}

const QUIET_WRITES_LISTED = 200;

/** `plan` is undefined if the run's version no longer compiles. */
export function reportWrites(ended: EndedRun, plan: Plan | undefined): Omit<WriteReport, 'refusals'> {
  const coming = plan && new ComingWrites(ended, plan);
  const all = ended.hasJournal ? journalledWrites(ended, plan, coming) : reportedWrites(ended, plan);
  const isQuiet = ({ state, undoes }: ReportedWrite): boolean =>
    state !== 'uncertain' && !(undoes && state === 'failed');
  const omitted = new Set(all.filter(isQuiet).slice(0, -QUIET_WRITES_LISTED));
  return {
    hasJournal: ended.hasJournal,
    writes: all.filter((write) => !omitted.has(write)),
    omitted: omitted.size || undefined,
    ahead: coming?.ahead() ?? [],
    owed: coming && ended.hasJournal ? coming.owed() : [],
  };
}

function journalledWrites(ended: EndedRun, plan: Plan | undefined, coming: ComingWrites | undefined): ReportedWrite[] {
  const { ledger } = ended.reviser;
  const describe = callsIn(ended.result.steps, plan);
  const forSettling = (write: LedgerWrite): Partial<ReportedWrite> => ({
    needsAnswer: ended.needsAnswer(write) || undefined,
    ...(!write.isCompensation && {
      outputFields: fieldsRead(write.intent, plan),
      compensations: coming?.compensationsOf(write.intent),
      mayBeCaught: mayBeCaught(write.intent, plan) || undefined,
    }),
  });
  const folded = ledger.folds.flatMap(({ written, name }) =>
    written.map((step) => ({
      ...describe(step, name),
      ...unsettledOf({ step, name }),
      state: 'stands' as const,
      isUndoable: coming?.isUndoable({ step, name }) || undefined,
    })),
  );
  const listed = ledger.writes.map((write) => {
    const { intent, state, isCompensation } = write;
    return {
      ...describe(intent.step, intent.name),
      ...unsettledOf(intent),
      // The ledger counts a compensation's own write with the step that it undid.
      state: isCompensation && state === 'undone' ? 'stands' : state,
      undoes: undoneBy(intent.name)?.split('/').at(-1),
      sentAt: intent.wall,
      isUndoable: (state === 'stands' && coming?.isUndoable(intent)) || undefined,
      ...(state === 'uncertain' && forSettling(write)),
    };
  });
  return [...folded, ...listed];
}

/** A run with no journal has only what it said of its writes as it ended. */
function reportedWrites({ run: { ending }, result }: EndedRun, plan: Plan | undefined): ReportedWrite[] {
  const { written = [], uncertain = [], unsettled, compensations = [] } = ending ?? {};
  const describe = (state: ReportedWrite['state'], write: UnsettledWrite): ReportedWrite => {
    const [node, traced] = [plan?.program.byId.get(write.step), result.steps.find(({ id }) => id === write.step)];
    return { ...(node && !traced ? callOf(node) : tracedCall(write.step, traced)), ...write, state };
  };
  const undone = new Set(compensations.filter(({ state }) => state === 'completed').map(({ step }) => step));
  return [
    ...written.map((step) => describe('stands', { step })),
    ...[...undone].map((step) => describe('undone', { step })),
    ...(unsettled ?? uncertain.map((step) => ({ step }))).map((write) => describe('uncertain', write)),
  ];
}

/** Undefined if nothing reads the step's output. */
function fieldsRead({ step, name }: Intent, plan: Plan | undefined): string[] | undefined {
  if (plan?.unread.has(step)) return undefined;
  return [...((isInCalledWorkflow(name) ? undefined : plan?.neededFields.get(step)) ?? [])];
}

/** Whatever is around a step may go on without it. */
function mayBeCaught({ step, name }: Intent, plan: Plan | undefined): boolean {
  const node = isInCalledWorkflow(name) ? undefined : plan?.program.byId.get(step);
  return (
    !node || node.block.owner !== undefined || node.settings.catch !== undefined || node.settings.optional === true
  );
}
