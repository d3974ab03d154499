import { type ReactNode, useState } from 'react';
import type { WriteReport } from '../../../src/runs/write-report.ts';
import type { RunView } from '../../../src/service/service.ts';
import { runsApi } from '../api/operations.ts';
import { DialogButton } from '../components/dialog-button.tsx';
import { TextField } from '../components/fields.tsx';
import { FormDialog } from '../components/form-dialog.tsx';
import { named } from '../components/format.tsx';
import type { IconName } from '../components/icon.tsx';
import { toast } from '../components/toast.tsx';
import { announceRunChange } from './attention.ts';
import { Consequences } from './calls.tsx';
import { rerunInShort, rerunOutlook, undoInShort, undoOutlook } from './outlook.ts';

interface DialogProps {
  run: RunView;
  report: WriteReport;
  onClose(): void;
}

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
            {rerunInShort(report)}
          </Remedy>
        )}
        {offersUndo && (
          <Remedy
            icon="undo"
            label="Undo"
            refusal={undo}
            dialog={(close) => <UndoDialog run={run} report={report} onClose={close} />}
          >
            {undoInShort(report)}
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
      <Consequences outlook={rerunOutlook(report)} />
    </FormDialog>
  );
}

function UndoDialog({ run, report, onClose }: DialogProps): ReactNode {
  return (
    <FormDialog
      title="Undo this run?"
      action="Undo the run"
      tone="danger"
      onSubmit={() => act(runsApi.cancel(run.id), 'Undoing the run')}
      onClose={onClose}
    >
      <Consequences outlook={undoOutlook(report)} />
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
