import { value } from '../engine/fields.ts';
import { defineStep } from '../engine/step-kind.ts';
import { NULL } from '../shapes/shape.ts';
import { aDuration, requiredValue } from './field-values.ts';

export const waitStep = defineStep({
  type: 'wait',
  summary: 'Lets time pass. The output is null.',
  fields: { duration: value().describe('Such as `500ms`, written or computed.') },
  shape: () => NULL,
  compile(fields, compiler) {
    const duration = requiredValue(fields.duration, aDuration, ['duration'], compiler);
    return { run: (step) => step.sleep(duration(step)).then(() => null) };
  },
});
