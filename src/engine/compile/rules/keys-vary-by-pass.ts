import type { Read } from '../../../values/value.ts';
import { Block, blocksAround, type StepNode } from '../../program.ts';
import type { Outline } from '../outline.ts';
import { findLocal } from '../visibility.ts';

/** An idempotency key that is the same on every pass of a loop would make the upstream drop all writes but the first. */
export function keysVaryByPass(outline: Outline): void {
  for (const { node, value, path } of outline.passDemands) {
    if (value.isVolatile) continue;
    const loops = [...blocksAround(node)].filter((block) => block.layout === 'loop');
    const loop = loops.find((each) => !variesWith(each, value.reads, node, outline, new Set()));
    if (!loop) continue;
    const names = loop.locals.map((name) => `"${name}"`).join(' or ');
    const message = `This key is the same on every pass of the loop "${loop.owner?.id}". Build it from ${names}, or write true.`;
    outline.report({ code: 'unsafe_retry', path, message });
  }
}

function variesWith(
  loop: Block,
  reads: readonly Read[],
  reader: StepNode,
  outline: Outline,
  seen: Set<StepNode>,
): boolean {
  return reads.some(({ root, keys }) => {
    const local = findLocal(root, { node: reader, field: '', locals: [], conditional: false });
    if (local === loop) return true;
    // An inner loop's index starts again on each pass of the outer one; its items may not.
    if (local && root === 'index') return false;
    const named = root === 'steps' ? outline.byId.get(String(keys[0])) : outline.byOutputName.get(root);
    const source = local instanceof Block ? local.owner : named;
    const step = source && outline.steps.get(source);
    if (!source || !step || seen.has(source) || ![...blocksAround(source)].includes(loop)) return false;
    seen.add(source);
    // An inner loop's `carry` begins as its `start`, whatever `next` later makes of it.
    const sourceReads = step.uses.filter((use) => !use.endsPassOf).map((use) => use.read);
    return (!local && !step.isPure) || variesWith(loop, sourceReads, source, outline, seen);
  });
}
