import { permit } from '../../access/caller.ts';
import type { Config } from '../../config/schema.ts';
import type { DefinitionCompiler } from '../../engine/plan.ts';
import type { Ports } from '../../engine/ports/ports.ts';
import { Failure } from '../../failure/failure.ts';
import type { Catalog } from '../../registry/catalog.ts';
import type { Launcher } from '../../runs/launcher.ts';
import type { TenantSources } from '../../runs/run-tenant.ts';
import type { TenantDirectory } from '../../tenants/tenant-directory.ts';
import type { DraftService } from '../service.ts';
import { describeShapes, summaryOf } from './draft-shapes.ts';

export interface DraftSetup extends TenantSources {
  config: Config;
  tenants: TenantSources['tenants'] & Pick<TenantDirectory, 'all'>;
  catalog: Pick<Catalog, 'check' | 'checkTogether' | 'find'>;
  compiler: Pick<DefinitionCompiler, 'editorSchema' | 'known'>;
  launcher: Pick<Launcher, 'start'>;
  /** The real ones. */
  ports: Ports;
  /** The configuration's secrets, and the connections' credentials and tokens. */
  credentials(): string[];
}

/** Checks and runs of definitions that have not been saved. */
export function createDrafts(setup: DraftSetup): DraftService {
  return {
    check(caller, source, name) {
      permit(caller, 'edit');
      const { findings, warnings, plan } = setup.catalog.check(source, name);
      return { findings, warnings, inputs: plan?.inputs ?? [], writes: plan?.writes ?? [] };
    },
    async checkTogether(caller, sources) {
      permit(caller, 'edit');
      return Object.fromEntries(await setup.catalog.checkTogether(new Map(Object.entries(sources))));
    },
    shapes(caller, source, name) {
      permit(caller, 'edit');
      return describeShapes(setup.catalog.check(source, name).contract, setup.compiler.known, setup.tenants.all());
    },
    operations(caller, connection) {
      permit(caller, 'edit');
      const { connections, apis } = setup.compiler.known;
      if (!connections.includes(connection)) throw new Failure('not_found', 'There is no connection of that name.');
      return apis?.get(connection)?.document.operations.map(summaryOf) ?? [];
    },
    async test(caller, test, onHangUp) {
      permit(caller, 'edit');
      const { runDraft } = await import('./run-draft.ts');
      return runDraft(caller, test, setup, onHangUp);
    },
    editorSchema(caller) {
      permit(caller, 'view');
      return setup.compiler.editorSchema();
    },
  };
}
