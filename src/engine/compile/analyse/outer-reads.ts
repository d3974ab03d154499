import { isCallerInput, pathOfRead } from '../../../values/paths.ts';
import type { Read } from '../../../values/value.ts';
import { Block, blocksAround, type StepNode } from '../../program.ts';
import type { Outline, Use } from '../outline.ts';
import { findLocal } from '../visibility.ts';

/** Tells each step what it and its children read from outside it: other steps' outputs, loop items and the input. */
export function markOuterReads(outline: Outline): void {
  const found = new Map<StepNode, Map<string, Read>>();
  for (const use of outline.uses()) {
    const home = homeOf(use, outline);
    const text = pathOfRead(use.read);
    for (let node = use.node; home && node && !home.has(node); node = node.block.owner)
      found.set(node, (found.get(node) ?? new Map<string, Read>()).set(text, use.read));
  }
  for (const [node, reads] of found) node.outerReads = [...reads.values()];
}

/**
 * The step whose output a value reads, and the steps around that one. Undefined for a source that is the same in every
 * attempt of a run.
 */
function homeOf(use: Use, { byOutputName }: Outline): Set<StepNode | undefined> | undefined {
  const { root } = use.read;
  const local = findLocal(root, use);
  if (!local && isCallerInput(root)) return new Set();
  const source = local ? local instanceof Block && local.owner : byOutputName.get(root);
  return source ? new Set([source, ...Array.from(blocksAround(source), (block) => block.owner)]) : undefined;
}
