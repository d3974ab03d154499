import { type ReactNode, useState } from 'react';
import type { RunView } from '../../../src/service/service.ts';
import { runsApi } from '../api/operations.ts';
import { fieldsPlaceholder, JsonField, typedJson, withFields } from '../components/fields.tsx';
import { FormDialog } from '../components/form-dialog.tsx';
import { named } from '../components/format.tsx';
import { toast } from '../components/toast.tsx';
import { announceRunChange } from './attention.ts';

const MISSES = {
  delivered: 'Another run had waited longer for this key, and took the signal',
  kept: 'No run was waiting any more, so the signal is kept for the next',
  duplicate: 'A signal with this key and value came before, so this one was dropped',
  late: 'The run had stopped waiting, so the signal came late',
};

export function SignalDialog({
  run,
  signalKey,
  onClose,
}: {
  run: RunView;
  signalKey: string;
  onClose(): void;
}): ReactNode {
  const [value, setValue] = useState('');
  const { signalFields } = run;
  const send = async (): Promise<void> => {
    const given = withFields(
      value.trim() === '' ? null : typedJson(value, 'The value'),
      signalFields ?? [],
      'The value',
    );
    const { outcome, runId } = await runsApi.signal({ key: signalKey, value: given, tenant: run.tenant });
    if (outcome === 'delivered' && runId === run.id) toast('The run has its signal');
    else toast(MISSES[outcome], 'bad');
    announceRunChange();
  };
  return (
    <FormDialog title="Send the signal" action="Send" onSubmit={send} onClose={onClose}>
      <p>
        The run that has waited longest for <code>{signalKey}</code> goes on, as if the real sender had answered.
      </p>
      <JsonField
        label="Value"
        hint={`The output of the await step, as JSON. ${signalFields ? `The workflow reads at least its ${named(signalFields)}.` : 'If it is empty, null is sent.'}`}
        placeholder={signalFields ? fieldsPlaceholder(signalFields) : '{ "approved": true }'}
        value={value}
        onChange={setValue}
      />
    </FormDialog>
  );
}
