import { type Caller, permit } from '../access/caller.ts';
import type { Workflow } from '../engine/plan.ts';
import { type Configured, checkAllowedEarly } from '../engine/scope/admission.ts';
import type { Catalog } from '../registry/catalog.ts';
import { footprintOf } from '../runs/footprint.ts';
import type { Runnable } from './service.ts';

/** A caller with a list of workflows is shown only those, although it could also run one that is open to all. */
export async function listRunnable(caller: Caller, catalog: Catalog, environment: Configured): Promise<Runnable[]> {
  permit(caller, 'execute');
  const isAllowed = ({ plan }: Workflow): boolean => {
    try {
      checkAllowedEarly(plan.program, caller, environment);
      return true;
    } catch {
      return false;
    }
  };
  const workflows = (await catalog.all())
    .filter(({ name, plan }) => plan.access !== 'internal' && caller.mayExecute?.(name) !== false)
    .filter(isAllowed)
    .sort((a, b) => (a.name < b.name ? -1 : 1));
  return Promise.all(
    workflows.map(async (workflow) => ({ workflow, footprint: await footprintOf(workflow, catalog) })),
  );
}
