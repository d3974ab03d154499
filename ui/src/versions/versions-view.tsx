import { type ReactNode, useCallback, useState } from 'react';
import type { Finding } from '../../../src/document/finding.ts';
import { api, type VersionSummary } from '../api/api.ts';
import { hasStatus } from '../api/client.ts';
import { useResource } from '../api/use-resource.ts';
import { useMay } from '../app/session.ts';
import { Badge } from '../components/badges.tsx';
import { Button } from '../components/button.tsx';
import { confirm } from '../components/confirm.tsx';
import { Prose, TimeAgo } from '../components/format.tsx';
import { Empty, Loaded, Notice } from '../components/states.tsx';
import { Tabs } from '../components/tabs.tsx';
import { toast } from '../components/toast.tsx';
import { DiffView } from './diff-view.tsx';

interface Props {
  name: string;
  /** Zero if the workflow is deleted or not saved yet. */
  current: number;
  isReadOnly?: boolean;
  onRolledBack(): void;
}

const COMPARISONS = [
  ['previous', 'What it changed'],
  ['current', 'Against the current version'],
  ['text', 'Full text'],
] as const;

export function VersionsView(props: Props): ReactNode {
  return <History key={props.current} {...props} />;
}

function History(props: Props): ReactNode {
  const { name, current } = props;
  const history = useResource(useCallback(() => api.versions(name), [name]));
  const [chosenIndex, choose] = useState(0);
  return (
    <Loaded resource={history}>
      {(versions) => {
        const chosen = versions[chosenIndex];
        if (!chosen)
          return (
            <Empty icon="clock" title="No saved versions">
              Every save adds a version that can be compared and rolled back to.
            </Empty>
          );
        return (
          <div className="split">
            <ol className="card versions" aria-label="Versions">
              {versions.map(({ version, author, savedAt }, index) => (
                <li key={version}>
                  <button type="button" aria-pressed={index === chosenIndex} onClick={() => choose(index)}>
                    <span className="row">
                      <strong>Version {version}</strong>
                      {version === current && <Badge tone="good">current</Badge>}
                    </span>
                    <span className="hint">
                      <TimeAgo time={savedAt} />
                      {author && ` by ${author}`}
                    </span>
                  </button>
                </li>
              ))}
            </ol>
            <Comparison {...props} version={chosen.version} previous={versions[chosenIndex + 1]} />
          </div>
        );
      }}
    </Loaded>
  );
}

function Comparison(props: Props & { version: number; previous: VersionSummary | undefined }): ReactNode {
  const { name, version, previous, current, isReadOnly, onRolledBack } = props;
  const [shown, show] = useState<(typeof COMPARISONS)[number][0]>('previous');
  const other = shown === 'previous' ? previous?.version : shown === 'current' ? current : undefined;
  const sources = useResource(
    useCallback(
      () =>
        Promise.all([other, version].map(async (wanted) => (wanted ? (await api.workflow(name, wanted)).source : ''))),
      [name, version, other],
    ),
  );
  const mayRollBack = useMay('edit') && !isReadOnly && version !== current;

  const [refused, setRefused] = useState<{ version: number; findings: Finding[] }>();

  const rollBack = async (): Promise<void> => {
    const body = 'Its text is saved as a new version, which callers get at once.';
    if (!(await confirm({ title: `Roll back to version ${version}?`, body, action: 'Roll back' }))) return;
    try {
      const saved = await api.rollback(name, version, current).finally(onRolledBack);
      toast(`Version ${saved.version} has the text of version ${version}`);
    } catch (error) {
      if (!hasStatus(error, 422) || !error.problem.findings) throw error;
      setRefused({ version, findings: error.problem.findings });
    }
  };

  return (
    <section className="card pane" aria-label={`Version ${version}`}>
      <header className="pane-header comparison-header">
        <Tabs label="Comparison" options={COMPARISONS} value={shown} onChange={show} />
        <span className="spacer" />
        {mayRollBack && (
          <Button icon="undo" onClick={rollBack}>
            Roll back to version {version}
          </Button>
        )}
      </header>
      {refused?.version === version && (
        <div className="padded">
          <Notice tone="bad">
            <strong>Version {version} cannot be served as things are now, so nothing was changed.</strong>
            {refused.findings.map(({ line, message }) => (
              <p key={`${line} ${message}`}>
                Line {line}: <Prose text={message} />
              </p>
            ))}
          </Notice>
        </div>
      )}
      <Loaded resource={sources}>
        {([before = '', after = '']) => (
          <div className="scroll padded">
            {shown === 'text' ? <pre className="text-block">{after}</pre> : <DiffView before={before} after={after} />}
          </div>
        )}
      </Loaded>
    </section>
  );
}
