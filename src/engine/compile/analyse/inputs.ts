import { formatPath, type Path } from '../../../document/finding.ts';
import { isCallerInput, pathOfRead } from '../../../values/paths.ts';
import type { Read } from '../../../values/value.ts';
import type { PlanInput } from '../../plan.ts';
import { blocksAround, type Program, type StepNode } from '../../program.ts';
import type { Outline, Use } from '../outline.ts';
import { pickEarlyChecks } from './early-checks.ts';

export type InputFacts = Pick<Program, 'requiredInputs' | 'earlyChecks' | 'reads'> & { inputs: PlanInput[] };

const REQUEST_SOURCES = ['params', 'query', 'headers', 'body'] as const;

/** Works out what a workflow reads of its request, and what can be checked before the first step. */
export function analyseInputs(outline: Outline): InputFacts {
  const { certain, unguarded } = findCertainReads(outline);
  const reads = [...outline.uses()].map((use) => use.read).filter(isInput);
  const required = new Map<string, Path>();
  const inputs = new Map<string, PlanInput>();
  for (const read of reads) {
    const isRequired = read.required && certain.has(read);
    const path = [read.root, ...read.keys];
    if (isRequired && read.keys.length > 0) required.set(formatPath(path), path);
    const input = toInput(read, isRequired);
    const key = `${input?.source}.${input?.name}`;
    if (input && !inputs.get(key)?.required) inputs.set(key, input);
  }
  const readsRequest = (field: string): boolean =>
    reads.some(({ root, keys }) => root === 'request' && (keys[0] ?? field) === field);
  return {
    inputs: [...inputs.values()],
    requiredInputs: [...required.values()],
    earlyChecks: pickEarlyChecks(outline, unguarded),
    reads: {
      context: reads.some((read) => read.root === 'context'),
      body: readsRequest('body'),
      raw: readsRequest('raw'),
    },
  };
}

function isInput({ root }: Read): boolean {
  return isCallerInput(root);
}

function toInput({ root, keys }: Read, required: boolean): PlanInput | undefined {
  if (root === 'context') return keys.length > 0 ? { source: 'context', name: String(keys[0]), required } : undefined;
  const source = keys[0] === 'raw' ? 'body' : REQUEST_SOURCES.find((name) => name === keys[0]);
  if (!source || (source !== 'body' && keys.length < 2)) return undefined;
  return { source, name: String(keys[1] ?? ''), required };
}

/**
 * `certain` are the reads of the request that every successful run makes. A workflow may test for a value itself, and
 * fail with its own reply if it is missing; later reads of that value are left out, so that this reply is the one sent.
 * `unguarded` also leaves out any value that such a test reads at all, since the test may turn bad values away.
 */
function findCertainReads(outline: Outline): { certain: Set<Read>; unguarded: Set<Read> } {
  const found = { certain: new Set<Read>(), unguarded: new Set<Read>() };
  const testedForPresence = new Set<string>();
  const tested = new Set<string>();
  const take = ({ read, conditional }: Use): void => {
    if (!isInput(read) || conditional || testedForPresence.has(pathOfRead(read))) return;
    found.certain.add(read);
    if (!tested.has(pathOfRead(read))) found.unguarded.add(read);
  };

  for (const { node, uses, hasWhen } of outline.steps.values()) {
    if (isAlwaysReached(node, outline)) for (const use of uses) if (!hasWhen || use.field === 'when') take(use);
    if (node.action?.ends === 'completed') return found;
    if (node.action?.ends !== 'failed') continue;
    for (let guard: StepNode | undefined = node; guard; guard = guard.block.owner) {
      for (const { read, gates } of outline.steps.get(guard)?.uses ?? []) {
        if (!gates) continue;
        tested.add(pathOfRead(read));
        if (!read.required) testedForPresence.add(pathOfRead(read));
      }
    }
  }
  outline.responseUses.forEach(take);
  return found;
}

function isAlwaysReached(node: StepNode, outline: Outline): boolean {
  return [...blocksAround(node)].every(
    ({ layout, owner }) =>
      (layout === 'sequence' || layout === 'parallel') && !(owner && outline.steps.get(owner)?.hasWhen),
  );
}
