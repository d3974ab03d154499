import { z } from 'zod';
import type { JsonObject } from '../data/json.ts';
import { value } from '../engine/fields.ts';
import { EarlyEnd } from '../engine/halt.ts';
import { compileReply, responseFields, writeAnswer } from '../engine/message/reply-template.ts';
import { defineStep, type StepContext } from '../engine/step-kind.ts';
import { Failure } from '../failure/failure.ts';
import { NEVER } from '../shapes/shape.ts';

export const statusStep = defineStep({
  type: 'status',
  summary: 'Ends the run now. Failing it runs the compensations.',
  fields: {
    status: z.enum(['completed', 'failed']).describe('How the run ends.'),
    reason: value().optional().describe('For `failed` with no `response`: the `detail` of the 422 reply.'),
    response: responseFields
      .optional()
      .describe("The reply. For `completed` the default is the workflow's `response`, or else 204."),
  },
  shape({ status, response }, flow) {
    if (status === 'completed') flow.ends(response);
    return NEVER;
  },
  compile({ status, reason, response }, compiler) {
    const template = response && compileReply(response, compiler);
    return {
      ends: status,
      needsSpelling: template?.needsSpelling,
      run(step) {
        if (status === 'completed') throw new EarlyEnd(undefined, template && (() => template.evaluate(step, 200)));
        const answer = template?.evaluate(step, 422);
        // The reason may hold values, so it goes to the caller alone, and not into traces or logs.
        const detail = reason?.text(step, 'a reason');
        const failure = new Failure('workflow_failed', `The step "${compiler.id}" ended the run as failed.`, {
          members: detail === undefined ? undefined : { detail: withoutSecrets(detail, step) },
          reply: answer && writeAnswer(answer),
          body: answer?.body,
        });
        throw new EarlyEnd(failure, undefined);
      },
    };
  },
});

function withoutSecrets(text: string, step: StepContext): string {
  const secrets = [step.read('secrets') as JsonObject, step.run.tenant?.secrets ?? {}]
    .flatMap(Object.values)
    .map(String);
  // One secret can be part of another, whose rest would show if the shorter were masked first.
  const longestFirst = secrets.filter(Boolean).sort((a, b) => b.length - a.length);
  return longestFirst.reduce((masked, secret) => masked.replaceAll(secret, '***'), text);
}
