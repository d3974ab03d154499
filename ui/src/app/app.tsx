import { type ReactNode, useCallback, useEffect, useState } from 'react';
import { api, type Session } from '../api/api.ts';
import { hasStatus, messageOf, sessionEvents } from '../api/client.ts';
import { ConfirmHost } from '../components/confirm.tsx';
import { Loading } from '../components/states.tsx';
import { ToastHost } from '../components/toast.tsx';
import { resumeWorkOf } from '../editor/unsaved-work.ts';
import { SessionContext } from './session.ts';
import { Shell } from './shell.tsx';
import { SignIn } from './sign-in.tsx';
import { returnFromSignOn } from './single-sign-on.ts';

type Visitor = { session: Session } | { sso: boolean; notice?: string };

async function identify(notice?: string): Promise<Visitor> {
  try {
    return { session: await api.session() };
  } catch (error) {
    return hasStatus(error, 401)
      ? { sso: error.problem.sso === true, notice }
      : { sso: false, notice: messageOf(error) };
  }
}

function ticketInLink(): string | null {
  return new URLSearchParams(location.hash.slice(1)).get('ticket');
}

async function arrive(): Promise<Visitor> {
  const ticket = ticketInLink();
  if (ticket === null) return identify(returnFromSignOn());
  history.replaceState(null, '', location.pathname);
  return api.signIn({ ticket }).then(
    (session) => ({ session }),
    (error) => identify(messageOf(error)),
  );
}

export function App(): ReactNode {
  const [visitor, showVisitor] = useState<Visitor>();
  const setVisitor = useCallback((next: Visitor) => {
    if ('session' in next) resumeWorkOf(next.session.name);
    showVisitor(next);
  }, []);

  useEffect(() => {
    arrive().then(setVisitor);
    const onExpired = (): unknown => identify('Your sign-in has ended. Unsaved work is still here.').then(setVisitor);
    // Opening a sign-in link in a tab that already shows the UI loads no new page.
    const onLink = (): unknown => ticketInLink() !== null && arrive().then(setVisitor);
    sessionEvents.addEventListener('expired', onExpired);
    addEventListener('hashchange', onLink);
    return () => {
      sessionEvents.removeEventListener('expired', onExpired);
      removeEventListener('hashchange', onLink);
    };
  }, [setVisitor]);

  if (!visitor) return <Loading />;
  if (!('session' in visitor)) return <SignIn {...visitor} onSignedIn={(session) => setVisitor({ session })} />;
  return (
    <SessionContext value={visitor.session}>
      <Shell key={visitor.session.name} onSignedOut={() => identify().then(setVisitor)} />
      <ConfirmHost />
      <ToastHost />
    </SessionContext>
  );
}
