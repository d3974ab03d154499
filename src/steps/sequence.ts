import { steps } from '../engine/fields.ts';
import { defineStep } from '../engine/step-kind.ts';

export const sequenceStep = defineStep({
  type: 'sequence',
  summary: "Runs its children in order. The output is the last child's.",
  fields: { children: steps('sequence').describe('The steps to run.') },
  shape: ({ children }, flow) => flow.run(children),
  compile: ({ children }) => ({ run: (step) => step.runSequence(children) }),
});
