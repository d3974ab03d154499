import { withoutFiles } from '../config/fields.ts';
import { type TenantSettings, tenantSection } from '../config/sections/tenants.ts';
import { checkShape, type ShapeResult } from '../document/shape.ts';

/** Settings that came through the API. Whoever may send them has no business with this machine's files. */
export function readTenantSettings(written: unknown): ShapeResult<TenantSettings> {
  return withoutFiles(() => checkShape(tenantSection, written));
}
