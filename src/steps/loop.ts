import { stringifyWithFiles } from '../data/files/files-in.ts';
import type { Json } from '../data/json.ts';
import { formatSize } from '../data/quantities.ts';
import { count } from '../document/fields.ts';
import { condition, steps, value } from '../engine/fields.ts';
import { defineStep, type StepContext } from '../engine/step-kind.ts';
import { Failure } from '../failure/failure.ts';
import { INTEGER, orNull, type Shape } from '../shapes/shape.ts';

type Progress = { carry: Json; passes: number; goesOn: boolean };

const LOCALS = ['carry', 'index'];
const afterPass = { sees: LOCALS, afterPassOf: 'children', conditional: true };

export const loopStep = defineStep({
  type: 'loop',
  summary: 'Runs its children, and again while a condition holds. The output is the last `carry`.',
  fields: {
    start: value().optional().describe('The `carry` of the first pass. By default null.'),
    children: steps('loop', { sees: LOCALS }).describe('The steps of one pass. `index` counts the passes from 0.'),
    next: value(afterPass).optional().describe("After each pass, the new `carry`. By default the pass's last output."),
    while: condition(afterPass).describe("Checked after each pass, over the new `carry` and the pass's steps."),
    maxPasses: count().default(10_000).describe('More passes than this are an error.'),
  },
  shape({ start, children, next, while: goesOn }, flow) {
    const pass = (carry: Shape): Shape => {
      const output = flow.run(children, { carry, index: INTEGER });
      return next ? orNull(flow.of(next)) : output;
    };
    const carry = pass(flow.settle(orNull(flow.of(start)), pass));
    flow.of(goesOn, { carry });
    return carry;
  },
  compile: ({ start, children, next, while: goesOn, maxPasses }) => ({
    looksAtOtherSteps: next === undefined,
    async run(step) {
      // Before `resume`, so that a value such as uuid() is not forgotten with the first pass.
      const first: Progress = { carry: start?.evaluate(step) ?? null, passes: 0, goesOn: true };
      let progress = ((await step.resume()) as Progress | undefined) ?? first;
      let heldBytes = 0;
      while (progress.goesOn) {
        if (step.cancellation.reason) throw step.cancellation.reason;
        const index = progress.passes;
        if (index >= maxPasses)
          throw new Failure('incomplete_read', `"while" still holds after maxPasses (${maxPasses}) passes.`);
        step.trace.items = index + 1;
        await step.runPass(children, index, { carry: progress.carry }, (output, scopeWith) => {
          const carry = next ? (next.evaluate(scopeWith({})) ?? null) : output;
          progress = { carry, passes: index + 1, goesOn: goesOn.holds(scopeWith({ carry })) };
          return carry;
        });
        // The pass has given back the data that it held, some of which may live on in `carry`.
        const bytes = carriedBytes(progress.carry, step);
        step.hold(bytes - heldBytes);
        heldBytes = bytes;
        step.checkpoint(() => progress);
      }
      step.trace.items = progress.passes;
      return progress.carry;
    },
  }),
});

/** A `carry` that wraps or doubles itself on each pass soon outgrows what can be stored or sent. */
function carriedBytes(carry: Json, { limits }: StepContext): number {
  try {
    const bytes = stringifyWithFiles(carry).length;
    if (bytes <= limits.runData) return bytes;
  } catch (error) {
    if (!(error instanceof RangeError)) throw error;
  }
  const limit = `limits.runData (${formatSize(limits.runData)})`;
  throw new Failure('upstream_too_large', `"carry" has grown past ${limit}, or is nested too deeply.`);
}
