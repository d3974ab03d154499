import './shell.css';
import { type ReactNode, Suspense, useContext } from 'react';
import { api } from '../api/api.ts';
import { Button } from '../components/button.tsx';
import { confirm } from '../components/confirm.tsx';
import { Icon } from '../components/icon.tsx';
import { ErrorBoundary, Loading } from '../components/states.tsx';
import { forgetAllWork } from '../editor/tab-store.ts';
import { unsavedWork } from '../editor/unsaved-work.ts';
import { countOf, useNeedingPerson } from '../runs/attention.ts';
import { Page, SECTIONS, type Section, useSectionName } from './pages.tsx';
import { SessionContext, useMay } from './session.ts';
import { ThemeSwitch } from './theme-switch.tsx';

export function Shell({ onSignedOut }: { onSignedOut(): void }): ReactNode {
  const { name, roles } = useContext(SessionContext);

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
        {SECTIONS.map((section) => (
          <RailLink key={section.name} section={section} />
        ))}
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

function RailLink({ section: { name, label, icon, needs } }: { section: Section }): ReactNode {
  const current = useSectionName();
  if (!useMay(needs)) return null;
  return (
    <a className="rail-item" href={`#/${name}`} aria-current={name === current ? 'page' : undefined}>
      <Icon name={icon} />
      {label}
      {name === 'runs' && <AttentionCount />}
    </a>
  );
}

function AttentionCount(): ReactNode {
  const page = useNeedingPerson().data;
  if (!page?.runs.length) return null;
  return (
    <span className="rail-count" title="Runs that need a person" aria-hidden="true">
      {countOf(page)}
    </span>
  );
}
