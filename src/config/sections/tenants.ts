import { z } from 'zod';
import type { Json } from '../../data/json.ts';
import type { Mistake, Path } from '../../document/finding.ts';
import { nearestName } from '../../document/nearest.ts';
import { TENANT_ID, TENANT_ID_RULE } from '../../engine/scope/tenant.ts';
import { type ConfiguredConnection, tenantConnectionSection } from './connections.ts';
import { grpcFaults } from './grpc-connections.ts';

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
  return Object.entries(tenant.connections).flatMap(([name, settings]): Mistake[] => {
    const path = [...base, 'connections', name];
    if (open.includes(name)) {
      const faults = grpcFaults(settings, configured[name]?.proto !== undefined);
      return faults.map(([field, fault]) => ({
        code: 'invalid_value',
        path: [...path, field],
        message: `"${field}" ${fault}.`,
      }));
    }
    const message = `The configuration has no connection "${name}" with "perTenant: true".`;
    return [{ code: 'unknown_connection', path, atKey: true, message, suggestion: nearestName(name, open) }];
  });
}
