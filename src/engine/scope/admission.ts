import { canonicalText, type JsonObject } from '../../data/json.ts';
import { Failure } from '../../failure/failure.ts';
import type { Condition, Readable, Scope } from '../../values/value.ts';
import type { Limits } from '../limits.ts';
import type { RunRequest } from '../message/messages.ts';
import type { Program } from '../program.ts';
import type { RunCaller, RunTenant } from '../run-options.ts';
import { ContextView } from './context-view.ts';
import { RequestView } from './request-view.ts';

/** What the configuration gives to the values that are worked out before there is a run. */
export interface Configured {
  readonly limits: Limits;
  readonly secrets: JsonObject;
  readonly vars?: JsonObject;
}

/** Throws a 403 unless a workflow's `allow` holds. One that cannot be evaluated lets nobody in. */
export function checkAllowed(allow: Condition | undefined, scope: Scope): void {
  let holds = false;
  let privateDetail: string | undefined;
  try {
    holds = allow?.holds(scope) ?? true;
  } catch (thrown) {
    privateDetail = Failure.from(thrown).message;
  }
  if (!holds)
    throw new Failure('forbidden', 'The workflow\'s "allow" does not hold for this caller and request.', {
      privateDetail,
      harmless: true,
    });
}

/** As `checkAllowed`, for an `allow` that can be judged before there is a request. Any other passes. */
export function checkAllowedEarly({ allow }: Program, caller: RunCaller, environment: Configured): void {
  const known = namesBesideRequest(caller, environment);
  if (allow?.reads.every(({ root }) => root in known)) checkAllowed(allow, { read: (root) => known[root] });
}

/**
 * Checks a workflow's `allow` before there is a run, and gives its own idempotency key if it has one for this request.
 * Rejects with a 400 if the request cannot be read far enough to tell.
 */
export async function admit(
  program: Program,
  request: RunRequest,
  caller: RunCaller,
  environment: Configured,
  tenant?: RunTenant,
): Promise<string | undefined> {
  const { allow, idempotencyKey: key } = program;
  const known = namesBesideRequest(caller, environment, tenant);
  const needsRequest = allow?.reads.some(({ root }) => root === 'context' || root === 'request');
  // Someone who is turned away must not learn from a 400 what the input should look like.
  if (!needsRequest) checkAllowed(allow, { read: (root) => known[root] });
  if (!needsRequest && !key) return undefined;
  const scope = await scopeBeforeSteps(program, request, caller, environment, tenant);
  checkAllowed(allow, scope);
  const given = key?.evaluate(scope);
  const text = canonicalText(given);
  if (key && given !== undefined && (!text || text.length > LONGEST_KEY))
    throw key.refuse(`must be text of 1 to ${LONGEST_KEY} characters, for "idempotencyKey"`);
  return text;
}

export const LONGEST_KEY = 255;

/** What a run would read before its first step. Rejects as that run would fail, if the request cannot be read. */
export async function scopeBeforeSteps(
  program: Program,
  request: RunRequest,
  caller: RunCaller,
  environment: Configured,
  tenant?: RunTenant,
): Promise<Scope> {
  const view = new RequestView(request);
  await view.readBody(program, environment.limits);
  const merged = new ContextView(view, program.inputSchema === undefined);
  const context = program.inputSchema ? merged.validated(program.inputSchema) : merged;
  const names: Record<string, Readable> = {
    ...namesBesideRequest(caller, environment, tenant),
    request: view,
    context,
  };
  return { read: (root) => names[root] };
}

export function namesBesideRequest(
  { name, claims }: RunCaller,
  { secrets, vars = {} }: Configured,
  tenant?: RunTenant,
): Record<string, Readable> {
  const names: Record<string, Readable> = { caller: { name, claims }, secrets, vars };
  if (tenant) names.tenant = { id: tenant.id, values: tenant.values, secrets: tenant.secrets };
  return names;
}
