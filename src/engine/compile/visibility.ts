import { type Block, blocksAround, type StepNode } from '../program.ts';
import type { FieldSite } from './outline.ts';

/** Names that every value can read, with their fields where those are fixed. */
export const ROOT_NAMES: Readonly<Record<string, readonly string[] | undefined>> = {
  context: undefined,
  request: ['method', 'path', 'params', 'query', 'headers', 'body', 'raw'],
  steps: undefined,
  run: ['id', 'workflow', 'version', 'scheduledAt'],
  caller: ['name', 'claims'],
  secrets: undefined,
};

export function isReservedName(name: string): boolean {
  return Object.hasOwn(ROOT_NAMES, name) || name === 'response';
}

/** The block that brings a local name into scope at a site; the site itself if its field does. */
export function findLocal(name: string, site: FieldSite): Block | FieldSite | undefined {
  if (site.endsPassOf?.locals.includes(name)) return site.endsPassOf;
  if (site.locals.includes(name)) return site;
  for (const block of blocksAround(site.node)) if (block.locals.includes(name)) return block;
  return undefined;
}

export type Visibility =
  { visible: true; dependency?: { waiter: StepNode; awaited: StepNode } } | { visible: false; why: string };

/** Whether `target` has ended, and left its result in scope, by the time that a value at `site` is evaluated. */
export function visibility(target: StepNode, site: FieldSite, what: 'output' | 'state'): Visibility {
  const readerIn = new Map<Block, StepNode>();
  for (let node = site.node; node; node = node.block.owner) readerIn.set(node.block, node);

  let ancestor = target;
  let below: Block | undefined;
  while (!readerIn.has(ancestor.block) && ancestor.block.owner) {
    if (ancestor.block === site.endsPassOf) return { visible: true };
    below = ancestor.block;
    ancestor = ancestor.block.owner;
    if (below.layout === 'loop')
      return hidden(`is inside the loop "${ancestor.id}"; outside it, read "${ancestor.outputName}"`);
    if (below.field === 'compensate') return hidden('is a compensation, which runs only after a failure');
  }

  const reader = readerIn.get(ancestor.block);
  if (!reader) return { visible: true };
  if (reader !== ancestor) {
    if (ancestor.block.layout === 'parallel')
      return { visible: true, dependency: { waiter: reader, awaited: ancestor } };
    return ancestor.position < reader.position ? { visible: true } : hidden('has not run yet at this point');
  }

  // Both lie within one step, so it depends on which of that step's fields does the reading.
  const field = [...readerIn.keys()].find((block) => block.owner === reader)?.field ?? site.field;
  if (field === 'compensate') return { visible: true };
  if ((field === 'catch' || field === 'fallback') && (below ? below.field !== 'catch' : what === 'state'))
    return { visible: true };
  if (below && field === below.field && site.node !== reader) return hidden('is in another branch');
  return hidden(
    site.node === target ? 'is this step itself, which has no result yet' : 'has not ended yet at this point',
  );
}

function hidden(why: string): Visibility {
  return { visible: false, why };
}
