import type { StepNode } from '../../program.ts';
import type { Outline } from '../outline.ts';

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

/** The ids of the steps that no value names. A step inside a named one counts as named, since its output is part of that one's. */
export function unreadSteps(outline: Outline): Set<string> {
  const read = new Set(Array.from(outline.uses(), ({ read }) => outline.byOutputName.get(read.root)));
  const isRead = (node: StepNode | undefined): boolean =>
    node !== undefined && (read.has(node) || isRead(node.block.owner));
  return new Set([...outline.steps.keys()].filter((node) => !isRead(node)).map(({ id }) => id));
}

/** By step id, the top-level fields of its output without which some value would fail. */
export function neededFields(outline: Outline): Map<string, Set<string>> {
  const needed = new Map<string, Set<string>>();
  for (const { read } of outline.uses()) {
    const [id, field] = [outline.byOutputName.get(read.root)?.id, read.keys[0]];
    if (id !== undefined && read.required && typeof field === 'string')
      needed.set(id, (needed.get(id) ?? new Set<string>()).add(field));
  }
  return needed;
}
