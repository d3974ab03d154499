import './editor.css';
import { type ReactNode, useCallback, useEffect, useState } from 'react';
import type { WorkflowVersion } from '../../../src/registry/workflow-service.ts';
import { api } from '../api/api.ts';
import { useResource } from '../api/use-resource.ts';
import { links, navigate, type WorkflowTab } from '../app/route.ts';
import { useMay } from '../app/session.ts';
import { Badge } from '../components/badges.tsx';
import { Button } from '../components/button.tsx';
import { useCell } from '../components/cell.ts';
import { confirm } from '../components/confirm.tsx';
import { Icon } from '../components/icon.tsx';
import { Loaded, Notice } from '../components/states.tsx';
import { Language } from '../definition/schema.ts';
import { RunsView } from '../runs/runs-view.tsx';
import { VersionsView } from '../versions/versions-view.tsx';
import { DeleteButton, DuplicateButton } from '../workflows/actions.tsx';
import { Draft, isUnsaved } from './draft.ts';
import { Editor } from './editor.tsx';
import { SaveButton } from './save-button.tsx';
import { unsavedWork } from './unsaved-work.ts';

const REFRESH_MS = 10_000;
const TABS: Record<WorkflowTab, string> = { editor: 'Editor', versions: 'Versions', runs: 'Runs' };

const loadLanguage = async (): Promise<Language> => new Language(await api.schema());

export function WorkflowPage({ name, tab = 'editor' }: { name: string; tab?: string }): ReactNode {
  const language = useResource(loadLanguage);
  const lookup = useResource(
    useCallback(async () => ({ saved: await api.findWorkflow(name) }), [name]),
    REFRESH_MS,
  );
  const [draft, setDraft] = useState<Draft>();
  // For a moment after its first save, the last answer still says that there is no such workflow.
  const [outdated, setOutdated] = useState<typeof lookup.data>();
  const onChange = (): void => {
    setOutdated(lookup.data);
    lookup.reload();
  };
  const saved = lookup.data?.saved;
  const work = unsavedWork.get(name) ?? (saved && { base: saved, text: saved.source });
  if (!draft && work) setDraft(new Draft(name, work));

  return (
    <Loaded resource={lookup}>
      {() =>
        draft ? (
          <Workbench
            draft={draft}
            saved={saved}
            isMissing={!saved && lookup.data !== outdated}
            tab={tab}
            onChange={onChange}
          >
            {(isReadOnly) => (
              <Loaded resource={language}>
                {(loaded) => (
                  <Editor draft={draft} language={loaded} isReadOnly={isReadOnly} isShown={tab === 'editor'} />
                )}
              </Loaded>
            )}
          </Workbench>
        ) : (
          <div className="page fixed">
            <h1>There is no workflow named {name}</h1>
            <VersionsView name={name} current={0} onRolledBack={lookup.reload} />
          </div>
        )
      }
    </Loaded>
  );
}

interface WorkbenchProps {
  draft: Draft;
  /** Undefined for a new or deleted workflow. */
  saved: WorkflowVersion | undefined;
  /** The bridge has no workflow of this name. */
  isMissing: boolean;
  tab: string;
  onChange(): void;
  children(isReadOnly: boolean): ReactNode;
}

function Workbench({ draft, saved, isMissing, tab, onChange, children }: WorkbenchProps): ReactNode {
  const { name } = draft;
  const state = useCell(draft.state);
  const mayEdit = useMay('edit');
  const isReadOnly = !mayEdit || saved?.readOnly === true;
  const hasChanges = isUnsaved(state);
  const isDeleted = isMissing && state.base.version > 0;
  const newer = saved && saved.version > state.base.version ? saved : undefined;

  useEffect(() => {
    if (newer && !isUnsaved(draft.settle())) draft.reset(newer);
  }, [draft, newer]);

  useEffect(() => {
    const guard = (event: Event): unknown => isUnsaved(draft.settle()) && event.preventDefault();
    addEventListener('beforeunload', guard);
    return () => {
      removeEventListener('beforeunload', guard);
      draft.settle();
    };
  }, [draft]);

  const discard = async (): Promise<void> => {
    const body = saved ? `The editor goes back to version ${saved.version}.` : 'It is not saved anywhere else.';
    if (!(await confirm({ title: 'Discard your changes?', body, action: 'Discard' }))) return;
    if (saved) return draft.reset(saved);
    unsavedWork.forget(name);
    navigate(links.workflows);
  };

  return (
    <div className="workbench">
      <title>{`${hasChanges ? '• ' : ''}${name} · API Bridge`}</title>
      <header className="workbench-header">
        <div className="row">
          <a href={links.workflows}>Workflows</a>
          <Icon name="right" />
          <h1 className="truncate">{name}</h1>
          {isDeleted ? (
            <Badge tone="bad">Deleted</Badge>
          ) : (
            state.base.version > 0 && <Badge>v{state.base.version}</Badge>
          )}
          {hasChanges && <Badge tone="warning">Unsaved</Badge>}
          {isReadOnly && <Badge tone="info">Read-only</Badge>}
        </div>
        <nav className="tabs" aria-label="Workflow">
          {Object.entries(TABS).map(([key, label]) => (
            <a
              key={key}
              href={links.workflow(name, key as WorkflowTab)}
              aria-current={key === tab ? 'page' : undefined}
            >
              {label}
            </a>
          ))}
        </nav>
        <div className="row">
          {mayEdit && <DuplicateButton name={name} source={() => draft.settle().text} />}
          {mayEdit && saved && <DeleteButton workflow={saved} onDeleted={() => navigate(links.workflows)} />}
          {hasChanges && <Button onClick={discard}>Discard</Button>}
          {!isReadOnly && <SaveButton draft={draft} isDeleted={isDeleted} onSaved={onChange} />}
        </div>
      </header>
      {saved?.readOnly && (
        <Notice tone="info">This workflow comes from the watched folder. Change its file, or duplicate it.</Notice>
      )}
      {isDeleted && (
        <Notice tone="bad">
          This workflow has been deleted, and its callers get a 404. {!isReadOnly && 'Saving brings it back.'}
        </Notice>
      )}
      {newer && hasChanges && (
        <Notice tone="warning">
          {newer.author ?? 'Someone'} saved version {newer.version} while you were editing. Saving will show the
          difference.
        </Notice>
      )}
      <div className="workbench-tab" hidden={tab !== 'editor'}>
        {children(isReadOnly)}
      </div>
      {tab !== 'editor' && (
        <div className="page fixed">
          {tab === 'runs' ? (
            <RunsView workflow={name} />
          ) : (
            <VersionsView name={name} current={saved?.version ?? 0} isReadOnly={isReadOnly} onRolledBack={onChange} />
          )}
        </div>
      )}
    </div>
  );
}
