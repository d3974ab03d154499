import './runs.css';
import { type ReactNode, useCallback, useId } from 'react';
import type { RunState } from '../../../src/engine/trace.ts';
import { api, type RunSummary } from '../api/api.ts';
import { useResource } from '../api/use-resource.ts';
import { navigate, useRoute, withQuery } from '../app/route.ts';
import { StateBadge } from '../components/badges.tsx';
import { Button } from '../components/button.tsx';
import { elapsed, TimeAgo } from '../components/format.tsx';
import { SearchField } from '../components/search-field.tsx';
import { Empty, Loaded } from '../components/states.tsx';
import { useTyped } from '../components/use-typed.ts';
import { RunDetail } from './run-detail.tsx';

const STATES: RunState[] = ['queued', 'running', 'waiting', 'completed', 'failed', 'cancelled', 'interrupted'];
const LIMIT = 100;
const REFRESH_MS = 3000;

/** Recent runs, of one workflow or of all. The filters and the open run are in the link, so that it can be shared. */
export function RunsView({ workflow: fixedWorkflow }: { workflow?: string }): ReactNode {
  const route = useRoute();
  const workflow = fixedWorkflow ?? route.query.get('workflow') ?? '';
  const state = route.query.get('state') ?? '';
  const openId = route.query.get('run');
  const runs = useResource(
    useCallback(() => api.runs({ workflow, state, limit: LIMIT }), [workflow, state]),
    REFRESH_MS,
  );
  const change = (changes: Record<string, string>): void => navigate(withQuery(route, changes));

  return (
    <>
      <header className="page-header">
        <h1>Runs</h1>
        <span className="spacer" />
        {fixedWorkflow === undefined && (
          <WorkflowFilter value={workflow} onChange={(name) => change({ workflow: name })} />
        )}
        <select
          className="state-filter"
          aria-label="State"
          value={state}
          onChange={(event) => change({ state: event.target.value })}
        >
          <option value="">Any state</option>
          {STATES.map((name) => (
            <option key={name}>{name}</option>
          ))}
        </select>
        <Button icon="loop" label="Refresh" onClick={runs.reload} />
      </header>
      <div className="split">
        <section className="card pane" aria-label="Recent runs">
          <Loaded resource={runs}>
            {(list) =>
              list.length > 0 ? (
                <RunTable runs={list} openId={openId} linkTo={(run) => withQuery(route, { run })} />
              ) : (
                <Empty icon="waterfall" title={state || route.query.has('workflow') ? 'No run matches' : 'No runs yet'}>
                  Calls, background runs and triggered runs appear here as they happen.
                </Empty>
              )
            }
          </Loaded>
        </section>
        {openId && <RunDetail key={openId} id={openId} onChange={runs.reload} onOpen={(run) => change({ run })} />}
      </div>
    </>
  );
}

function WorkflowFilter({ value, onChange }: { value: string; onChange(name: string): void }): ReactNode {
  const listId = useId();
  const names = useResource(api.workflows).data?.map(({ name }) => name) ?? [];
  const [text, setText] = useTyped(value);
  const type = (typed: string): void => {
    setText(typed);
    if (typed === '' || names.includes(typed)) onChange(typed);
  };
  return (
    <>
      <SearchField
        label="Workflow"
        list={listId}
        value={text}
        onChange={type}
        onKeyDown={(event) => event.key === 'Enter' && onChange(event.currentTarget.value)}
      />
      <datalist id={listId}>
        {names.map((name) => (
          <option key={name} value={name} />
        ))}
      </datalist>
    </>
  );
}

function RunTable({
  runs,
  openId,
  linkTo,
}: {
  runs: RunSummary[];
  openId: string | null;
  linkTo(id: string): string;
}): ReactNode {
  return (
    <div className="scroll">
      <table className="table runs">
        <thead>
          <tr>
            {['State', 'Workflow', 'Result', 'Caller', 'Took', 'Started'].map((heading) => (
              <th key={heading}>{heading}</th>
            ))}
          </tr>
        </thead>
        <tbody>
          {runs.map((run) => (
            <tr key={run.id} aria-current={run.id === openId || undefined}>
              <td>
                <StateBadge state={run.state} />
              </td>
              <td>
                <div className="row">
                  <a className="row-link truncate" href={linkTo(run.id)}>
                    {run.workflow}
                  </a>
                  <span className="hint">
                    {run.version > 0 ? `v${run.version}` : 'draft'}
                    {run.tenant && ` · ${run.tenant}`}
                    {run.background && ' · background'}
                  </span>
                </div>
              </td>
              <td>
                <code className="truncate">
                  {run.status} {run.error?.code}
                </code>
              </td>
              <td>
                <span className="truncate">{run.caller ?? 'anonymous'}</span>
              </td>
              <td>{run.state !== 'queued' && elapsed(run.durationMs)}</td>
              <td className="hint">
                <TimeAgo time={run.startedAt} />
              </td>
            </tr>
          ))}
        </tbody>
      </table>
      {runs.length === LIMIT && (
        <p className="hint padded">These are the latest {LIMIT}. Filter to reach older ones.</p>
      )}
    </div>
  );
}
