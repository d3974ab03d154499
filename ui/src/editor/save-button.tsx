import { type ReactNode, useMemo, useState } from 'react';
import type { WorkflowVersion } from '../../../src/registry/workflow-service.ts';
import { api } from '../api/api.ts';
import { hasStatus } from '../api/client.ts';
import { Button } from '../components/button.tsx';
import { useCell } from '../components/cell.ts';
import { Dialog } from '../components/dialog.tsx';
import { TimeAgo } from '../components/format.tsx';
import { Notice } from '../components/states.tsx';
import { toast } from '../components/toast.tsx';
import { merge } from '../definition/merge.ts';
import { DiffView } from '../versions/diff-view.tsx';
import { type Draft, isUnsaved } from './draft.ts';
import { NOT_SAVED } from './unsaved-work.ts';
import { useButtonShortcut } from './use-shortcut.ts';

interface Props {
  draft: Draft;
  isDeleted: boolean;
  onSaved(): void;
}

export function SaveButton({ draft, isDeleted, onSaved }: Props): ReactNode {
  const hasChanges = isUnsaved(useCell(draft.state));
  const [conflict, setConflict] = useState<{ theirs: WorkflowVersion | undefined }>();
  const button = useButtonShortcut('s');

  const save = async (over: number): Promise<void> => {
    const { text } = draft.settle();
    try {
      const { version } = await api.save(draft.name, text, over);
      draft.rebase({ version, source: text });
      setConflict(undefined);
      toast(`Saved version ${version}`);
      onSaved();
    } catch (error) {
      if (hasStatus(error, 422)) throw new Error('Not saved: fix the findings first.');
      if (!hasStatus(error, 412)) throw error;
      setConflict({ theirs: await api.findWorkflow(draft.name) });
    }
  };

  const saveChanges = async (): Promise<void> => {
    const state = draft.settle();
    if (isUnsaved(state) || isDeleted) await save(state.base.version);
    else toast('There are no changes to save');
  };

  return (
    <>
      <Button ref={button} tone={hasChanges ? 'primary' : undefined} title="Save (Ctrl+S)" onClick={saveChanges}>
        Save
      </Button>
      {conflict && <ConflictDialog draft={draft} {...conflict} onSave={save} onClose={() => setConflict(undefined)} />}
    </>
  );
}

interface ConflictProps {
  draft: Draft;
  /** Undefined if the workflow was deleted. */
  theirs: WorkflowVersion | undefined;
  onSave(over: number): Promise<void>;
  onClose(): void;
}

function ConflictDialog({ draft, theirs, onSave, onClose }: ConflictProps): ReactNode {
  const { base, text } = useCell(draft.state);
  const merged = useMemo(() => theirs && merge(base.source, text, theirs.source), [base, text, theirs]);
  if (!theirs || !merged) {
    const saveAgain = (
      <Button tone="primary" onClick={() => onSave(NOT_SAVED.version)}>
        Save it again
      </Button>
    );
    return (
      <Dialog title={`${draft.name} was deleted`} actions={saveAgain} onClose={onClose}>
        <p>Someone deleted it while it was open here. Saving your text brings it back.</p>
      </Dialog>
    );
  }

  const { text: both, conflicts } = merged;
  const closingAfter = (action: () => void) => () => {
    action();
    onClose();
  };
  const actions = (
    <>
      <Button onClick={onClose}>Keep editing</Button>
      <Button onClick={closingAfter(() => draft.reset(theirs))}>Take theirs</Button>
      <Button tone="danger" onClick={() => onSave(theirs.version)}>
        Overwrite with mine
      </Button>
      {both !== undefined && (
        <Button tone="primary" onClick={closingAfter(() => draft.takeIn(theirs, both))}>
          Merge into my draft
        </Button>
      )}
    </>
  );
  return (
    <Dialog title="Someone else changed this workflow" wide actions={actions} onClose={onClose}>
      <p>
        {theirs.author ?? 'Someone'} saved version {theirs.version} <TimeAgo time={theirs.savedAt} />, so yours was not
        saved. {both !== undefined && 'Both changes can be kept.'}
      </p>
      {conflicts && <Notice tone="warning">The two cannot be merged. {conflicts.join(' ')}</Notice>}
      {both !== undefined && (
        <>
          <h3>What merging makes of their version</h3>
          <DiffView before={theirs.source} after={both} />
        </>
      )}
      <h3>Their change</h3>
      <DiffView before={base.source} after={theirs.source} />
      <h3>Your change</h3>
      <DiffView before={base.source} after={text} />
    </Dialog>
  );
}
