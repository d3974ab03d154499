import { canonicalText } from '../../data/json.ts';
import { Failure } from '../../failure/failure.ts';
import type { Scope, Value } from '../../values/value.ts';
import type { RunRequest } from '../message/messages.ts';
import type { Program } from '../program.ts';
import type { RunCaller } from '../run-options.ts';
import { type Configured, checkAllowed, namesBesideRequest, scopeBeforeSteps } from './admission.ts';

/** The tenant that a run is asked for. */
export interface TenantChoice {
  readonly id: string;
  /** Nothing but `caller.claims` went into it. */
  readonly isFromClaims: boolean;
}

export const TENANT_ID = /^\w[\w.-]{0,127}$/;
export const TENANT_ID_RULE = 'must have 1 to 128 of the characters A-Z a-z 0-9 _ - . and not start with - or .';

/** Evaluates the `tenant` of a workflow or of a `start` step. Undefined where that leaves it out. */
export function chooseTenant(field: Value, scope: Scope): TenantChoice | undefined {
  const { reads } = field;
  const isFromClaims = reads.length > 0 && reads.every(({ root, keys }) => root === 'caller' && keys[0] === 'claims');
  try {
    const given = field.evaluate(scope);
    if (given === undefined) return undefined;
    const id = canonicalText(given);
    if (id === undefined) throw field.refuse('must be the id of a tenant, for "tenant"');
    return { id, isFromClaims };
  } catch (thrown) {
    // A token that lacks the claim belongs to no tenant.
    throw isFromClaims ? tenantRefused() : thrown;
  }
}

/** Works out a workflow's own `tenant` before there is a run. Rejects with a 400 if the request does not tell. */
export async function tenantNamedBy(
  program: Program,
  request: RunRequest,
  caller: RunCaller,
  environment: Configured,
): Promise<TenantChoice | undefined> {
  const { tenant, allow } = program;
  if (!tenant) return undefined;
  const names = namesBesideRequest(caller, environment);
  const scope: Scope = { read: (root) => names[root] };
  // Someone who is turned away must not learn from a 400 what the input should look like.
  if (allow?.reads.every(({ root }) => root in names)) checkAllowed(allow, scope);
  const readsRequest = tenant.reads.some(({ root }) => !(root in names));
  return chooseTenant(tenant, readsRequest ? await scopeBeforeSteps(program, request, caller, environment) : scope);
}

/** The same for a tenant that does not exist, so that callers do not learn which ones do. */
export function tenantRefused(): Failure {
  return new Failure('forbidden', 'There is no such tenant, or this caller may not cause runs for it.', {
    harmless: true,
  });
}

export function otherTenant(workflow: string): Failure {
  const detail = `The "tenant" of the workflow "${workflow}" is not that of this run. Only a \`start\` step's "tenant" changes to another.`;
  return new Failure('forbidden', detail, { harmless: true });
}
