import { formatPath, type Path } from '../../../document/finding.ts';
import { isCallerInput, pathOfRead } from '../../../values/paths.ts';
import type { Value } from '../../../values/value.ts';
import { Block, type PassedInput, type StepNode } from '../../program.ts';
import type { Outline, Use } from '../outline.ts';
import { findLocal } from '../visibility.ts';

const LONE_REFERENCE = /^(?:\$\{\s*[\w.]+\??\s*\}|\$\.[\w.]+)$/;

/** For each step that runs another workflow, the parts of its `input` that come from this workflow's caller. */
export function tracePassedInputs(outline: Outline): Map<string, PassedInput[]> {
  const inputs = outline.compiled.filter(({ node, field }) => node?.action?.child && field === 'input');
  if (inputs.length === 0) return new Map();
  const uses = new Map(Array.from(outline.uses(), (use) => [use.read, use]));
  const traced = new Map<StepNode, string[]>();

  /** The caller's values behind a read: directly, as the item of a loop, or through a step that only computes. */
  function sourcesOf(use: Use | undefined): string[] {
    if (!use) return [];
    const { root } = use.read;
    const local = findLocal(root, use);
    if (!local && isCallerInput(root)) return [pathOfRead(use.read)];
    if (local) return local instanceof Block && local.layout === 'loop' ? behind(local.owner) : [];
    const source = outline.byOutputName.get(root);
    return source && outline.steps.get(source)?.isPure ? behind(source) : [];
  }

  function behind(node: StepNode | undefined): string[] {
    if (!node || traced.has(node)) return (node && traced.get(node)) ?? [];
    // A loop's fields can read its own items, which would lead back here.
    traced.set(node, []);
    const { uses: own = [] } = outline.steps.get(node) ?? {};
    // A paged step's items come from the upstream, whatever the caller put into its request.
    const data = node.action?.upstream === undefined ? own.filter(({ gates }) => !gates) : [];
    const sources = [...new Set(data.flatMap(sourcesOf))];
    traced.set(node, sources);
    return sources;
  }

  function* partsOf({ fields, reads, source }: Value, path: Path): Generator<PassedInput> {
    for (const [key, field] of fields ?? []) yield* partsOf(field, [...path, key]);
    const from = fields ? [] : reads.flatMap((read) => sourcesOf(uses.get(read)));
    const isUnchanged = LONE_REFERENCE.test(String(source)) && isCallerInput(reads[0]?.root);
    if (from.length > 0) yield { to: formatPath(path), from, isUnchanged };
  }

  return new Map(inputs.map(({ node, compiled }) => [node?.id ?? '', [...partsOf(compiled as Value, ['context'])]]));
}
