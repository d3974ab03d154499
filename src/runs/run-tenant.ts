import { mayCauseRunsFor } from '../access/tenant-rights.ts';
import type { RunRequest } from '../engine/message/messages.ts';
import type { Workflow } from '../engine/plan.ts';
import type { RunEnvironment } from '../engine/run/setting.ts';
import type { RunCaller } from '../engine/run-options.ts';
import { otherTenant, type TenantChoice, tenantNamedBy, tenantRefused } from '../engine/scope/tenant.ts';
import type { Tenant } from '../tenants/tenant.ts';
import type { TenantDirectory } from '../tenants/tenant-directory.ts';

export interface TenantSources {
  tenants: Pick<TenantDirectory, 'find' | 'lookUp'>;
  environment: RunEnvironment;
}

/** What a new run is told of its tenant, besides what its workflow says. */
export interface GivenTenant {
  /** By a `start` step, or by a person. */
  chosen?: TenantChoice;
  /** That of the run that starts it, for which the caller has been checked already. */
  inherited?: string;
}

/** The tenant of a run that is about to be made. Rejects with a 403 unless it exists and the caller may cause its runs. */
export async function tenantOfRun(
  workflow: Workflow,
  request: RunRequest,
  caller: RunCaller,
  { tenants, environment }: TenantSources,
  { chosen, inherited }: GivenTenant = {},
): Promise<Tenant | undefined> {
  const own = await tenantNamedBy(workflow.plan.program, request, caller, environment);
  const id = chosen?.id ?? inherited ?? own?.id;
  if (id === undefined) return undefined;
  // Otherwise data from one tenant's upstream, passed on as a child's input, could pick another tenant.
  if (own && own.id !== id) throw otherTenant(workflow.name);
  const isFromClaims = (chosen ?? own)?.isFromClaims ?? false;
  if (id !== inherited && !mayCauseRunsFor(caller, { id, isFromClaims })) throw tenantRefused();
  const tenant = await tenants.lookUp(id);
  if (!tenant?.isServing) throw tenantRefused();
  return tenant;
}
