import './overview.css';
import type { ReactNode } from 'react';
import type { Overview } from '../../../src/service/overview.ts';
import { runsApi } from '../api/operations.ts';
import { useResource } from '../api/use-resource.ts';
import { links, useRoute } from '../app/route.ts';
import { clockTime, elapsed } from '../components/format.tsx';
import { Loaded, Notice } from '../components/states.tsx';
import { countOf, useNeedingPerson } from '../runs/attention.ts';
import { RunTable } from '../runs/run-table.tsx';
import { ActivityTable, failedShare, latency } from './activity-table.tsx';
import { CallsChart, LatencyChart } from './charts.tsx';

const REFRESH_MS = 5000;
const RUNS_SHOWN = 5;
const BREAKERS_SHOWN = 10;

export function OverviewPage(): ReactNode {
  const overview = useResource(runsApi.overview, REFRESH_MS);
  return (
    <div className="page">
      <title>Overview · API Bridge</title>
      <header className="page-header">
        <h1>Overview</h1>
      </header>
      <NeedingPerson />
      <Loaded resource={overview}>{(loaded) => <LastHour overview={loaded} />}</Loaded>
    </div>
  );
}

function NeedingPerson(): ReactNode {
  const { data: page, error } = useNeedingPerson();
  if (!page && error) return <Notice tone="warning">The runs that need a person cannot be listed just now.</Notice>;
  if (!page?.runs.length) return null;
  return (
    <section className="card flush urgent" aria-label="Runs that need a person">
      <header className="pane-header">
        <h2 className="spacer needs-person">
          {countOf(page)} {page.runs.length === 1 ? 'run needs' : 'runs need'} a person
        </h2>
        <a href={links.runs({ attention: 'true' })}>Show all</a>
      </header>
      <RunTable groups={[{ runs: page.runs.slice(0, RUNS_SHOWN) }]} linkTo={(run) => links.runs({ run })} />
    </section>
  );
}

function LastHour({ overview }: { overview: Overview }): ReactNode {
  const { from, countedSince, instance, isShared, workflows, connections, breakers } = overview;
  const { query } = useRoute();
  const connection = connections.find(({ name }) => name === query.get('connection'));
  const chosen = connection ?? workflows.find(({ name }) => name === query.get('workflow'));
  const series = chosen ?? overview.total;
  const noun = connection ? 'Call' : 'Run';
  const figures = [
    [`${noun}s`, series.calls.toLocaleString('en')],
    ['Failed', series.errors.toLocaleString('en'), series.errors > 0 && failedShare(series)],
    ['Median', latency(series.medianMs)],
    ['95th percentile', latency(series.p95Ms)],
  ] as const;
  return (
    <>
      {breakers.length > 0 && <Breakers breakers={breakers} />}
      <div className="row wrap period">
        <h2>{chosen ? `The last hour of ${chosen.name}` : 'The last hour'}</h2>
        {chosen && <a href={links.overview}>Show all workflows</a>}
        <span className="spacer" />
        <p className="hint">
          {isShared
            ? `Only the calls of the instance that answered, ${instance}. Others on the same store count their own.`
            : `On ${instance}.`}
          {countedSince > from && ` Counted since it started, at ${clockTime(countedSince)}.`}
        </p>
      </div>
      <dl className="figures">
        {figures.map(([label, value, share]) => (
          <div key={label} className="card">
            <dt className="hint">{label}</dt>
            <dd>
              {value} {share && <small className="bad">{share}</small>}
            </dd>
          </div>
        ))}
      </dl>
      <div className="charts">
        <CallsChart noun={noun} minutes={series.minutes} from={from} />
        <LatencyChart minutes={series.minutes} from={from} />
      </div>
      <ActivityTable kind="workflow" rows={workflows} />
      <ActivityTable kind="connection" rows={connections} />
    </>
  );
}

function Breakers({ breakers }: Pick<Overview, 'breakers'>): ReactNode {
  return (
    <Notice tone="bad">
      {breakers.slice(0, BREAKERS_SHOWN).map(({ connection, tenant, trialAt }) => (
        <p key={`${connection} ${tenant}`}>
          <strong>
            The breaker of {connection} is open{tenant && ` for ${tenant}`}.
          </strong>{' '}
          {trialAt > Date.now()
            ? `Calls are refused for another ${elapsed(Math.ceil((trialAt - Date.now()) / 1000) * 1000)}.`
            : 'The next call is a trial, and closes it if it succeeds.'}
        </p>
      ))}
      {breakers.length > BREAKERS_SHOWN && <p>And {breakers.length - BREAKERS_SHOWN} more.</p>}
    </Notice>
  );
}
