import './shell.css';
import { lazy, type ReactNode, Suspense, useContext } from 'react';
import { api } from '../api/api.ts';
import { Button } from '../components/button.tsx';
import { confirm } from '../components/confirm.tsx';
import { Icon, type IconName } from '../components/icon.tsx';
import { Empty, ErrorBoundary, Loading } from '../components/states.tsx';
import { forgetAllWork } from '../editor/tab-store.ts';
import { unsavedWork } from '../editor/unsaved-work.ts';
import { ListPage } from '../workflows/list-page.tsx';
import { links, useRoute } from './route.ts';
import { SessionContext, useMay } from './session.ts';
import { ThemeSwitch } from './theme-switch.tsx';

const WorkflowPage = lazy(async () => ({ default: (await import('../editor/workflow-page.tsx')).WorkflowPage }));
const RunsPage = lazy(async () => ({ default: (await import('../runs/runs-page.tsx')).RunsPage }));
const ConverterPage = lazy(async () => ({ default: (await import('../converter/converter-page.tsx')).ConverterPage }));

export function Shell({ onSignedOut }: { onSignedOut(): void }): ReactNode {
  const { name, roles } = useContext(SessionContext);
  const mayConvert = useMay('execute');

  const signOut = async (): Promise<void> => {
    const names = unsavedWork.names();
    const question = {
      title: 'Sign out and discard unsaved work?',
      body: `There are unsaved changes to ${names.join(', ')}.`,
      action: 'Discard and sign out',
    };
    if (names.length > 0 && !(await confirm(question))) return;
    await api.signOut();
    forgetAllWork();
    onSignedOut();
  };

  return (
    <div className="shell">
      <nav className="rail" aria-label="Main">
        <img src="/ui/logo.svg" alt="API Bridge" width={32} height={32} />
        <RailLink href={links.workflows} icon="workflow" label="Workflows" />
        <RailLink href={links.runs()} icon="waterfall" label="Runs" />
        {mayConvert && <RailLink href={links.converter} icon="swap" label="Convert" />}
        <a className="rail-item" href="/docs" target="_blank" rel="noreferrer">
          <Icon name="book" />
          API docs
        </a>
        <span className="spacer" />
        <ThemeSwitch />
        <Button className="rail-item" icon="exit" onClick={signOut}>
          Sign out
        </Button>
        <span className="rail-user truncate" title={`Signed in as ${name} (${roles.join(', ')})`}>
          {name}
        </span>
      </nav>
      <main>
        <ErrorBoundary>
          <Suspense fallback={<Loading />}>
            <Page />
          </Suspense>
        </ErrorBoundary>
      </main>
    </div>
  );
}

function RailLink({ href, icon, label }: { href: string; icon: IconName; label: string }): ReactNode {
  const [section] = useRoute().segments;
  return (
    <a className="rail-item" href={href} aria-current={href === `#/${section || 'workflows'}` ? 'page' : undefined}>
      <Icon name={icon} />
      {label}
    </a>
  );
}

function Page(): ReactNode {
  const [section, name, tab] = useRoute().segments;
  const mayView = useMay('view');
  if (section === 'converter') return <ConverterPage />;
  if (!mayView) {
    return (
      <Empty icon="lock" title="This key cannot see workflows">
        Sign in with a key whose role is viewer, editor or admin.
      </Empty>
    );
  }
  if (section === 'runs') return <RunsPage />;
  if (section && section !== 'workflows') return <Empty icon="search" title="There is no such page" />;
  return name ? <WorkflowPage key={name} name={name} tab={tab} /> : <ListPage />;
}
