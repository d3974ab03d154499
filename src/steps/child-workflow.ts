import { z } from 'zod';
import { count } from '../document/fields.ts';
import { value } from '../engine/fields.ts';
import type { StepContext } from '../engine/step-kind.ts';
import type { Signature, StepShapes } from '../engine/step-shapes.ts';
import { Failure } from '../failure/failure.ts';
import { objectOf } from '../shapes/shape.ts';

/** What `call` and `start` both say about the workflow that they run. */
export const childFields = {
  workflow: z.string().min(1).describe('Its name. It need not be registered yet.'),
  version: count().optional().describe('By default the current one.'),
  input: value().optional().describe('An object: its `context`.'),
};

/** Checks what a step gives the workflow that it runs. Undefined if that one is not known. */
export function checkChild(
  { workflow: name, version, input }: z.output<z.ZodObject<typeof childFields>>,
  flow: StepShapes,
): Signature | undefined {
  const given = input ? flow.expect(input, ['object']) : objectOf([]);
  const signature = flow.signatureOf({ name, version });
  if (signature) flow.fit(given, signature.input, ['input'], `The workflow "${name}"`);
  return signature;
}

export function childDepth({ run, limits }: StepContext): number {
  if (run.depth < limits.callDepth) return run.depth + 1;
  throw new Failure(
    'call_too_deep',
    `Workflows call or start each other deeper than limits.callDepth (${limits.callDepth}).`,
  );
}
