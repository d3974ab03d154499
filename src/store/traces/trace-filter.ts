import type { RunTrace } from '../../engine/trace.ts';
import type { TraceFilter } from './trace-store.ts';

type ListPosition = Pick<RunTrace, 'startedAt' | 'id'>;

/** The order of every list of runs. */
export function newestFirst(a: ListPosition, b: ListPosition): number {
  return b.startedAt - a.startedAt || Number(a.id < b.id) - Number(a.id > b.id);
}

export function matchesFilter(trace: Omit<RunTrace, 'steps'>, filter: TraceFilter): boolean {
  const { workflow, state, caller, tenant, code, since = -Infinity, until = Infinity, after } = filter;
  return (
    (workflow === undefined || trace.workflow === workflow) &&
    (state === undefined || trace.state === state) &&
    (caller === undefined || trace.caller === caller) &&
    (tenant === undefined || trace.tenant === tenant) &&
    (code === undefined || trace.error?.code === code) &&
    trace.startedAt >= since &&
    trace.startedAt < until &&
    (after === undefined || newestFirst(after, trace) < 0)
  );
}
