import type { Log } from '../base/log.ts';
import type { Limits } from '../engine/limits.ts';
import type { DefinitionCompiler } from '../engine/plan.ts';
import type { Store } from '../store/store.ts';
import { CompileAhead } from './compile-ahead.ts';
import { LiveCatalog } from './live-catalog.ts';
import { ManagedWorkflows } from './managed-workflows.ts';
import { WatchedFolder } from './watched-folder.ts';
import type { WorkflowService } from './workflow-service.ts';

export interface RegistryOptions {
  store: Pick<Store, 'definitions'>;
  compiler: DefinitionCompiler;
  /** Of definitions that are watched, and read-only through the service. */
  folder?: string;
  limits: Limits;
  log: Log;
}

export interface Registry {
  workflows: WorkflowService;
  catalog: LiveCatalog;
  close(): Promise<void>;
}

/** Rejects with a StartError if a file in the folder cannot be served. */
export async function openRegistry({ store, compiler, folder, limits, log }: RegistryOptions): Promise<Registry> {
  const { definitions } = store;
  const catalog = new LiveCatalog(definitions, compiler, log);
  const ahead = new CompileAhead(log);
  await definitions.follow((heads, isComplete) => ahead.add(catalog.absorb(heads, isComplete)));
  const parts = { catalog, definitions, compiler, limits };
  const watched = folder === undefined ? undefined : new WatchedFolder(folder, parts, log);
  const close = async (): Promise<void> => {
    await watched?.close();
    ahead.stop();
    catalog.reviews.stop();
  };
  try {
    await watched?.start();
  } catch (error) {
    await close();
    throw error;
  }
  return { workflows: new ManagedWorkflows(catalog, definitions, limits, log), catalog, close };
}
