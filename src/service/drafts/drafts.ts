import { permit } from '../../access/caller.ts';
import type { Config } from '../../config/schema.ts';
import type { DefinitionCompiler } from '../../engine/plan.ts';
import type { Ports } from '../../engine/ports/ports.ts';
import type { Catalog } from '../../registry/catalog.ts';
import type { Launcher } from '../../runs/launcher.ts';
import type { TenantSources } from '../../runs/run-tenant.ts';
import type { DraftService } from '../service.ts';

export interface DraftSetup extends TenantSources {
  config: Config;
  catalog: Pick<Catalog, 'check' | 'find'>;
  compiler: Pick<DefinitionCompiler, 'editorSchema'>;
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
      const { findings, plan } = setup.catalog.check(source, name);
      return { findings, inputs: plan?.inputs ?? [], writes: plan?.writes ?? [] };
    },
    async test(caller, test) {
      permit(caller, 'edit');
      const { runDraft } = await import('./run-draft.ts');
      return runDraft(caller, test, setup);
    },
    editorSchema(caller) {
      permit(caller, 'view');
      return setup.compiler.editorSchema();
    },
  };
}
