import { createContext, useContext } from 'react';
import { type Action, may } from '../../../src/access/caller.ts';
import type { Session } from '../api/api.ts';

export const SessionContext = createContext<Session>({ name: '', roles: [] });

/** Decides what is offered. The server enforces the same rule. */
export function useMay(action: Action): boolean {
  const session = useContext(SessionContext);
  return may({ ...session, id: session.name, claims: {} }, action);
}
