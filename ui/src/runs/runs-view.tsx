import { type ReactNode, useCallback } from 'react';
import { type RunPage, runsApi } from '../api/operations.ts';
import { navigate, useRoute, withQuery } from '../app/route.ts';
import { Pager, usePaging } from '../components/pager.tsx';
import { Empty, Loaded } from '../components/states.tsx';
import { countOf, useRunResource } from './attention.ts';
import { RunDetail } from './run-detail.tsx';
import { FILTERS, type Filter, RunFilters } from './run-filters.tsx';
import { RunTable } from './run-table.tsx';

const PAGE_SIZE = 50;
const URGENT_SHOWN = 10;
const REFRESH_MS = 3000;

/** A page of runs. On the first, those that need a person are set apart, however old they are. */
async function loadRuns(filter: Filter, cursor: string | undefined): Promise<RunPage & { urgent?: RunPage }> {
  const isFirst = cursor === undefined && filter.attention === '';
  const [page, urgent] = await Promise.all([
    runsApi.list({ ...filter, cursor, limit: PAGE_SIZE }),
    isFirst ? runsApi.list({ ...filter, attention: 'true', limit: URGENT_SHOWN }) : undefined,
  ]);
  return { ...page, runs: page.runs.filter(({ id }) => !urgent?.runs.some((run) => run.id === id)), urgent };
}

/** The runs of one workflow, or of all. The filters and the open run are in the link, so that it can be shared. */
export function RunsView({ workflow }: { workflow?: string }): ReactNode {
  const route = useRoute();
  const inLink = Object.fromEntries(FILTERS.map((name) => [name, route.query.get(name) ?? ''])) as Filter;
  const filter = { ...inLink, workflow: workflow ?? inLink.workflow };
  const subject = JSON.stringify(filter);
  const paging = usePaging(subject);
  const { cursor } = paging;
  const runs = useRunResource(
    useCallback(() => loadRuns(JSON.parse(subject), cursor), [subject, cursor]),
    REFRESH_MS,
  );
  const openId = route.query.get('run');
  const change = (changes: Record<string, string>): void => navigate(withQuery(route, changes));

  const list = ({ runs, next, urgent }: Awaited<ReturnType<typeof loadRuns>>): ReactNode => {
    const first = urgent?.runs ?? [];
    if (runs.length + first.length === 0 && cursor === undefined) {
      return Object.values(inLink).some(Boolean) ? (
        <Empty icon="search" title="No run matches">
          Names must match in full. To open a run, paste its id or the error reply that holds it.
        </Empty>
      ) : (
        <Empty icon="waterfall" title="No runs yet">
          Calls, background runs and triggered runs appear here as they happen.
        </Empty>
      );
    }
    const urgentHeading = urgent && (
      <>
        <span className="needs-person">Need a person: {countOf(urgent)}</span>
        {urgent.next && <a href={withQuery(route, { attention: 'true' })}>Show all</a>}
      </>
    );
    const groups = [
      { heading: urgentHeading, runs: first },
      { heading: first.length > 0 && 'Latest', runs },
    ];
    return (
      <>
        <div className="scroll">
          <RunTable groups={groups} openId={openId} linkTo={(run) => withQuery(route, { run })} />
        </div>
        <Pager paging={paging} next={next} />
      </>
    );
  };

  return (
    <>
      <RunFilters filter={filter} isFixed={workflow !== undefined} onChange={change} />
      <div className="split">
        <section className="card pane" aria-label="Recent runs">
          <Loaded resource={runs}>{list}</Loaded>
        </section>
        {openId && <RunDetail key={openId} id={openId} onClose={() => change({ run: '' })} />}
      </div>
    </>
  );
}
