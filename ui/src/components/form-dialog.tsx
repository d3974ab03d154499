import { type FormEvent, type ReactNode, useId, useState } from 'react';
import { messageOf } from '../api/client.ts';
import { Button } from './button.tsx';
import { Dialog } from './dialog.tsx';
import { Notice } from './states.tsx';

interface Props {
  title: string;
  /** The label of the button that sends the form. */
  action: string;
  tone?: 'primary' | 'danger';
  isReady?: boolean;
  /** The dialog closes when this resolves. If it rejects, the reason is shown and all that was typed stays. */
  onSubmit(): Promise<unknown>;
  onClose(): void;
  children: ReactNode;
}

export function FormDialog(props: Props): ReactNode {
  const { title, action, tone = 'primary', isReady = true, onSubmit, onClose, children } = props;
  const formId = useId();
  const [isBusy, setBusy] = useState(false);
  const [refusal, setRefusal] = useState<string>();
  const submit = async (event: FormEvent): Promise<void> => {
    event.preventDefault();
    if (isBusy || !isReady) return;
    setBusy(true);
    try {
      await onSubmit();
      onClose();
    } catch (error) {
      setRefusal(messageOf(error));
      setBusy(false);
    }
  };
  // The refusal stands beside the buttons, where it is in view however long the form is.
  const actions = (
    <>
      {refusal && <Notice tone="bad">{refusal}</Notice>}
      <Button onClick={onClose}>Go back</Button>
      <Button type="submit" form={formId} tone={tone} disabled={!isReady} aria-busy={isBusy}>
        {action}
      </Button>
    </>
  );
  return (
    <Dialog title={title} actions={actions} onClose={onClose}>
      <form id={formId} className="stack dialog-form" onSubmit={submit}>
        {children}
      </form>
    </Dialog>
  );
}
