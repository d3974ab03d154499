import { lazy, type ReactNode, useEffect } from 'react';
import type { Action } from '../../../src/access/caller.ts';
import type { IconName } from '../components/icon.tsx';
import { Empty, Loading } from '../components/states.tsx';
import { ListPage } from '../workflows/list-page.tsx';
import { useRoute } from './route.ts';
import { useMay } from './session.ts';

const WorkflowPage = lazy(async () => ({ default: (await import('../editor/workflow-page.tsx')).WorkflowPage }));
const OverviewPage = lazy(async () => ({ default: (await import('../overview/overview-page.tsx')).OverviewPage }));
const RunsPage = lazy(async () => ({ default: (await import('../runs/runs-page.tsx')).RunsPage }));
const SchedulesPage = lazy(async () => ({ default: (await import('../schedules/schedules-page.tsx')).SchedulesPage }));
const StatePage = lazy(async () => ({ default: (await import('../state/state-page.tsx')).StatePage }));
const TenantsPage = lazy(async () => ({ default: (await import('../tenants/tenants-page.tsx')).TenantsPage }));
const ConverterPage = lazy(async () => ({ default: (await import('../converter/converter-page.tsx')).ConverterPage }));

export interface Section {
  /** The first segment of its links. */
  name: string;
  label: string;
  icon: IconName;
  needs: Action;
  page: ReactNode;
}

export const SECTIONS: Section[] = [
  { name: 'overview', label: 'Overview', icon: 'chart', needs: 'view', page: <OverviewPage /> },
  { name: 'workflows', label: 'Workflows', icon: 'workflow', needs: 'view', page: <Workflows /> },
  { name: 'runs', label: 'Runs', icon: 'waterfall', needs: 'view', page: <RunsPage /> },
  { name: 'schedules', label: 'Schedules', icon: 'clock', needs: 'view', page: <SchedulesPage /> },
  { name: 'state', label: 'State', icon: 'database', needs: 'edit', page: <StatePage /> },
  { name: 'tenants', label: 'Tenants', icon: 'people', needs: 'administer', page: <TenantsPage /> },
  { name: 'converter', label: 'Convert', icon: 'swap', needs: 'convert', page: <ConverterPage /> },
];

/** The name of the section that the link asks for or, if it names none, of the first page for this role. */
export function useSectionName(): string {
  const [asked] = useRoute().segments;
  const mayView = useMay('view');
  return asked || (mayView ? 'workflows' : 'converter');
}

export function Page(): ReactNode {
  const name = useSectionName();
  const section = SECTIONS.find((each) => each.name === name);
  const isAllowed = useMay(section?.needs ?? 'view');
  if (name === 'docs') return <ToApiDocs />;
  if (!section) return <Empty icon="search" title="There is no such page" />;
  if (isAllowed) return section.page;
  return (
    <Empty icon="lock" title="Your role cannot open this page">
      The bar at the left has the pages that it can. For others, sign in with another key.
    </Empty>
  );
}

function Workflows(): ReactNode {
  const [, name, tab] = useRoute().segments;
  return name ? <WorkflowPage key={name} name={name} tab={tab} /> : <ListPage />;
}

/** The API docs send a browser here to sign in. */
function ToApiDocs(): ReactNode {
  useEffect(() => location.replace('/docs'), []);
  return <Loading />;
}
