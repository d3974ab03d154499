import { z } from 'zod';
import type { Json } from '../../data/json.ts';
import type { Mistake, Path } from '../../document/finding.ts';
import { nearestName } from '../../document/nearest.ts';
import { TENANT_ID, TENANT_ID_RULE } from '../../engine/scope/tenant.ts';
import { type ConfiguredConnection, tenantConnectionSection } from './connections.ts';

export const tenantId = z.string().regex(TENANT_ID, TENANT_ID_RULE);

export const tenantSection = z.strictObject({
  connections: z
    .record(z.string(), tenantConnectionSection)
    .default({})
    .describe('Its settings for the connections that are `perTenant`.'),
  values: z.record(z.string(), z.custom<Json>()).default({}).describe('What workflows read as `tenant.values.NAME`.'),
  secrets: z.record(z.string(), z.string()).default({}).describe('What workflows read as `tenant.secrets.NAME`.'),
});

export type TenantSettings = z.output<typeof tenantSection>;

/** A tenant can fill in only the connections that the configuration leaves to tenants. */
export function checkTenantConnections(
  tenant: TenantSettings,
  configured: Readonly<Record<string, ConfiguredConnection>>,
  base: Path = [],
): Mistake[] {
  const open = Object.keys(configured).filter((name) => configured[name]?.perTenant);
  return Object.keys(tenant.connections)
    .filter((name) => !open.includes(name))
    .map((name) => ({
      code: 'unknown_connection',
      path: [...base, 'connections', name],
      atKey: true,
      message: `The configuration has no connection "${name}" with "perTenant: true".`,
      suggestion: nearestName(name, open),
    }));
}
