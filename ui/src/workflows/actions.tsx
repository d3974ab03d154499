import { lazy, type ReactNode, Suspense, useState } from 'react';
import type { WorkflowSummary } from '../../../src/registry/workflow-service.ts';
import { api } from '../api/api.ts';
import { Button } from '../components/button.tsx';
import { confirm } from '../components/confirm.tsx';
import { named } from '../components/format.tsx';
import { toast } from '../components/toast.tsx';
import { unsavedWork } from '../editor/unsaved-work.ts';
import type { Original } from './create-dialog.tsx';

const CreateDialog = lazy(async () => ({ default: (await import('./create-dialog.tsx')).CreateDialog }));

export function NewButton(): ReactNode {
  const [isOpen, setOpen] = useState(false);
  return (
    <>
      <Button tone="primary" icon="plus" onClick={() => setOpen(true)}>
        New workflow
      </Button>
      <Suspense>{isOpen && <CreateDialog onClose={() => setOpen(false)} />}</Suspense>
    </>
  );
}

export function DuplicateButton({ name, source }: { name: string; source(): string | Promise<string> }): ReactNode {
  const [original, setOriginal] = useState<Original>();
  return (
    <>
      <Button
        icon="copy"
        label={`Duplicate ${name}`}
        onClick={async () => setOriginal({ name, source: await source() })}
      />
      <Suspense>{original && <CreateDialog original={original} onClose={() => setOriginal(undefined)} />}</Suspense>
    </>
  );
}

export function DeleteButton({ workflow, onDeleted }: { workflow: WorkflowSummary; onDeleted(): void }): ReactNode {
  const { name, version, readOnly } = workflow;
  const remove = async (): Promise<void> => {
    const unsaved = unsavedWork.get(name) ? ' Your unsaved changes to it are discarded.' : '';
    const callers = (await api.uses(name)).usedBy.filter((other) => other !== name);
    const broken =
      callers.length > 0 ? `It is used by ${named(callers)}, whose steps that call or start it will fail. ` : '';
    const body = `${broken}Its callers get a 404 from now on. Its saved versions are kept.${unsaved}`;
    if (!(await confirm({ title: `Delete ${name}?`, body, action: 'Delete' }))) return;
    await api.delete(name, version);
    unsavedWork.forget(name);
    toast(`Deleted ${name}`);
    onDeleted();
  };
  return <Button icon="trash" label={`Delete ${name}`} disabled={readOnly} onClick={remove} />;
}
