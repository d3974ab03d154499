import type { StepNode } from '../program.ts';
import type { Outline } from './outline.ts';

/** The blocks whose last output is dropped. */
const GIVE_NOTHING = ['compensate', 'perBatch'];

/** Marks the steps whose output reaches no value, no other step and no reply. */
export function markNeverRead(outline: Outline, hasResponse: boolean): void {
  const named = new Set(Array.from(outline.uses(), ({ read }) => read.root));
  const reachesOwner = ({ block, position }: StepNode): boolean => {
    if (block.layout !== 'parallel' && position < block.steps.length - 1) return false;
    if (!block.owner) return !hasResponse;
    if (block.owner.action?.looksAtOtherSteps && block.field !== 'compensate') return true;
    return !GIVE_NOTHING.includes(block.field) && !block.owner.isNeverRead;
  };
  // Parents come before their children.
  for (const node of outline.steps.keys()) {
    const next = node.block.steps[node.position + 1];
    node.isNeverRead = !named.has(node.outputName) && !next?.action?.looksAtOtherSteps && !reachesOwner(node);
  }
}
