import type { RunCaller } from '../engine/run-options.ts';
import type { TenantChoice } from '../engine/scope/tenant.ts';
import { type Caller, may } from './caller.ts';
import { wildcardTest } from './wildcards.ts';

/**
 * The caller, with its limit on tenants spelled out. A run stores that, so that it also holds for the children that it
 * starts, on any instance. A key with the role `caller` always has a limit, so a `caller` without one came with a
 * token.
 */
export function withTenantLimit(caller: Caller): Caller {
  const hasToken = caller.tenants === undefined && caller.roles.includes('caller') && !may(caller, 'edit');
  return hasToken ? { ...caller, tenants: 'fromClaims' } : caller;
}

export function mayCauseRunsFor({ tenants }: RunCaller, { id, isFromClaims }: TenantChoice): boolean {
  if (tenants === undefined) return true;
  return tenants === 'fromClaims' ? isFromClaims : wildcardTest(tenants)(id);
}
