import type { Footprint, Names } from '../../plan.ts';
import type { Block, StepNode } from '../../program.ts';
import type { Outline } from '../outline.ts';
import { findLocal } from '../visibility.ts';

/** What a workflow can touch, before the workflows that it calls are known. */
export function analyseFootprint(outline: Outline, top: Block): Footprint {
  const blocks = new Map<StepNode | undefined, Set<Block>>();
  for (const { block } of outline.steps.keys())
    blocks.set(block.owner, (blocks.get(block.owner) ?? new Set<Block>()).add(block));
  const actions = [...outline.steps.keys()].flatMap(({ action }) => action ?? []);
  const upstreams = [...new Set(actions.flatMap(({ upstream }) => upstream ?? []))];
  return {
    children: actions.flatMap(({ child }) => child ?? []),
    awaits: actions.some(({ awaits }) => awaits),
    upstreams,
    forwarded: upstreams.flatMap((name) => outline.known.forwardHeaders?.get(name) ?? []),
    countWrites: (writesOf) => writesIn(top, blocks, writesOf),
    headers: namesRead(outline, ({ root, keys }) =>
      root === 'request' && (keys[0] ?? 'headers') === 'headers' ? (keys[1] ?? true) : undefined,
    ),
    contextKeys: namesRead(outline, ({ root, keys }) => (root === 'context' ? (keys[0] ?? true) : undefined)),
    claims: namesRead(outline, ({ root, keys }) =>
      root === 'caller' && (keys[0] ?? 'claims') === 'claims' ? (keys[1] ?? true) : undefined,
    ),
  };
}

/** Those of the configuration's `vars` that a workflow reads. */
export function varsRead(outline: Outline): string[] {
  const { known, byOutputName } = outline;
  if (!known.vars?.length || byOutputName.has('vars')) return [];
  const uses = [...outline.uses()].filter((use) => use.read.root === 'vars' && !findLocal('vars', use));
  return known.vars.filter((name) => uses.some(({ read }) => String(read.keys[0] ?? name) === name));
}

type WritesOf = Parameters<Footprint['countWrites']>[0];

/** What matters is none, one or more than one, so a step or a loop that can write repeatedly counts twice. */
function writesIn(block: Block, blocks: ReadonlyMap<StepNode | undefined, Set<Block>>, writesOf: WritesOf): number {
  let count = 0;
  for (const node of block.steps) {
    const { action } = node;
    if (action?.child?.isCalled) count += writesOf(action.child);
    else if (action?.writes) count += action.writesOnce ? 1 : 2;
    let inOneBranch = 0;
    for (const inner of blocks.get(node) ?? []) {
      const within = writesIn(inner, blocks, writesOf);
      const isAlternative = action?.runsOneBranch && inner.field !== 'catch' && inner.field !== 'compensate';
      if (isAlternative) inOneBranch = Math.max(inOneBranch, within);
      else count += within;
    }
    count += inOneBranch;
  }
  return block.layout === 'loop' ? count * 2 : count;
}

/** `nameIn` gives the name that a read takes, or true if it takes them all. */
function namesRead(outline: Outline, nameIn: (read: { root: string; keys: readonly unknown[] }) => unknown): Names {
  const names = Array.from(outline.uses(), ({ read }) => nameIn(read)).filter((name) => name !== undefined);
  return { all: names.includes(true), named: [...new Set(names.filter((name) => name !== true).map(String))] };
}
