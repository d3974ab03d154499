import { z } from 'zod';
import { condition, steps } from '../engine/fields.ts';
import { defineStep } from '../engine/step-kind.ts';
import { union } from '../shapes/shape.ts';

const branch = z.strictObject({
  when: condition({ gates: true, conditional: ([, position]) => position !== 0 }).describe('Picks this case.'),
  children: steps('branch').describe('The steps of this case.'),
});

export const switchStep = defineStep({
  type: 'switch',
  summary: "Runs the first case that holds. The output is that branch's last, or null if none runs.",
  fields: {
    cases: z.array(branch).min(1).describe('Tried in order.'),
    default: steps('branch').optional().describe('Runs if no case holds.'),
  },
  shape: (fields, flow) => union([...fields.cases.map(({ children }) => flow.run(children)), flow.run(fields.default)]),
  compile: (fields) => ({
    runsOneBranch: true,
    run(step) {
      const block = fields.cases.find(({ when }) => when.holds(step))?.children ?? fields.default;
      return block ? step.runSequence(block) : null;
    },
  }),
});
