import type { TenantRuns } from '../../../src/background/schedules/tenant-ticks.ts';
import type { Json } from '../../../src/data/json.ts';
import type { SettleRequest } from '../../../src/runs/interventions.ts';
import type { WriteReport } from '../../../src/runs/write-report.ts';
import type { Overview } from '../../../src/service/overview.ts';
import type { RunPayloads } from '../../../src/service/run-payloads.ts';
import type { ScheduleView } from '../../../src/service/schedule-service.ts';
import type { RunSummary, RunView } from '../../../src/service/service.ts';
import type { SignalService } from '../../../src/service/signal-service.ts';
import type { StateService } from '../../../src/service/state-service.ts';
import type { TenantSummary, TenantView } from '../../../src/service/tenant-service.ts';
import type { TenantPatch } from '../../../src/tenants/patch-settings.ts';
import { json, type Query, queryOf } from './api.ts';
import { call, send } from './client.ts';

export interface RunPage {
  runs: RunSummary[];
  next?: string;
}

/** A place in the state of one tenant, or with an empty `tenant` in that of the runs with none. */
export interface Shelf {
  tenant: string;
  namespace: string;
}

/** A path under /api. A browser would resolve a segment of dots, and so reach something else. */
function path(...segments: string[]): string {
  if (segments.some((segment) => /^\.{0,2}$/.test(segment)))
    throw new Error('A name that is empty, "." or ".." cannot be sent from a browser.');
  return `/api/${segments.map(encodeURIComponent).join('/')}`;
}

const statePath = ({ tenant, namespace }: Shelf, key: string): string =>
  path('state', namespace, key) + queryOf({ tenant });

export const runsApi = {
  list: (filter: Query): Promise<RunPage> => call('GET', path('runs') + queryOf(filter)),
  get: (id: string): Promise<RunView> => call('GET', path('runs', id)),
  writes: (id: string): Promise<WriteReport> => call('GET', path('runs', id, 'writes')),
  payloads: (id: string): Promise<RunPayloads> => call('GET', path('runs', id, 'payloads')),
  cancel: (id: string): Promise<Response> => send('POST', path('runs', id, 'cancel')),
  rerun: (id: string): Promise<Response> => send('POST', path('runs', id, 'rerun')),
  settle: (id: string, answer: SettleRequest): Promise<Response> =>
    send('POST', path('runs', id, 'settle'), json(answer)),
  dismiss: (id: string, note: string): Promise<Response> =>
    send('POST', path('runs', id, 'dismiss'), json({ note: note || undefined })),
  signal: (signal: { key: string; value: Json; tenant?: string }): ReturnType<SignalService['send']> =>
    call('POST', path('signals'), json(signal)),
  overview: (): Promise<Overview> => call('GET', path('overview')),
};

export const schedulesApi = {
  list: async (): Promise<ScheduleView[]> =>
    (await call<{ schedules: ScheduleView[] }>('GET', path('schedules'))).schedules,
  setPaused: (workflow: string, paused: boolean): Promise<Response> =>
    send('POST', path('schedules', workflow, paused ? 'pause' : 'resume')),
  /** With an empty `tenant`, for all that it has. */
  run: (workflow: string, tenant: string): Promise<{ runId: string } | TenantRuns> =>
    call('POST', path('schedules', workflow, 'run') + queryOf({ tenant })),
};

export const stateApi = {
  namespaces: (tenant: string): Promise<{ namespaces: Awaited<ReturnType<StateService['namespaces']>> }> =>
    call('GET', path('state') + queryOf({ tenant })),
  list: ({ tenant, namespace }: Shelf, cursor?: string): ReturnType<StateService['list']> =>
    call('GET', path('state', namespace) + queryOf({ tenant, cursor })),
  put: (shelf: Shelf, key: string, value: Json, ttl: string): Promise<Response> =>
    send('PUT', statePath(shelf, key), json({ value, ttl: ttl || undefined })),
  delete: (shelf: Shelf, key: string): Promise<Response> => send('DELETE', statePath(shelf, key)),
};

export const tenantsApi = {
  list: (): Promise<{ tenants: TenantSummary[]; connections: string[] }> => call('GET', path('tenants')),
  get: (id: string): Promise<TenantView> => call('GET', path('tenants', id)),
  add: (id: string): Promise<Response> => send('PUT', path('tenants', id), json({}, { 'if-none-match': '*' })),
  change: (id: string, patch: TenantPatch): Promise<Response> => send('PATCH', path('tenants', id), json(patch)),
  remove: (id: string): Promise<Response> => send('DELETE', path('tenants', id)),
};
