import { Failure } from '../failure/failure.ts';
import type { TenantDirectory } from '../tenants/tenant-directory.ts';

export type KnownTenants = Pick<TenantDirectory, 'lookUp'>;

/** For an editor's call that may name a tenant. What was stored under a mistyped id would never be used, or erased. */
export async function checkTenant(id: string | undefined, tenants: KnownTenants): Promise<void> {
  if (id !== undefined && !(await tenants.lookUp(id))?.isServing) noSuchTenant();
}

export function noSuchTenant(): never {
  throw new Failure('not_found', 'There is no such tenant.');
}
