import './schedules.css';
import type { ReactNode } from 'react';
import type { ScheduleView } from '../../../src/service/schedule-service.ts';
import { schedulesApi } from '../api/operations.ts';
import { useResource } from '../api/use-resource.ts';
import { links } from '../app/route.ts';
import { useMay } from '../app/session.ts';
import { Badge, stateTones } from '../components/badges.tsx';
import { Button } from '../components/button.tsx';
import { DialogButton } from '../components/dialog-button.tsx';
import { clockTime, counted, TimeAgo } from '../components/format.tsx';
import { Empty, Loaded } from '../components/states.tsx';
import { toast } from '../components/toast.tsx';
import { RunNowDialog } from './run-now-dialog.tsx';

const REFRESH_MS = 3000;
const TENANTS_NAMED = 3;

export function SchedulesPage(): ReactNode {
  const schedules = useResource(schedulesApi.list, REFRESH_MS);
  return (
    <div className="page">
      <title>Schedules · API Bridge</title>
      <header className="page-header">
        <h1>Schedules</h1>
        {schedules.data && <Badge>{schedules.data.length}</Badge>}
      </header>
      <Loaded resource={schedules}>
        {(all) =>
          all.length === 0 ? (
            <Empty icon="clock" title="No schedules yet">
              A workflow with a <code>schedule</code> runs by itself, and appears here.
            </Empty>
          ) : (
            <div className="card flush">
              <table className="table schedules">
                <thead>
                  <tr>
                    {['Workflow', 'When', 'Next tick', 'Last runs'].map((heading) => (
                      <th key={heading}>{heading}</th>
                    ))}
                    <th aria-label="Actions" />
                  </tr>
                </thead>
                <tbody>
                  {all.map((schedule) => (
                    <Row key={schedule.workflow} schedule={schedule} onChange={schedules.reload} />
                  ))}
                </tbody>
              </table>
            </div>
          )
        }
      </Loaded>
    </div>
  );
}

function Row({ schedule, onChange }: { schedule: ScheduleView; onChange(): void }): ReactNode {
  const { workflow, tenants, paused, nextTick, skipped } = schedule;
  const mayEdit = useMay('edit');
  const forWhom = tenants && `for ${tenants === 'all' ? 'all tenants' : counted(tenants.length, 'tenant')}`;

  const togglePause = async (): Promise<void> => {
    await schedulesApi.setPaused(workflow, !paused);
    toast(paused ? `Resumed ${workflow}` : `Paused ${workflow}. A run in progress goes on.`);
    onChange();
  };

  return (
    <tr>
      <td>
        <a className="row-link truncate" href={links.workflow(workflow, 'runs')}>
          {workflow}
        </a>
        <span className="hint">{forWhom}</span>
      </td>
      <td>
        {'every' in schedule ? `Every ${schedule.every}` : <code className="truncate">{schedule.cron}</code>}
        {'timezone' in schedule && <span className="hint truncate">{schedule.timezone}</span>}
      </td>
      <td>
        {nextTick === null ? <Badge tone="warning">paused</Badge> : <TimeAgo time={nextTick} isDue />}
        {skipped > 0 && <span className="hint truncate">{counted(skipped, 'tick')} skipped</span>}
      </td>
      <td>
        <LastRuns runs={schedule.lastRuns} />
        <FailingTenants schedule={schedule} />
      </td>
      <td>
        {mayEdit && (
          <div className="row schedule-actions">
            <Button icon={paused ? 'clock' : 'pause'} onClick={togglePause}>
              {paused ? 'Resume' : 'Pause'}
            </Button>
            <DialogButton
              icon="play"
              dialog={(close) => <RunNowDialog schedule={schedule} onChange={onChange} onClose={close} />}
            >
              Run now
            </DialogButton>
          </div>
        )}
      </td>
    </tr>
  );
}

function LastRuns({ runs }: { runs: ScheduleView['lastRuns'] }): ReactNode {
  const [latest] = runs;
  if (!latest) return <span className="hint">None yet</span>;
  const stuck = runs.find(({ attention }) => attention);
  return (
    <div className="row last-runs">
      <span className="row">
        {runs.toReversed().map(({ id, state, tenant, startedAt, attention }) => {
          const label = `${state}${tenant ? ` for ${tenant}` : ''}, ${clockTime(startedAt)}`;
          return (
            <a
              key={id}
              href={links.runs({ run: id })}
              data-tone={attention ? 'warning' : stateTones[state]}
              title={label}
            >
              {label}
            </a>
          );
        })}
      </span>
      {stuck ? (
        <a href={links.runs({ run: stuck.id })}>
          <Badge tone="warning">needs a person</Badge>
        </a>
      ) : (
        <span className="hint truncate">
          {latest.state}, <TimeAgo time={latest.startedAt} />
        </span>
      )}
    </div>
  );
}

function FailingTenants({ schedule: { workflow, failingTenants = [] } }: { schedule: ScheduleView }): ReactNode {
  if (failingTenants.length === 0) return null;
  return (
    <div className="row wrap failing-tenants">
      {failingTenants.slice(0, TENANTS_NAMED).map(({ tenant, runId, attention }) => (
        <a key={tenant} href={links.runs({ run: runId })}>
          <Badge tone={attention ? 'warning' : 'bad'}>
            {tenant} {attention ? 'needs a person' : 'failed'}
          </Badge>
        </a>
      ))}
      {failingTenants.length > TENANTS_NAMED && <a href={links.runs({ workflow, state: 'failed' })}>and more</a>}
    </div>
  );
}
