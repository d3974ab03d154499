import type { Path } from '../../../src/document/finding.ts';
import type { RunTrace, StepTrace } from '../../../src/engine/trace.ts';
import type { Outline, Step } from './outline.ts';
import { valueAt } from './paths.ts';

/** A called workflow's steps are in the same trace, and may have the ids of the draft's own. */
export function isOfCalledWorkflow(trace: RunTrace, traced: StepTrace, outline: Outline): boolean {
  const parent = traced.parent === undefined ? undefined : trace.steps[traced.parent];
  if (!parent) return false;
  const lanes = outline.steps.find(({ id }) => id === parent.id)?.lanes ?? [];
  const isWrittenThere = lanes.some(({ steps }) => steps.some(({ id }) => id === traced.id));
  return (parent.type === 'call' && !isWrittenThere) || isOfCalledWorkflow(trace, parent, outline);
}

/** With any of these, the step's output is no longer the body of one response. */
const RESHAPING: Path[] = [['output', 'select'], ['paginate'], ['perBatch']];

/** What a reference starts with that reads a step's output, or a part of one of its responses. Absent where none does. */
export function referenceRoots(
  traced: StepTrace,
  step: Step | undefined,
  call: number,
): { output?: Path; body?: Path; headers?: Path } {
  if (!step) return {};
  const output = [step.outputName];
  const exchanges = traced.inspection?.exchanges ?? [];
  const status = exchanges[call]?.response?.status ?? 0;
  const has = (path: Path): boolean => valueAt(step.value, path) !== undefined;
  const wasLast =
    call === exchanges.length - 1 && exchanges.length >= Math.max(traced.attempts ?? 0, traced.pages ?? 0);
  if (wasLast && !traced.error) {
    return {
      output,
      body: RESHAPING.some(has) ? ['response', 'body'] : output,
      headers: ['steps', step.id, 'headers'],
    };
  }
  // A page, a poll or a reply that `expect` refused is seen by the step's own fields. A failed attempt is by nothing.
  const isSeen = status >= 200 && status < 300 && (wasLast || has(['paginate']) || has(['poll']));
  return isSeen ? { output, body: ['response', 'body'], headers: ['response', 'headers'] } : { output };
}
