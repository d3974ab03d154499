import { z } from 'zod';
import { timeLimit } from '../../document/fields.ts';
import { commonFields, condition, jsonSchema, steps, value } from '../fields.ts';
import { responseFields } from '../message/reply-template.ts';
import type { StepKind } from '../step-kind.ts';
import { scheduleFields } from './schedule.ts';

export const definitionSchema = z.strictObject({
  $schema: z.string().optional().describe('Points an editor at this schema.'),
  description: z.string().optional().describe('What the workflow does; shown in the API docs.'),
  route: z
    .string()
    .optional()
    .describe('A method and path to serve beside /execute/NAME, such as `GET /customers/{id}`.'),
  access: z.enum(['authenticated', 'anonymous', 'internal']).default('authenticated').describe('Who may run it.'),
  inputSchema: jsonSchema().optional().describe('A JSON Schema for `context`.'),
  outputSchema: jsonSchema().optional().describe("A JSON Schema of the reply's body, in place of the inferred one."),
  timeout: timeLimit().optional().describe('For the whole run. By default 30s while a caller waits, otherwise 1h.'),
  tenant: value().optional().describe("The id of the run's tenant, from the request or from `caller.claims`."),
  allow: condition({ conditional: true })
    .optional()
    .describe('A condition over `caller` and the request. Unless it holds, the answer is 403.'),
  idempotencyKey: value()
    .optional()
    .describe("A value from the request that makes a repeat of it the same run, in place of the caller's header."),
  oneAtATime: value()
    .optional()
    .describe('With `true` its runs take turns; with a value from the request, those that have the same value do.'),
  durable: z
    .boolean()
    .default(true)
    .describe('With `false`, a run whose caller waits and sends no key keeps no journal, so a crash can cut it off.'),
  schedule: scheduleFields.optional().describe('Starts a background run at each tick.'),
  steps: steps('sequence').describe('They run in the order written.'),
  response: responseFields.optional().describe("The reply. By default the last step's result."),
});

export function stepSchema(kind: StepKind): z.ZodObject {
  const { id, ...settings } = commonFields;
  const shared = Object.entries(settings).filter(([key]) => !(key in kind.fields));
  return z.strictObject({ id, type: z.literal(kind.type), ...kind.fields, ...Object.fromEntries(shared) });
}
