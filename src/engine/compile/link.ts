import { blocksAround, type StepNode } from '../program.ts';
import type { FieldSite, Outline, Use } from './outline.ts';
import { findLocal, isReservedName, visibility } from './visibility.ts';

/**
 * Joins the steps into a graph: each name to its step, and each step to the parallel siblings that it must wait for.
 * It passes over whatever is wrong, which the rules then report.
 */
export function link(outline: Outline): void {
  const { steps, byId, byOutputName } = outline;
  for (const node of steps.keys()) {
    const { id, outputName } = node;
    if (id && !byId.has(id)) byId.set(id, node);
    if (outputName && !hidesName(node) && !byOutputName.has(outputName)) byOutputName.set(outputName, node);
  }
  for (const use of outline.uses()) {
    waitFor(stepReadBy(use, outline), use, use.read.root === 'steps' ? 'state' : 'output');
  }
  for (const { node, dependsOn } of steps.values()) {
    for (const name of dependsOn) waitFor(byId.get(name) ?? byOutputName.get(name), dependsOnSite(node), 'state');
  }
  for (const node of steps.keys()) for (const awaited of node.waitsFor) awaited.awaitedBy.push(node);
}

/** Whether a step's output would take a name that is already in scope there. */
export function hidesName(node: StepNode): boolean {
  const { outputName } = node;
  return isReservedName(outputName) || [...blocksAround(node)].some((block) => block.locals.includes(outputName));
}

export function dependsOnSite(node: StepNode): FieldSite {
  return { node, field: 'dependsOn', locals: [], conditional: false };
}

/** The step whose output or state a value reads, if it reads one. */
function stepReadBy(use: Use, { byId, byOutputName }: Outline): StepNode | undefined {
  const { root, keys } = use.read;
  if (findLocal(root, use)) return undefined;
  return root === 'steps' ? byId.get(String(keys[0])) : byOutputName.get(root);
}

function waitFor(target: StepNode | undefined, site: FieldSite, what: 'output' | 'state'): void {
  const found = target && visibility(target, site, what);
  if (found?.visible) found.dependency?.waiter.waitsFor.add(found.dependency.awaited);
}
