import type { Intent } from '../engine/journal/entries.ts';
import { type Ledger, type LedgerWrite, unsettledOf } from '../engine/journal/ledger.ts';
import { CALL, pathOf, undoneBy } from '../engine/journal/names.ts';
import type { Plan } from '../engine/plan.ts';
import { blocksAround, type StepNode } from '../engine/program.ts';
import type { StepTrace, UnsettledWrite } from '../engine/trace.ts';
import type { EndedRun } from './ended-run.ts';

/** What a step sends, as its definition writes it. */
export interface StepCall extends Pick<StepTrace, 'method' | 'url' | 'connection'> {
  step: string;
  type?: string;
}

export interface ReportedWrite extends StepCall, UnsettledWrite {
  state: LedgerWrite['state'];
  /** Of a compensation: the step that it undoes. */
  undoes?: string;
  /** Milliseconds since the epoch. */
  sentAt?: number;
  /** For `settle`: the run reads this step's output, and needs at least these fields of it. */
  outputFields?: string[];
  /** Of an uncertain write: what would be owed for it, if it happened. */
  compensation?: StepCall;
}

/** What a run has written, and what each thing that a person can do with it would send. */
export interface WriteReport {
  /** Without one, `settle` only records an answer. */
  hasJournal: boolean;
  /** In the order sent. Of a long loop, only the latest that need nobody; `omitted` counts the others. */
  writes: ReportedWrite[];
  omitted?: number;
  /** The writes that are still to be made, if the run gets to them. */
  ahead: StepCall[];
  /** The compensations that are owed. `call` is absent for one in a called workflow. */
  owed: { undoes: string; call?: StepCall }[];
  /** Why each would be refused now. */
  refusals: { rerun?: string; undo?: string };
}

const QUIET_WRITES_LISTED = 200;

/** `plan` is undefined if the run's version no longer compiles. */
export function reportWrites(ended: EndedRun, plan: Plan | undefined): Omit<WriteReport, 'refusals'> {
  const all = ended.hasJournal ? journalledWrites(ended, plan) : reportedWrites(ended, plan);
  const isQuiet = ({ state, undoes }: ReportedWrite): boolean =>
    state !== 'uncertain' && !(undoes && state === 'failed');
  const omitted = new Set(all.filter(isQuiet).slice(0, -QUIET_WRITES_LISTED));
  return {
    hasJournal: ended.hasJournal,
    writes: all.filter((write) => !omitted.has(write)),
    omitted: omitted.size || undefined,
    ahead: plan ? writesAhead(ended.reviser.ledger, plan) : [],
    owed: plan && ended.hasJournal ? compensationsOwed(ended, plan) : [],
  };
}

function journalledWrites({ reviser: { ledger }, result }: EndedRun, plan: Plan | undefined): ReportedWrite[] {
  const traced = new Map(result.steps.map((step) => [step.id, step]));
  const describe = (step: string, name: string): StepCall => {
    const node = isInCalledWorkflow(name) ? undefined : plan?.program.byId.get(step);
    return node ? callOf(node) : tracedCall(step, traced.get(step));
  };
  const folded = ledger.folds.flatMap(({ written, name }) =>
    written.map((step) => ({ ...describe(step, name), ...unsettledOf({ step, name }), state: 'stands' as const })),
  );
  const listed = ledger.writes.map(({ intent, state, isCompensation }) => ({
    ...describe(intent.step, intent.name),
    ...unsettledOf(intent),
    // The ledger counts a compensation's own write with the step that it undid.
    state: isCompensation && state === 'undone' ? 'stands' : state,
    undoes: undoneBy(intent.name)?.split('/').at(-1),
    sentAt: intent.wall,
    outputFields: state === 'uncertain' && !isCompensation ? fieldsRead(intent, plan) : undefined,
    compensation:
      state === 'uncertain' && !isInCalledWorkflow(intent.name) ? compensationOf(intent.step, plan) : undefined,
  }));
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

function writesAhead(ledger: Ledger, { writes, program }: Plan): StepCall[] {
  const kept = [...ledger.standing, ...ledger.uncertain].filter(({ intent }) => !isInCalledWorkflow(intent.name));
  const sent = new Set(kept.map(({ intent }) => intent.step));
  const isAhead = (node: StepNode): boolean => {
    const blocks = [...blocksAround(node)];
    if (blocks.some(({ field }) => field === 'compensate')) return false;
    return !sent.has(node.id) || blocks.some(({ layout }) => layout === 'loop');
  };
  return writes
    .flatMap((id) => program.byId.get(id) ?? [])
    .filter(isAhead)
    .map(callOf);
}

/** The latest first, as they would run. */
function compensationsOwed({ run, result, reviser: { ledger } }: EndedRun, plan: Plan): WriteReport['owed'] {
  const reports = run.ending?.compensations ?? [];
  const isPaid = (step: string): boolean => {
    const own = reports.filter((report) => report.step === step);
    return own.length > 0 && own.every(({ state }) => state === 'completed');
  };
  const completed = result.steps.filter(({ state }) => state === 'completed').map(({ id }) => id);
  const standing = ledger.standing.map(({ intent }) => intent);
  const own = standing.filter(({ name }) => !isInCalledWorkflow(name)).map(({ step }) => step);
  const called = standing.filter(({ name, undoable }) => undoable && isInCalledWorkflow(name)).map(({ step }) => step);
  const owed = [...new Set([...completed, ...own])].flatMap((step) => {
    const call = compensationOf(step, plan);
    return call && (own.includes(step) || !isPaid(step)) ? { undoes: step, call } : [];
  });
  return [...owed, ...Array.from(new Set(called), (undoes) => ({ undoes }))].reverse();
}

function compensationOf(step: string, plan: Plan | undefined): StepCall | undefined {
  const node = plan?.program.byId.get(step)?.settings.compensate?.steps[0];
  return node && callOf(node);
}

/** Undefined if nothing reads the step's output. */
function fieldsRead({ step, name }: Intent, plan: Plan | undefined): string[] | undefined {
  if (plan?.unread.has(step)) return undefined;
  return [...((isInCalledWorkflow(name) ? undefined : plan?.neededFields.get(step)) ?? [])];
}

function isInCalledWorkflow(name: string): boolean {
  return pathOf(name).includes(`/${CALL}`);
}

function callOf({ id, type, action }: StepNode): StepCall {
  return { step: id, type, ...action?.traced };
}

function tracedCall(step: string, traced: StepTrace | undefined): StepCall {
  const { type, method, url, connection } = traced ?? {};
  return { step, type, method, url, connection };
}
