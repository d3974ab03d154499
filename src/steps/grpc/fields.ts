import { z } from 'zod';
import { condition, value } from '../../engine/fields.ts';
import { errorCodes } from '../../protobuf/status-codes.ts';
import { httpFields } from '../http/fields.ts';

const codes = z.array(
  z.union(
    [z.enum(errorCodes), z.int().min(400).max(599)],
    'must be a gRPC code such as NOT_FOUND, or the HTTP status that one counts as',
  ),
);
const { expect, idempotencyKey, cache, poll, perBatch } = httpFields;
const paginate = httpFields.paginate.unwrap();

export const grpcFields = {
  target: z
    .strictObject({
      connection: z.string().describe('A connection of the configuration that has a `proto`.'),
      method: z.string().describe('With its package and service, such as `shop.v1.Stock/Get`.'),
    })
    .describe('What is called.'),
  input: z
    .strictObject({
      message: value().optional().describe("The request, in protobuf's JSON mapping. By default it is empty."),
      headers: value().optional().describe('Metadata by name. A name that ends in `-bin` takes base64.'),
    })
    .optional()
    .describe('What the call carries.'),
  output: httpFields.output
    .unwrap()
    .pick({ saveas: true, select: true })
    .optional()
    .describe('What becomes of the reply.'),
  acceptStatus: codes.optional().describe('Error codes that are not failures, such as `NOT_FOUND`.'),
  expect,
  retry: httpFields.retry
    .unwrap()
    .extend({
      on: z
        .union([codes, condition({ sees: ['response'], conditional: true })])
        .optional()
        .describe(
          'Error codes, or a condition over `response`. By default UNAVAILABLE, RESOURCE_EXHAUSTED, DEADLINE_EXCEEDED and CANCELLED. Network errors always count.',
        ),
    })
    .optional()
    .describe('Tries again after a passing failure.'),
  idempotencyKey,
  readOnly: z.boolean().optional().describe('Marks a call that changes nothing. Any other is a write.'),
  cache,
  paginate: paginate
    .omit({ in: true })
    .extend({
      type: z.enum(['cursor', 'offset', 'page']).describe('How the next page is asked for.'),
      next: paginate.shape.next.describe('The next cursor.'),
      param: z.string().min(1).describe('The field of the message that carries the cursor, offset or page number.'),
    })
    .optional()
    .describe('Reads every page. The output is the list of all items.'),
  poll,
  perBatch,
};

export type GrpcFields = z.output<z.ZodObject<typeof grpcFields>>;
export type Codes = z.output<typeof codes>;
