import { Failure } from '../../failure/failure.ts';
import type { Workflow } from '../plan.ts';
import type { PassedInput } from '../program.ts';

/**
 * Decides whose fault it is that a child workflow refused its input. It stays a 400 only if every value at fault came
 * from the parent's own caller, who can then mend it. Any other failure is given back as it is.
 */
export function blameForInput(failure: Failure, parent: Workflow, step: string, child: string): Failure {
  const { inputs, ...facts } = failure.facts;
  if (!inputs?.length) return failure;
  const passed = parent.plan.program.passedInputs.get(step) ?? [];
  const sources = inputs.map((input) => passed.flatMap((part) => sourcesIn(part, asContextPath(input))));
  if (sources.every((found) => found.length > 0)) return failure.with({ inputs: sources.flat() });
  const detail = `The step "${step}" gives the workflow "${child}" an input that it cannot use. ${failure.message}`;
  return new Failure('bad_child_input', detail, facts);
}

/** A child's request has a body and nothing else. */
function asContextPath(input: string): string {
  return input.replace(/^request(?:\.body|\.raw|$)/, 'context');
}

function sourcesIn({ to, from, isUnchanged }: PassedInput, input: string): readonly string[] {
  if (isWithin(input, to)) return isUnchanged ? from.map((path) => path + input.slice(to.length)) : from;
  return isWithin(to, input) ? from : [];
}

function isWithin(path: string, outer: string): boolean {
  return path === outer || path.startsWith(`${outer}.`) || path.startsWith(`${outer}[`);
}
