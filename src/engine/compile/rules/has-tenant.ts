import { isJsonObject, type JsonObject } from '../../../data/json.ts';
import { TENANT_ID, TENANT_ID_RULE } from '../../scope/tenant.ts';
import { isVolatile, type Outline } from '../outline.ts';
import { findLocal } from '../visibility.ts';

export const TENANT_ADVICE =
  'Give it a "tenant" or "schedule.tenants", or make its access "internal" if only other workflows run it.';

/** It can be run with no tenant, and not only by a workflow that may have one. */
export function lacksTenant({ tenant, access, schedule }: JsonObject): boolean {
  return tenant === undefined && (isJsonObject(schedule) ? schedule.tenants === undefined : access !== 'internal');
}

/** A workflow that needs a tenant has a way to get one. */
export function hasTenant(outline: Outline, definition: JsonObject): void {
  const { steps, known, byOutputName, compiled, report } = outline;
  const { tenant } = definition;
  const own = compiled.find(({ node, field }) => !node && field === 'tenant')?.compiled;
  if (own && isVolatile(own))
    report({ code: 'invalid_value', path: ['tenant'], message: '"tenant" must come from nothing that changes.' });
  else if (typeof tenant === 'string' && !tenant.includes('$') && !TENANT_ID.test(tenant))
    report({ code: 'invalid_value', path: ['tenant'], message: `"tenant" ${TENANT_ID_RULE}` });

  if (!lacksTenant(definition)) return;
  for (const { action, path } of steps.keys()) {
    if (action?.upstream === undefined || !known.perTenant?.includes(action.upstream)) continue;
    const message = `The connection "${action.upstream}" is per tenant, and this workflow has no tenant. ${TENANT_ADVICE}`;
    report({ code: 'invalid_value', path: [...path, 'target', 'connection'], message });
  }
  if (byOutputName.has('tenant')) return;
  for (const use of outline.uses()) {
    if (use.read.root !== 'tenant' || findLocal('tenant', use)) continue;
    const message = `This workflow has no tenant. ${TENANT_ADVICE} A value from the request is context.tenant.`;
    report({ code: 'unknown_name', path: use.read.at, message });
  }
}
