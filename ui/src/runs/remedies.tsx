import { type ReactNode, useState } from 'react';
import type { StepCall, WriteReport } from '../../../src/runs/write-report.ts';
import type { RunView } from '../../../src/service/service.ts';
import { runsApi } from '../api/operations.ts';
import { DialogButton } from '../components/dialog-button.tsx';
import { TextField } from '../components/fields.tsx';
import { FormDialog } from '../components/form-dialog.tsx';
import { named } from '../components/format.tsx';
import type { IconName } from '../components/icon.tsx';
import { toast } from '../components/toast.tsx';
import { announceRunChange } from './attention.ts';
import { CallList, owedCalls, standingWrites } from './calls.tsx';

interface DialogProps {
  run: RunView;
  report: WriteReport;
  onClose(): void;
}

const namesOf = (calls: StepCall[]): string => named(calls.map(({ step }) => step));
const unknownWrites = ({ writes }: WriteReport): StepCall[] => writes.filter(({ state }) => state === 'uncertain');

async function act(action: Promise<unknown>, done: string): Promise<void> {
  await action.finally(announceRunChange);
  toast(done);
}

/** Rerun, undo and dismiss, each with what it would send or why it cannot be done now. */
export function Remedies({ run, report }: { run: RunView; report?: WriteReport }): ReactNode {
  const { rerun, undo } = report?.refusals ?? {};
  const offersRerun =
    report && (run.state === 'failed' || run.state === 'interrupted') && (report.hasJournal || !rerun);
  const offersUndo = report?.hasJournal && (report.owed.length > 0 || run.state === 'interrupted');
  if (!offersRerun && !offersUndo && !run.attention) return null;
  const toSend = report ? [...unknownWrites(report), ...report.ahead] : [];
  return (
    <section aria-label="Remedies">
      <h3>What you can do</h3>
      <ul className="ledger remedies">
        {offersRerun && (
          <Remedy
            icon="redo"
            label="Rerun"
            refusal={rerun}
            dialog={(close) => <RerunDialog run={run} report={report} onClose={close} />}
          >
            Finishes the run. {toSend.length > 0 ? `It can send ${namesOf(toSend)}.` : 'It sends no write.'}
          </Remedy>
        )}
        {offersUndo && (
          <Remedy
            icon="undo"
            label="Undo"
            refusal={undo}
            dialog={(close) => <UndoDialog run={run} report={report} onClose={close} />}
          >
            Cancels the run. {report.owed.length > 0 ? `It sends ${namesOf(owedCalls(report))}.` : 'It sends nothing.'}
          </Remedy>
        )}
        {run.attention && (
          <Remedy icon="check" label="Dismiss" dialog={(close) => <DismissDialog run={run} onClose={close} />}>
            Takes it off the list, and sends nothing.
          </Remedy>
        )}
      </ul>
    </section>
  );
}

interface RemedyProps {
  icon: IconName;
  label: string;
  refusal?: string;
  dialog(close: () => void): ReactNode;
  children: ReactNode;
}

function Remedy({ icon, label, refusal, dialog, children }: RemedyProps): ReactNode {
  return (
    <li>
      <DialogButton icon={icon} disabled={refusal !== undefined} dialog={dialog}>
        {label}
      </DialogButton>
      <p className={refusal && 'hint'}>{refusal ?? children}</p>
    </li>
  );
}

function RerunDialog({ run, report, onClose }: DialogProps): ReactNode {
  return (
    <FormDialog
      title="Run it again?"
      action="Run again"
      onSubmit={() => act(runsApi.rerun(run.id), 'Started again')}
      onClose={onClose}
    >
      <p>
        It runs with the same input and version,{' '}
        {report.hasJournal ? 'and keeps the writes that stand.' : 'from the top and with the keys that it had.'}
      </p>
      <CallList heading="Does not send again" calls={report.hasJournal ? standingWrites(report) : []} />
      <CallList heading="Sends again as it was, with any key that it had" calls={unknownWrites(report)} />
      <CallList heading="Sends anew, if it gets to them" calls={report.ahead} />
      <CallList heading="Sends only if it fails again" calls={owedCalls(report)} />
    </FormDialog>
  );
}

function UndoDialog({ run, report, onClose }: DialogProps): ReactNode {
  const staying = standingWrites(report).filter(({ step }) => !report.owed.some(({ undoes }) => undoes === step));
  return (
    <FormDialog
      title="Undo this run?"
      action="Undo the run"
      tone="danger"
      onSubmit={() => act(runsApi.cancel(run.id), 'Undoing the run')}
      onClose={onClose}
    >
      <p>
        It ends as cancelled, and cannot be rerun afterwards.{' '}
        {report.owed.length === 0 && 'No compensation is owed, so nothing is sent.'}
      </p>
      <CallList heading="Sends" calls={owedCalls(report)} />
      <CallList heading="Has no compensation of its own" calls={staying} />
    </FormDialog>
  );
}

function DismissDialog({ run, onClose }: Omit<DialogProps, 'report'>): ReactNode {
  const [note, setNote] = useState('');
  const { written, uncertain } = run;
  return (
    <FormDialog
      title="Dismiss this run?"
      action="Dismiss the run"
      onSubmit={() => act(runsApi.dismiss(run.id, note), 'Dismissed')}
      onClose={onClose}
    >
      <p>
        Nothing is sent, and nobody is asked about it again.
        {written && ` What ${named(written)} wrote stays.`}
        {uncertain && ` Whether ${named(uncertain)} took effect stays unknown.`}
      </p>
      <TextField
        label="Note"
        hint="What you did about it. It is kept with the run."
        maxLength={1000}
        value={note}
        onChange={setNote}
      />
    </FormDialog>
  );
}
