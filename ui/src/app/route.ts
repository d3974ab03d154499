import { useMemo, useSyncExternalStore } from 'react';
import { queryOf } from '../api/api.ts';

export interface Route {
  segments: string[];
  query: URLSearchParams;
}

export type WorkflowTab = 'editor' | 'versions' | 'runs';

export const links = {
  overview: '#/overview',
  workflows: '#/workflows',
  workflow: (name: string, tab: WorkflowTab = 'editor'): string =>
    `#/workflows/${name}${tab === 'editor' ? '' : `/${tab}`}`,
  runs: (filter: Record<string, string | undefined> = {}): string => `#/runs${queryOf(filter)}`,
  state: (shelf: { tenant: string; namespace?: string }): string => `#/state${queryOf(shelf)}`,
  tenants: (id?: string): string => (id === undefined ? '#/tenants' : `#/tenants/${id}`),
};

export function navigate(link: string): void {
  location.hash = link;
}

function subscribe(listener: () => void): () => void {
  addEventListener('hashchange', listener);
  return () => removeEventListener('hashchange', listener);
}

export function useRoute(): Route {
  const hash = useSyncExternalStore(subscribe, () => location.hash);
  return useMemo(() => {
    const [path = '', query] = hash.slice(1).split('?');
    return { segments: path.split('/').slice(1), query: new URLSearchParams(query) };
  }, [hash]);
}

/** The link to the current page with these query values changed; an empty one is dropped. */
export function withQuery(route: Route, changes: Record<string, string>): string {
  const query = queryOf({ ...Object.fromEntries(route.query), ...changes });
  return `#/${route.segments.join('/')}${query}`;
}
