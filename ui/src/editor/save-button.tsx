import { type ReactNode, useState } from 'react';
import type { WorkflowVersion } from '../../../src/registry/workflow-service.ts';
import { api } from '../api/api.ts';
import { hasStatus } from '../api/client.ts';
import { Button } from '../components/button.tsx';
import { useCell } from '../components/cell.ts';
import { Dialog } from '../components/dialog.tsx';
import { TimeAgo } from '../components/format.tsx';
import { toast } from '../components/toast.tsx';
import { mergeLines } from '../definition/merge-lines.ts';
import { DiffView } from '../versions/diff-view.tsx';
import { type Draft, isUnsaved } from './draft.ts';
import { NOT_SAVED } from './unsaved-work.ts';
import { useButtonShortcut } from './use-shortcut.ts';

export function SaveButton({ draft, onSaved }: { draft: Draft; onSaved(): void }): ReactNode {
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
    if (isUnsaved(state)) await save(state.base.version);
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
  if (!theirs) {
    const saveAgain = (
      <Button tone="primary" onClick={() => onSave(NOT_SAVED.version)}>
        Save it again
      </Button>
    );
    return (
      <Dialog title={`${draft.name} was deleted`} actions={saveAgain} onClose={onClose}>
        <p>Someone deleted it while you were editing. Saving your text brings it back.</p>
      </Dialog>
    );
  }

  const merged = mergeLines(base.source, text, theirs.source);
  const continueWith = (source: string): void => {
    draft.replace(source);
    draft.rebase(theirs);
    onClose();
  };
  const actions = (
    <>
      <Button onClick={onClose}>Keep editing</Button>
      <Button onClick={() => continueWith(theirs.source)}>Take theirs</Button>
      <Button tone="danger" onClick={() => onSave(theirs.version)}>
        Overwrite with mine
      </Button>
      {merged.isClean && (
        <Button tone="primary" onClick={() => continueWith(merged.text)}>
          Merge into my draft
        </Button>
      )}
    </>
  );
  return (
    <Dialog title="Someone else changed this workflow" wide actions={actions} onClose={onClose}>
      <p>
        {theirs.author ?? 'Someone'} saved version {theirs.version} <TimeAgo time={theirs.savedAt} />, so yours was not
        saved.{' '}
        {merged.isClean
          ? 'You changed different lines, so both changes can be kept.'
          : 'You both changed the same lines.'}
      </p>
      <h3>Their change</h3>
      <DiffView before={base.source} after={theirs.source} />
      <h3>Your change</h3>
      <DiffView before={base.source} after={text} />
    </Dialog>
  );
}
