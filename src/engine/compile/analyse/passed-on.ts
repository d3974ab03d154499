import type { Read, Value } from '../../../values/value.ts';
import { blocksAround, type StepNode } from '../../program.ts';
import type { Outline } from '../outline.ts';

/**
 * Marks the steps whose output nothing looks into: it is the reply's body or one of its fields, and is read nowhere
 * else, not even as part of a parent's output. Such an output need not be parsed. `body` is that of a JSON reply.
 * Gives the parts of it that are one step's whole output.
 */
export function markPassedOn(outline: Outline, body: Value): Map<Value, StepNode> {
  const parts = new Map<Value, StepNode>();
  const wholes = new Set<Read>();
  for (const part of body.fields?.values() ?? [body]) {
    const [read] = part.reads;
    const node = read && outline.byOutputName.get(read.root);
    if (!read || !node || (part.source !== `\${${read.root}}` && part.source !== `$.${read.root}`)) continue;
    wholes.add(read);
    parts.set(part, node);
  }
  const reads = [...outline.uses()].map((use) => use.read);
  const readAtAll = new Set(reads.map((read) => read.root));
  const lookedInto = new Set(reads.filter((read) => !wholes.has(read)).map((read) => read.root));
  // Parents come before their children.
  for (const node of outline.steps.keys()) {
    const parentsIgnoreIt = [...blocksAround(node)].every(
      ({ owner, layout }) => !owner || (layout === 'parallel' && owner.isUnreadGroup),
    );
    node.isOnlyPassedOn = parentsIgnoreIt && !lookedInto.has(node.outputName);
    node.isUnreadGroup = node.action?.onlyGathers === true && !readAtAll.has(node.outputName);
  }
  return parts;
}
