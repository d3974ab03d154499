import type { ReactNode } from 'react';
import type { ReportedWrite, WriteReport } from '../../../src/runs/write-report.ts';
import type { RunView } from '../../../src/service/service.ts';
import { useMay } from '../app/session.ts';
import { Badge, type Tone } from '../components/badges.tsx';
import { DialogButton } from '../components/dialog-button.tsx';
import { clockTime, counted } from '../components/format.tsx';
import { CallTarget } from './calls.tsx';
import { SettleDialog } from './settle-dialog.tsx';
import { writeName } from './wording.ts';

interface Props {
  run: RunView;
  report: WriteReport;
}

interface Verdict {
  label: string;
  tone: Tone;
  sentence: string;
  /** The label of the button by which a person can say what became of it. */
  question?: string;
}

function verdictOn({ step, state, undoes, sentAt }: ReportedWrite, { run, report }: Props): Verdict {
  const sent = sentAt === undefined ? 'It was sent' : `It was sent at ${clockTime(sentAt)}`;
  if (state === 'uncertain') {
    const sentence = `${sent}, and no clear answer came. Look it up in the upstream's own records.`;
    return { label: 'unknown', tone: 'warning', sentence, question: 'Settle' };
  }
  if (state === 'undone') return { label: 'undone', tone: 'plain', sentence: 'It was made, and then undone.' };
  if (undoes && state === 'stands')
    return { label: 'made', tone: 'plain', sentence: `It was made to undo "${undoes}".` };
  if (undoes) {
    const question = report.owed.some((debt) => debt.undoes === undoes) ? 'Done by hand' : undefined;
    return { label: 'failed', tone: 'bad', sentence: `It was to undo "${undoes}", and failed.`, question };
  }
  if (state === 'failed') return { label: 'failed', tone: 'plain', sentence: 'It counts as not made.' };
  const unfinished = run.compensations?.find((each) => each.step === step && each.state !== 'completed');
  if (!unfinished) return { label: 'stands', tone: 'good', sentence: 'It was made, and has not been undone.' };
  const why = unfinished.state === 'failed' ? 'its compensation failed' : 'its compensation was held back';
  return { label: 'stands', tone: 'bad', sentence: `It was made, and is not undone: ${why}.` };
}

/** What stands, what was undone and what is unknown. Passes of a loop that ended alike share a line. */
export function WriteList({ run, report }: Props): ReactNode {
  const mayEdit = useMay('edit');
  if (report.writes.length === 0) {
    const isUnrecorded = !report.hasJournal && run.state === 'interrupted';
    return isUnrecorded ? <p>It kept no journal, so any of its writes may have been made.</p> : null;
  }
  const lines = Map.groupBy(report.writes, (write) =>
    verdictOn(write, { run, report }).question ? writeName(write) : `${write.step} ${write.state}`,
  );
  return (
    <section aria-label="Writes">
      <h3>What it wrote</h3>
      <ul className="ledger">
        {[...lines].map(([key, alike]) => {
          const write = alike[0] as ReportedWrite;
          const { label, tone, sentence, question } = verdictOn(write, { run, report });
          return (
            <li key={key}>
              <span>
                <Badge tone={tone}>{label}</Badge>
              </span>
              <div>
                <div className="row">
                  <strong>{alike.length > 1 ? `${write.step} ×${alike.length}` : writeName(write)}</strong>
                  <CallTarget call={write} />
                </div>
                <p className="hint">{sentence}</p>
              </div>
              {mayEdit && question && (
                <DialogButton
                  tone={write.state === 'uncertain' ? 'primary' : undefined}
                  dialog={(close) => <SettleDialog run={run} report={report} write={write} onClose={close} />}
                >
                  {question}
                </DialogButton>
              )}
            </li>
          );
        })}
      </ul>
      {report.omitted && (
        <p className="hint">{counted(report.omitted, 'earlier write')} of a long loop are left out.</p>
      )}
    </section>
  );
}
