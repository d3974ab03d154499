import { useEffect } from 'react';
import { type RunPage, runsApi } from '../api/operations.ts';
import { type Resource, useResource } from '../api/use-resource.ts';

const REFRESH_MS = 5000;

const runEvents = new EventTarget();

/** Has every list and view of runs on the page load again, after a person has acted on one. */
export function announceRunChange(): void {
  runEvents.dispatchEvent(new Event('change'));
}

/** As `useResource`, for what a person's action on a run can change. */
export function useRunResource<T>(load: () => Promise<T>, refreshMs: number): Resource<T> {
  const resource = useResource(load, refreshMs);
  const { reload } = resource;
  useEffect(() => {
    runEvents.addEventListener('change', reload);
    return () => runEvents.removeEventListener('change', reload);
  }, [reload]);
  return resource;
}

const loadNeedingPerson = (): Promise<RunPage> => runsApi.list({ attention: 'true' });

export function useNeedingPerson(): Resource<RunPage> {
  return useRunResource(loadNeedingPerson, REFRESH_MS);
}

export function countOf({ runs, next }: RunPage): string {
  return `${runs.length}${next ? '+' : ''}`;
}
