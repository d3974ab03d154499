import { calledWorkflows } from '../engine/compile/called-workflows.ts';
import type { UpstreamUse } from '../engine/step-shapes.ts';
import type { CatalogEntry } from './catalog-entry.ts';
import type { LiveCatalog } from './live-catalog.ts';

export interface WorkflowUses {
  connections: string[];
  operations: UpstreamUse[];
  /** Those that it calls or starts, and those that call or start it. */
  workflows: string[];
  usedBy: string[];
}

export function usesOf(entry: CatalogEntry, catalog: LiveCatalog): WorkflowUses {
  const { name } = entry.stored;
  const uses = catalog.reviews.of(name)?.uses ?? [];
  const operations = uses.filter(({ operation, path }) => operation ?? path);
  const steps = entry.compile().plan?.program.byId.values() ?? [];
  const connections = [...uses, ...Array.from(steps, ({ action }) => action?.traced)].map((use) => use?.connection);
  // Only a text that holds the name, or an escape that could spell it, needs to be compiled.
  const callers = catalog
    .entries()
    .filter(({ stored: { source } }) => source.includes(name) || /\\[xuU]/.test(source))
    .filter((other) => childrenOf(other).includes(name));
  return {
    connections: sorted(connections.filter((connection) => connection !== undefined)),
    operations: [...new Map(operations.map((use) => [JSON.stringify(use), use])).values()],
    workflows: sorted(childrenOf(entry)),
    usedBy: sorted(callers.map(({ stored }) => stored.name)),
  };
}

function childrenOf(entry: CatalogEntry): string[] {
  const { plan, definition } = entry.verify();
  return plan?.footprint.children.map(({ name }) => name) ?? calledWorkflows(definition);
}

function sorted(names: readonly string[]): string[] {
  return [...new Set(names)].sort();
}
