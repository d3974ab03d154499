import type { Role } from '../../../src/config/sections/access.ts';
import type { JsonObject } from '../../../src/data/json.ts';
import { stringifyJson } from '../../../src/data/json-text.ts';
import type {
  DeletedWorkflow,
  Saved,
  WorkflowSummary,
  WorkflowVersion,
} from '../../../src/registry/workflow-service.ts';
import type { WorkflowUses } from '../../../src/registry/workflow-uses.ts';
import type { DraftShapes, OperationSummary } from '../../../src/service/drafts/draft-shapes.ts';
import type { DraftReport, TestRun } from '../../../src/service/service.ts';
import type { Schema } from '../definition/schema.ts';
import { call, hasStatus, send } from './client.ts';

export interface Session {
  name: string;
  roles: Role[];
}

export type VersionSummary = Pick<WorkflowSummary, 'version' | 'author' | 'savedAt'>;
export type Format = 'json' | 'xml';

export type Query = Record<string, string | number | undefined>;

/** The query string for the values that are not blank. */
export function queryOf(values: Query): string {
  const given = Object.entries(values).flatMap(([key, value]) => (value ? [[key, String(value)]] : []));
  return given.length === 0 ? '' : `?${new URLSearchParams(given)}`;
}

export function json(value: unknown, headers?: Record<string, string>): RequestInit {
  return { body: stringifyJson(value), headers: { 'content-type': 'application/json', ...headers } };
}

/** Version zero stands for a workflow that does not exist. */
function onlyAt(version: number): Record<string, string> {
  return version === 0 ? { 'if-none-match': '*' } : { 'if-match': `"${version}"` };
}

function undefinedIfMissing(error: unknown): undefined {
  if (!hasStatus(error, 404)) throw error;
}

const workflowPath = (name: string): string => `/api/workflows/${encodeURIComponent(name)}`;
/** JSON is YAML too. */
const DEFINITION_TYPE = { 'content-type': 'application/yaml' };

export const api = {
  session: (): Promise<Session> => call('GET', '/api/session'),
  signIn: (proof: { key: string } | { ticket: string }): Promise<Session> => call('POST', '/api/session', json(proof)),
  signOut: (): Promise<Response> => send('DELETE', '/api/session'),

  schema: (): Promise<Schema> => call('GET', '/schema/workflow.json'),
  workflows: async (): Promise<WorkflowSummary[]> =>
    (await call<{ workflows: WorkflowSummary[] }>('GET', '/api/workflows')).workflows,
  deletedWorkflows: async (): Promise<DeletedWorkflow[]> =>
    (await call<{ workflows: DeletedWorkflow[] }>('GET', '/api/workflows?deleted=true')).workflows,
  workflow: (name: string, version?: number): Promise<WorkflowVersion> =>
    call('GET', workflowPath(name) + queryOf({ version })),
  findWorkflow: (name: string): Promise<WorkflowVersion | undefined> => api.workflow(name).catch(undefinedIfMissing),
  save: (name: string, source: string, over: number): Promise<Saved> =>
    call('PUT', workflowPath(name), { body: source, headers: { ...DEFINITION_TYPE, ...onlyAt(over) } }),
  delete: (name: string, version: number): Promise<Response> =>
    send('DELETE', workflowPath(name), { headers: onlyAt(version) }),
  versions: async (name: string): Promise<VersionSummary[]> =>
    (await call<{ versions: VersionSummary[] }>('GET', `${workflowPath(name)}/versions`).catch(undefinedIfMissing))
      ?.versions ?? [],
  uses: (name: string): Promise<WorkflowUses> => call('GET', `${workflowPath(name)}/uses`),
  rollback: (name: string, version: number, over: number): Promise<Saved> =>
    call('POST', `${workflowPath(name)}/rollback`, json({ version }, onlyAt(over))),

  check: (name: string, source: string): Promise<DraftReport> =>
    call('POST', `/api/check${queryOf({ name })}`, { body: source, headers: DEFINITION_TYPE }),
  shapes: (name: string, source: string): Promise<DraftShapes> =>
    call('POST', `/api/check/shapes${queryOf({ name })}`, { body: source, headers: DEFINITION_TYPE }),
  operations: async (connection: string): Promise<OperationSummary[]> =>
    (await call<{ operations: OperationSummary[] }>('GET', `/api/check/operations${queryOf({ connection })}`))
      .operations,
  test: (test: JsonObject, signal: AbortSignal): Promise<TestRun> =>
    call('POST', '/api/test-runs', { ...json(test), signal }),

  convert: async (body: string | Blob, from: Format, lists: string): Promise<string> => {
    // Typed text is sent as UTF-8, whatever its XML declaration says. A file's bytes speak for themselves.
    const headers = { 'content-type': `application/${from}${typeof body === 'string' ? '; charset=utf-8' : ''}` };
    return (await send('POST', `/transform${queryOf({ lists })}`, { body, headers })).text();
  },
};
