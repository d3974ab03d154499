import { value } from '../engine/fields.ts';
import { defineStep } from '../engine/step-kind.ts';
import { orNull } from '../shapes/shape.ts';

export const transformStep = defineStep({
  type: 'transform',
  summary: 'Builds a value from others.',
  pure: true,
  fields: { value: value().describe("The step's output.") },
  shape: (fields, flow) => orNull(flow.of(fields.value)),
  compile: (fields) => ({ run: (step) => fields.value.evaluate(step) ?? null }),
});
