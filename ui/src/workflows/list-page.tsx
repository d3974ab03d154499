import './workflows.css';
import { type ReactNode, useMemo, useState } from 'react';
import type { WorkflowSummary } from '../../../src/registry/workflow-service.ts';
import type { RunSummary } from '../../../src/service/service.ts';
import { api } from '../api/api.ts';
import { runsApi } from '../api/operations.ts';
import { type Resource, useResource } from '../api/use-resource.ts';
import { links } from '../app/route.ts';
import { useMay } from '../app/session.ts';
import { Badge, Endpoint } from '../components/badges.tsx';
import { Button } from '../components/button.tsx';
import { counted } from '../components/format.tsx';
import { SearchField } from '../components/search-field.tsx';
import { Empty, Loaded, Notice } from '../components/states.tsx';
import { Tabs } from '../components/tabs.tsx';
import { unsavedWork } from '../editor/unsaved-work.ts';
import { DeleteButton, DuplicateButton, NewButton } from './actions.tsx';
import { DeletedList } from './deleted-list.tsx';
import { Health } from './health.tsx';
import { routeOf } from './route-of.ts';
import { VersionCell } from './version-cell.tsx';

const PAGE_SIZE = 50;
const REFRESH_MS = 15_000;
const ACCESS_TONES = { authenticated: 'plain', anonymous: 'warning', internal: 'info' } as const;

const loadRecentRuns = async (): Promise<RunSummary[]> => (await runsApi.list({ limit: 1000 })).runs;

export function ListPage(): ReactNode {
  const workflows = useResource(api.workflows, REFRESH_MS);
  const runs = useResource(loadRecentRuns, REFRESH_MS);
  const mayEdit = useMay('edit');
  const [search, setSearch] = useState('');
  const deleted = useResource(api.deletedWorkflows, REFRESH_MS);
  const [wanted, setWanted] = useState<'live' | 'deleted'>('live');
  const gone = deleted.data ?? [];
  const reload = (): void => {
    workflows.reload();
    deleted.reload();
  };

  return (
    <div className="page">
      <title>Workflows · API Bridge</title>
      <header className="page-header">
        <h1>Workflows</h1>
        {workflows.data && <Badge>{workflows.data.length.toLocaleString('en')}</Badge>}
        <span className="spacer" />
        {gone.length > 0 && (
          <Tabs
            label="Workflows"
            look="segments"
            options={[
              ['live', 'Live'],
              ['deleted', `Deleted (${matching(gone, search).length})`],
            ]}
            value={wanted}
            onChange={setWanted}
          />
        )}
        <SearchField label="Search workflows" value={search} onChange={setSearch} />
        {mayEdit && <NewButton />}
      </header>
      <UnsavedNotice />
      <Loaded resource={workflows}>
        {(all) =>
          wanted === 'deleted' && gone.length > 0 ? (
            <DeletedList workflows={matching(gone, search)} />
          ) : all.length === 0 ? (
            <Empty icon="workflow" title="No workflows yet">
              A workflow turns a series of API calls into one endpoint.
              {mayEdit && ' Start from a template, or paste a curl command.'}
            </Empty>
          ) : (
            <Table key={search} workflows={matching(all, search)} runs={runs} onChange={reload} />
          )
        }
      </Loaded>
    </div>
  );
}

function matching<T extends Partial<WorkflowSummary>>(workflows: T[], search: string): T[] {
  const words = search.toLowerCase().split(/\s+/);
  return workflows.filter(({ name, description, route, access }) => {
    const text = [name, description, route, access].join(' ').toLowerCase();
    return words.every((word) => text.includes(word));
  });
}

function UnsavedNotice(): ReactNode {
  const names = unsavedWork.names();
  if (names.length === 0) return null;
  return (
    <Notice tone="info">
      <span className="row wrap">
        Unsaved work in this tab:
        {names.map((name) => (
          <a key={name} href={links.workflow(name)}>
            {name}
          </a>
        ))}
      </span>
    </Notice>
  );
}

interface TableProps {
  workflows: WorkflowSummary[];
  runs: Resource<RunSummary[]>;
  onChange(): void;
}

function Table({ workflows, runs, onChange }: TableProps): ReactNode {
  const [wantedPage, setPage] = useState(0);
  const runsByName = useMemo(() => runs.data && Map.groupBy(runs.data, (run) => run.workflow), [runs.data]);
  if (workflows.length === 0) return <Empty icon="search" title="No workflow matches" />;
  const lastPage = Math.ceil(workflows.length / PAGE_SIZE) - 1;
  const page = Math.min(wantedPage, lastPage);
  const shown = workflows.slice(page * PAGE_SIZE, (page + 1) * PAGE_SIZE);
  return (
    <div className="card flush">
      <table className="table workflows">
        <thead>
          <tr>
            {['Name', 'Route', 'Access', 'Version', 'Recent runs'].map((heading) => (
              <th key={heading}>{heading}</th>
            ))}
            <th aria-label="Actions" />
          </tr>
        </thead>
        <tbody>
          {shown.map((workflow) => (
            <Row key={workflow.name} workflow={workflow} onChange={onChange}>
              {runsByName ? (
                <Health name={workflow.name} runs={runsByName.get(workflow.name) ?? []} />
              ) : (
                <span className="hint">{runs.error ? 'Not available' : 'Loading…'}</span>
              )}
            </Row>
          ))}
        </tbody>
      </table>
      {lastPage > 0 && (
        <footer className="row pager">
          {page * PAGE_SIZE + 1}–{page * PAGE_SIZE + shown.length} of {counted(workflows.length, 'workflow')}
          <Button icon="left" label="Previous page" disabled={page === 0} onClick={() => setPage(page - 1)} />
          <Button icon="right" label="Next page" disabled={page === lastPage} onClick={() => setPage(page + 1)} />
        </footer>
      )}
    </div>
  );
}

function Row({
  workflow,
  onChange,
  children,
}: {
  workflow: WorkflowSummary;
  onChange(): void;
  children: ReactNode;
}): ReactNode {
  const { name, description, route, access, readOnly, findings } = workflow;
  const mayEdit = useMay('edit');
  return (
    <tr>
      <td>
        <div className="row">
          <a className="row-link truncate" href={links.workflow(name)}>
            {name}
          </a>
          {readOnly && <Badge title="Loaded from the watched folder, and changed there">file</Badge>}
          {findings?.[0] && (
            <Badge tone="bad" title={findings[0].message}>
              has findings
            </Badge>
          )}
        </div>
        <div className="hint truncate">{description}</div>
      </td>
      <td>{access === 'internal' ? <span className="hint">None</span> : <Endpoint {...routeOf(name, route)} />}</td>
      <td>
        <Badge tone={ACCESS_TONES[access]}>{access}</Badge>
      </td>
      <VersionCell {...workflow} />
      <td>{children}</td>
      <td>
        {mayEdit && (
          <div className="row row-actions">
            <DuplicateButton name={name} source={async () => (await api.workflow(name)).source} />
            <DeleteButton workflow={workflow} onDeleted={onChange} />
          </div>
        )}
      </td>
    </tr>
  );
}
