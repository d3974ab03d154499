import { withoutFiles } from '../config/fields.ts';
import { type TenantSettings, tenantSection } from '../config/sections/tenants.ts';
import { type Validated, validate } from '../document/validate.ts';

/** Settings that came through the API. Whoever may send them has no business with this machine's files. */
export function readTenantSettings(written: unknown): Validated<TenantSettings> {
  return withoutFiles(() => validate(tenantSection, written));
}
