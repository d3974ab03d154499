import type { Path } from '../../document/finding.ts';
import { isVolatile, type Outline, type Use } from '../compile/outline.ts';
import { findLocal } from '../compile/visibility.ts';
import { Block, blocksAround, type StepNode } from '../program.ts';
import type { Needs } from '../step-shapes.ts';
import type { Callees } from './contract.ts';
import type { Notes } from './notes.ts';

/** It has a compensation, or calls a workflow that has one. */
export function isUndoable(node: StepNode, callees: Callees): boolean {
  return node.settings.compensate !== undefined || needsOfCalled(node, callees)?.isUndoable === true;
}

/**
 * A key that is made from the request alone is the same for a write that was undone and for the one that replaces it.
 * A run gives such signals to a person, but only if it can work the key out even when it fails before its `await`.
 */
export function reviewAwaitKeys(outline: Outline, callees: Callees, notes: Notes): void {
  const nodes = [...outline.steps.keys()];
  const undoable = nodes.filter((node) => isUndoable(node, callees));
  for (const { node, at, uses } of awaitKeys(outline, callees)) {
    const earlier = new Set(nodes.slice(0, nodes.indexOf(node)));
    const write = undoable.find((each) => earlier.has(each) && canBothComplete(each, node));
    if (!write) continue;
    const origins = new KeyOrigins(outline, new Set(nodes.slice(0, nodes.indexOf(write))));
    if (uses.some((use) => origins.mayDiffer(use))) continue;
    const called = node.action?.child?.name;
    const key = called === undefined ? 'This key' : `The key of an await in "${called}"`;
    const message = `${key} stays the same if "${write.id}" is undone and made again, so their signals cannot be told apart. Build it from that step's output, or from a uuid() that it sends.`;
    const remark = { code: 'invalid_value', path: at, message } as const;
    if (called === undefined && uses.every((use) => origins.isKnownAtWrite(use))) notes.warn(remark);
    else notes.report(remark);
  }
}

/** It can wait under a key that is the same whenever its input is. */
export function awaitsByInput(outline: Outline, callees: Callees): boolean {
  return awaitKeys(outline, callees).some(({ uses }) => {
    const origins = new KeyOrigins(outline, new Set());
    return !uses.some((use) => origins.mayDiffer(use));
  });
}

interface AwaitKey {
  node: StepNode;
  at: Path;
  uses: readonly Omit<Use, 'gates'>[];
}

/** The keys that are not new each time by themselves. That of a called workflow counts as made of all its input. */
function awaitKeys({ compiled, steps }: Outline, callees: Callees): AwaitKey[] {
  const own = compiled.flatMap(({ node, field, compiled, site, at }) =>
    node?.action?.awaits && field === 'key' && !isVolatile(compiled)
      ? { node, at, uses: compiled.reads.map((read) => ({ ...site, read })) }
      : [],
  );
  const called = [...steps].flatMap(([node, { uses }]) =>
    needsOfCalled(node, callees)?.awaitsByInput && !hasVolatileField(compiled, node)
      ? { node, at: [...node.path, 'workflow'], uses: uses.filter(({ gates }) => !gates) }
      : [],
  );
  return [...own, ...called];
}

/** Undefined unless the step calls a workflow, and that one is known. */
export function needsOfCalled({ action }: StepNode, callees: Callees): Needs | undefined {
  return action?.child?.isCalled ? callees.signatureOf(action.child.name, action.child.version) : undefined;
}

function hasVolatileField(fields: Outline['compiled'], node: StepNode): boolean {
  return fields.some((each) => each.node === node && isVolatile(each.compiled));
}

/** False if `later` is inside `step`, or the two are in different branches of one choice. */
function canBothComplete(step: StepNode, later: StepNode): boolean {
  const around = [...blocksAround(step)];
  return [...blocksAround(later)].every(
    (block) =>
      block.owner !== step &&
      !(block.layout === 'branch' && around.some((other) => other !== block && other.owner === block.owner)),
  );
}

/** Follows a key back through the steps that it reads. Whatever cannot be seen through, such as a script, may differ. */
class KeyOrigins {
  readonly #outline: Outline;
  readonly #beforeWrite: ReadonlySet<StepNode>;
  readonly #seen = new Set<StepNode>();

  constructor(outline: Outline, beforeWrite: ReadonlySet<StepNode>) {
    this.#outline = outline;
    this.#beforeWrite = beforeWrite;
  }

  mayDiffer(use: Omit<Use, 'gates'>): boolean {
    const { root } = use.read;
    const local = findLocal(root, use);
    if (local) return !(local instanceof Block && local.owner) || this.#inputsMayDiffer(local.owner);
    const source = this.#sourceOf(use);
    if (!source) return root === 'steps';
    return !this.#followsFromInputs(source) || this.#inputsMayDiffer(source);
  }

  /** It can be read outside all loops, whichever step after the write fails. */
  isKnownAtWrite(use: Omit<Use, 'gates'>): boolean {
    if (findLocal(use.read.root, use)) return false;
    const source = this.#sourceOf(use);
    return !source || (this.#beforeWrite.has(source) && source.block.owner === undefined);
  }

  #sourceOf({ read: { root, keys } }: Omit<Use, 'gates'>): StepNode | undefined {
    return root === 'steps' ? this.#outline.byId.get(String(keys[0])) : this.#outline.byOutputName.get(root);
  }

  /** So does a look-up that comes before the write, since it can know nothing of it. */
  #followsFromInputs(node: StepNode): boolean {
    const { upstream, writes } = node.action ?? {};
    const isEarlyRead = upstream !== undefined && !writes && this.#beforeWrite.has(node);
    return !node.settings.compensate && (isEarlyRead || this.#outline.steps.get(node)?.isPure === true);
  }

  #inputsMayDiffer(node: StepNode): boolean {
    if (this.#seen.has(node)) return false;
    this.#seen.add(node);
    const { compiled, steps } = this.#outline;
    return (
      hasVolatileField(compiled, node) || (steps.get(node)?.uses ?? []).some((use) => !use.gates && this.mayDiffer(use))
    );
  }
}
