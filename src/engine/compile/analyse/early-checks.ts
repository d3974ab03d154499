import type { Condition, Read, Value } from '../../../values/value.ts';
import { blocksAround, type Program, type StepNode } from '../../program.ts';
import type { EarlyCheck, Outline } from '../outline.ts';

/**
 * Picks the values to try out before the first step, so that bad input is refused before anything is sent. Those are
 * the ones made only of `unguarded` reads of the request, in steps that come after, or beside, one that sends something.
 */
export function pickEarlyChecks(outline: Outline, unguarded: ReadonlySet<Read>): Program['earlyChecks'] {
  const isFromRequest = ({ reads, isVolatile }: EarlyCheck['value']): boolean =>
    !isVolatile && reads.length > 0 && reads.every((read) => unguarded.has(read));

  /** The largest parts of a value that come from the request alone. */
  function* partsOf(value: Value | Condition): Generator<Omit<EarlyCheck, 'node'>> {
    if ('holds' in value) yield { value, check: (scope) => value.holds(scope) };
    else if (isFromRequest(value)) yield { value, check: (scope) => value.evaluate(scope) };
    else if (value.parts && value.parts.length > 1) {
      for (const part of value.parts)
        if (typeof part !== 'string') yield { value: part, check: (scope) => part.text(scope, 'text') };
    } else for (const member of value.fields?.values() ?? value.items ?? []) yield* partsOf(member);
  }

  const late = stepsAfterEffects(outline);
  // A step that checks a value itself knows better where it will stand.
  const ownChecks = new Set(outline.earlyChecks.map(({ value }) => value));
  const general = outline.compiled
    .flatMap(({ node, compiled }) => [...partsOf(compiled)].map((check) => ({ node, ...check })))
    .filter(({ value }) => !ownChecks.has(value));
  return [...outline.earlyChecks, ...general]
    .filter(({ node, value }) => late.has(node) && isFromRequest(value))
    .map(({ check }) => check);
}

/**
 * The steps that start after or beside one with an effect. `undefined` in the set means the response, which is checked
 * early only if a step writes.
 */
function stepsAfterEffects({ steps }: Outline): Set<StepNode | undefined> {
  const late = new Set<StepNode | undefined>();
  let hasEffect = false;
  for (const { node, isPure } of steps.values()) {
    if (hasEffect || [...blocksAround(node)].some((block) => block.layout === 'parallel')) late.add(node);
    if (!isPure) hasEffect = true;
    if (node.action?.writes) late.add(undefined);
  }
  return late;
}
