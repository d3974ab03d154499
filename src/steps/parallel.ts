import { z } from 'zod';
import { steps } from '../engine/fields.ts';
import { defineStep } from '../engine/step-kind.ts';

export const parallelStep = defineStep({
  type: 'parallel',
  summary:
    "Runs its children at once, each as soon as the siblings that it reads have ended. The output is an object of the children's.",
  fields: {
    children: steps('parallel').describe('The steps to run.'),
    failurePolicy: z.enum(['fail', 'continue']).default('fail').describe('With `continue`, every child is optional.'),
  },
  shape: ({ children, failurePolicy }, flow) => flow.gather(children, failurePolicy === 'continue'),
  compile: ({ children, failurePolicy }) => ({
    onlyGathers: true,
    run: (step) => step.runGraph(children, failurePolicy === 'continue'),
  }),
});
