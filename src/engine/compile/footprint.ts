import type { Footprint, Names } from '../plan.ts';
import type { Block, StepNode } from '../program.ts';
import type { Outline } from './outline.ts';
import { findLocal } from './visibility.ts';

/** What a workflow can touch, before the workflows that it calls are known. */
export function analyseFootprint(outline: Outline, top: Block): Footprint {
  const blocks = new Map<StepNode | undefined, Set<Block>>();
  for (const { block } of outline.steps.keys())
    blocks.set(block.owner, (blocks.get(block.owner) ?? new Set<Block>()).add(block));
  const children = [...outline.steps.keys()].flatMap(({ action }) => action?.child ?? []);
  const upstreams = [...new Set([...outline.steps.keys()].flatMap(({ action }) => action?.upstream ?? []))];
  return {
    children,
    awaits: [...outline.steps.keys()].some(({ action }) => action?.awaits),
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

/** The output of a step inside another can be read as a part of that one's, so such a step counts as read with it. */
export function unreadSteps(outline: Outline): Set<string> {
  const read = new Set(Array.from(outline.uses(), ({ read }) => outline.byOutputName.get(read.root)));
  const isRead = (node: StepNode | undefined): boolean =>
    node !== undefined && (read.has(node) || isRead(node.block.owner));
  return new Set([...outline.steps.keys()].filter((node) => !isRead(node)).map(({ id }) => id));
}

export function neededFields(outline: Outline): Map<string, Set<string>> {
  const needed = new Map<string, Set<string>>();
  for (const { read } of outline.uses()) {
    const [id, field] = [outline.byOutputName.get(read.root)?.id, read.keys[0]];
    if (id !== undefined && read.required && typeof field === 'string')
      needed.set(id, (needed.get(id) ?? new Set<string>()).add(field));
  }
  return needed;
}

type WritesOf = Parameters<Footprint['countWrites']>[0];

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
