import type { OwedCall, WriteAhead } from '../../../src/runs/coming-writes.ts';
import type { StepCall } from '../../../src/runs/step-call.ts';
import type { ReportedWrite, WriteReport } from '../../../src/runs/write-report.ts';
import type { RunSummary } from '../../../src/service/service.ts';
import { named } from '../components/format.tsx';
import { writeName } from './wording.ts';

type ListedCall = StepCall & { label: string };

/** What a remedy would do, as its dialog says it. */
export interface Outlook {
  summary: string;
  lists: { heading: string; calls: ListedCall[] }[];
}

const NOT_AGAIN = 'Does not send again';
const STAYS = 'Is not undone';
const AGAIN = 'Sends again as it was, with any key that it had';
const IF_IT_FAILS = 'Sends only if the run fails';

export function rerunOutlook(report: WriteReport): Outlook {
  const { hasJournal, ahead, owed } = report;
  const unknown = unknownWrites(report);
  const start = hasJournal
    ? keepsWrites(report)
      ? 'and keeps the writes that stand.'
      : 'from the top, since none of its writes stands.'
    : 'from the top and with the keys that it had.';
  return outlook([`It runs with the same input and version, ${start}`], {
    [NOT_AGAIN]: hasJournal ? listWrites(standingWrites(report)) : [],
    [AGAIN]: listWrites(unknown),
    'Sends anew, if it gets to them': listAhead(ahead),
    [IF_IT_FAILS]: listUndoing(owed, unknown, ahead),
  });
}

export function rerunInShort(report: WriteReport): string {
  const steps = [...unknownWrites(report), ...report.ahead].map(({ step }) => step);
  const sends = steps.length > 0 ? `It can send ${named(steps)}.` : 'It sends no write.';
  return `${keepsWrites(report) ? 'Finishes the run.' : 'Runs it again from the top.'} ${sends}`;
}

export function undoOutlook(report: WriteReport): Outlook {
  const nothing = report.owed.length === 0 && 'No compensation is owed, so nothing is sent.';
  return outlook(['It ends as cancelled, and cannot be rerun afterwards.', nothing], {
    Sends: listOwed(report.owed),
    [STAYS]: listStaying(report),
  });
}

export function undoInShort({ owed }: WriteReport): string {
  const sends = owed.length > 0 ? named(listOwed(owed).map(({ label }) => label)) : 'nothing';
  return `Ends the run as cancelled, and sends ${sends}.`;
}

export function settleOutlook(
  { state }: Pick<RunSummary, 'state'>,
  report: WriteReport,
  write: ReportedWrite,
  happened: boolean,
): Outlook {
  if (!report.hasJournal)
    return outlook(['Your answer is recorded, and nothing is sent: the run has no journal to go on by.']);
  const others = unknownWrites(report).filter((each) => each !== write);
  const awaited = others.filter(({ needsAnswer }) => needsAnswer).map(writeName);
  if (awaited.length > 0)
    return outlook([`Your answer is recorded. Nothing is sent until you have settled ${named(awaited)} too.`]);
  const made = happened ? [write, ...others] : others;
  if (write.undoes !== undefined || state === 'cancelled') return goingOnUndoing(report, write, happened, made);

  const owed = report.owed.filter(({ wasTried }) => !wasTried);
  const ahead = report.ahead.filter(({ wasTried }) => !wasTried);
  if (!happened && !write.mayBeCaught) {
    const undoing = listUndoing(owed, made, []);
    const rest = undoing.length > 0 ? 'Its compensations run.' : 'No compensation is owed.';
    return outlook([`"${writeName(write)}" fails, and so does the run.`, rest], {
      [AGAIN]: listWrites(others),
      Sends: undoing,
      [STAYS]: listStaying(report),
    });
  }
  const failed = [...report.ahead.filter(({ wasTried }) => wasTried), ...(happened ? [] : [write])].map(writeName);
  return outlook(
    [
      happened && `The run goes on from "${writeName(write)}", which is not sent again.`,
      failed.length > 0 && `Unless the workflow catches the failure of ${named(failed)}, the run fails and is undone.`,
      ahead.length === 0 && 'No other write follows.',
    ],
    {
      [AGAIN]: listWrites(others),
      'Sends, if it gets to them': listAhead(ahead),
      [IF_IT_FAILS]: listUndoing(owed, made, ahead),
    },
  );
}

/** A settlement sends only the compensations that were never tried. It takes an undo to repeat one that failed. */
function goingOnUndoing(report: WriteReport, write: ReportedWrite, happened: boolean, made: ReportedWrite[]): Outlook {
  const failed = report.writes.filter(
    (each) =>
      (each === write ? !happened : each.state === 'failed') &&
      report.owed.some(({ call, wasTried }) => wasTried && call?.step === each.step),
  );
  const again = listWrites(made.filter((each) => each !== write));
  const untried = listUndoing(
    report.owed.filter(({ wasTried }) => !wasTried),
    made,
    [],
  );
  return outlook(
    [
      untried.length + again.length > 0
        ? 'The run goes on undoing its writes.'
        : 'Your answer is recorded, and nothing is sent.',
      failed.length > 0 && `The run still needs a person: Undo sends ${named(failed.map(writeName))} again.`,
    ],
    { [AGAIN]: again, [failed.length > 0 ? 'Sends, if it gets to them' : 'Sends']: untried },
  );
}

function outlook(sentences: (string | false)[], lists: Record<string, ListedCall[]> = {}): Outlook {
  return {
    summary: sentences.filter(Boolean).join(' '),
    lists: Object.entries(lists)
      .filter(([, calls]) => calls.length > 0)
      .map(([heading, calls]) => ({ heading, calls: [...new Map(calls.map((call) => [call.label, call])).values()] })),
  };
}

function unknownWrites({ writes }: WriteReport): ReportedWrite[] {
  return writes.filter(({ state }) => state === 'uncertain');
}

function standingWrites({ writes }: WriteReport): ReportedWrite[] {
  return writes.filter(({ state, undoes }) => state === 'stands' && !undoes);
}

function keepsWrites(report: WriteReport): boolean {
  return report.hasJournal && standingWrites(report).length + unknownWrites(report).length > 0;
}

/** The passes of a loop share a line. */
function listWrites(writes: ReportedWrite[]): ListedCall[] {
  return writes.map((write) => {
    const passes = writes.filter(({ step }) => step === write.step).length;
    return { ...write, label: passes > 1 ? `${write.step} ×${passes}` : writeName(write) };
  });
}

function listStaying(report: WriteReport): ListedCall[] {
  return listWrites(standingWrites(report).filter(({ isUndoable }) => !isUndoable));
}

function listAhead(ahead: WriteAhead[]): ListedCall[] {
  return ahead.map((call) => ({
    ...call,
    label: call.inFurtherPasses ? `${call.step}, in further passes` : call.step,
  }));
}

function listOwed(owed: OwedCall[]): ListedCall[] {
  return owed.map(({ undoes, call }) =>
    call ? { ...call, label: call.step } : { step: undoes, label: `the compensation of ${undoes}` },
  );
}

/** All that a rollback can send, once the `unknown` writes and those `ahead` may have been made too. */
function listUndoing(owed: OwedCall[], unknown: ReportedWrite[], ahead: WriteAhead[]): ListedCall[] {
  const later = ahead.flatMap(({ step, compensations }) => compensations.map((call) => ({ undoes: step, call })));
  return listOwed([...later.reverse(), ...unknown.flatMap(({ compensations = [] }) => compensations), ...owed]);
}
