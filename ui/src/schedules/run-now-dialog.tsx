import { type ReactNode, useId, useState } from 'react';
import type { ScheduleView } from '../../../src/service/schedule-service.ts';
import { schedulesApi } from '../api/operations.ts';
import { TextField } from '../components/fields.tsx';
import { FormDialog } from '../components/form-dialog.tsx';
import { counted } from '../components/format.tsx';
import { toast } from '../components/toast.tsx';

interface Props {
  schedule: ScheduleView;
  onChange(): void;
  onClose(): void;
}

export function RunNowDialog({ schedule, onChange, onClose }: Props): ReactNode {
  const { workflow, tenants, failingTenants = [] } = schedule;
  const [tenant, setTenant] = useState('');
  const listId = useId();
  const start = async (): Promise<void> => {
    const started = await schedulesApi.run(workflow, tenant.trim()).finally(onChange);
    if ('runId' in started) return toast(`Started ${workflow}`);
    const [first] = started.skipped;
    const left = first ? `, and skipped ${started.skipped.length}. ${first.tenant}: ${first.detail}` : '';
    toast(`Started ${counted(started.runs.length, 'run')}${left}`, first ? 'bad' : 'good');
  };
  return (
    <FormDialog title={`Run ${workflow} now?`} action="Start" onSubmit={start} onClose={onClose}>
      <p>It ticks now, with real calls. A last run that left writes behind is finished first.</p>
      {tenants && (
        <TextField label="Tenant" placeholder="All its tenants" list={listId} value={tenant} onChange={setTenant} />
      )}
      <datalist id={listId}>
        {failingTenants.map((failing) => (
          <option key={failing.tenant} value={failing.tenant} />
        ))}
      </datalist>
    </FormDialog>
  );
}
