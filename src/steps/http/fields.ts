import { z } from 'zod';
import type { Json } from '../../data/json.ts';
import { count, duration, timeLimit } from '../../document/fields.ts';
import { condition, outputFields, value } from '../../engine/fields.ts';
import { bodyFormats } from '../../engine/message/message-body.ts';
import type { Rpc } from '../../engine/ports/upstream.ts';
import type { Readable } from '../../values/value.ts';
import { perPageField } from '../batches.ts';

export const DEFAULT_BATCH_SIZE = 1000;

const overResponse = { sees: ['response'] };
const sometimesOverResponse = { sees: ['response'], conditional: true };
const statuses = z.array(z.int().min(200).max(599));

const target = z.strictObject({
  url: value()
    .optional()
    .describe("May hold `{name}` placeholders. With a connection it is appended to the connection's `baseUrl`."),
  method: z
    .enum(['GET', 'HEAD', 'OPTIONS', 'POST', 'PUT', 'PATCH', 'DELETE'])
    .optional()
    .describe("The HTTP method. By default GET, or the operation's."),
  connection: z.string().optional().describe('A connection of the configuration.'),
  operation: z
    .string()
    .optional()
    .describe("In place of `url` and `method`: an `operationId` in the connection's OpenAPI document."),
  allowOrigins: z
    .array(z.string())
    .optional()
    .describe('Other origins that links may lead to, such as `https://*.s3.amazonaws.com`.'),
  redirects: z.enum(['follow', 'manual']).default('follow').describe('With `manual`, a redirect is the response.'),
});

const input = z.strictObject({
  params: value().optional().describe("Values for the URL's `{name}` placeholders."),
  query: value().optional().describe('Query parameters by name; a list repeats one.'),
  headers: value().optional().describe("Headers by name. None of the caller's is forwarded unless named here."),
  body: value().optional().describe('The request body.'),
  format: z
    .enum(bodyFormats)
    .optional()
    .describe('How the body is written. By default as its Content-Type header says, or else JSON.'),
  form: z
    .strictObject({
      lists: z
        .enum(['indexed', 'repeated'])
        .optional()
        .describe('How a list of single values is written: `a[0]=x&a[1]=y` (the default), or `a=x&a=y`.'),
    })
    .optional()
    .describe('How a form is written.'),
});

const output = outputFields.extend({
  select: value(overResponse).optional().describe('The output, as a value over `response`. By default the body.'),
  format: z
    .enum(['json', 'xml', 'csv', 'ndjson', 'text', 'file'])
    .optional()
    .describe('How the body is read, whatever its Content-Type. A `file` is not read: its bytes stay as they came.'),
  charset: z
    .string()
    .optional()
    .describe("The body's character set, such as `windows-1252`, whatever it says of itself."),
  xml: z
    .strictObject({
      lists: z.array(z.string()).optional().describe('Elements that always make a list.'),
      prefixes: z
        .enum(['keep', 'drop'])
        .optional()
        .describe('Whether names keep their namespace prefixes; by default they do.'),
    })
    .optional()
    .describe('How XML is read.'),
  csv: z
    .strictObject({
      separator: z.string().length(1).optional().describe('By default a comma.'),
      quote: z
        .union([z.string().length(1), z.literal(false)])
        .optional()
        .describe('The quote character, or `false` if quotes are only data. By default a double quote.'),
      headerRow: count()
        .optional()
        .describe('The line, from 1, that names the columns. Lines above it are passed over.'),
      skipRows: z.int().min(0).optional().describe('Rows to drop after the header.'),
    })
    .optional()
    .describe('How CSV is read.'),
});

const retry = z.strictObject({
  attempts: count().max(100).default(3).describe('In total, the first included.'),
  delay: value(sometimesOverResponse)
    .optional()
    .describe('Before the second attempt; by default 100ms. A written one doubles, with jitter.'),
  timeout: timeLimit().optional().describe('For each attempt.'),
  on: z
    .union([statuses, condition(sometimesOverResponse)])
    .optional()
    .describe(
      'Statuses, or a condition over `response`. By default 408, 429, 502, 503 and 504. Network errors always count.',
    ),
});

const cache = z.strictObject({
  ttl: timeLimit().describe('How long a response is fresh.'),
  staleFor: duration().optional().describe('How much longer it is served while it is fetched again.'),
});

const paginate = z.strictObject({
  type: z.enum(['cursor', 'offset', 'page', 'link']).describe('How the next page is asked for.'),
  items: value(overResponse).optional().describe("A page's list of items. By default the body."),
  next: value(sometimesOverResponse)
    .optional()
    .describe("The next cursor or URL. For `link`, by default the Link header's."),
  param: z.string().min(1).optional().describe('What carries the cursor, offset or page number.'),
  in: z
    .enum(['query', 'header', 'body'])
    .optional()
    .describe('Where `param` goes; by default the query. In a body, dots reach nested fields.'),
  start: value()
    .optional()
    .describe('The first offset (by default 0), page (by default 1) or cursor (by default none).'),
  step: value().optional().describe('What the offset grows by. By default the items received.'),
  while: condition(overResponse)
    .optional()
    .describe('Checked after each page; the loop ends when it is false, and not at an empty page.'),
  limit: value().optional().describe('Ends on purpose after this many items.'),
  emptyBatches: z
    .boolean()
    .optional()
    .describe('`perBatch` also runs for a page with no items, as to keep its cursor.'),
  maxPages: count().default(10_000).describe('More pages than this are an error.'),
});

const poll = z.strictObject({
  until: condition(overResponse).describe('The request is repeated until this holds.'),
  failWhen: condition(overResponse).optional().describe('Fails the step; checked before `until`.'),
  every: timeLimit().prefault('1s').describe('The wait between requests, unless Retry-After gives one.'),
});

export const httpFields = {
  target: target.describe('Where the request goes.'),
  input: input.optional().describe('What the request carries.'),
  output: output.optional().describe('How the response is read.'),
  acceptStatus: statuses.optional().describe('Statuses of 400 and above that are not failures.'),
  expect: condition(overResponse).optional().describe('Must hold for every response, or the step fails.'),
  retry: retry.optional().describe('Tries again after a passing failure.'),
  idempotencyKey: value()
    .optional()
    .describe('Sent as Idempotency-Key on every attempt: a value, or `true` to derive one.'),
  readOnly: z
    .boolean()
    .optional()
    .describe('Marks a request that changes nothing whatever its method, such as a search.'),
  cache: cache.optional().describe('Shares responses between equal reads.'),
  paginate: paginate.optional().describe('Reads every page. The output is the list of all items.'),
  poll: poll.optional().describe('Repeats the request until a condition holds.'),
  perBatch: perPageField,
  batchSize: count()
    .optional()
    .describe(
      `For \`perBatch\` without \`paginate\`: the items in each batch but the last. By default ${DEFAULT_BATCH_SIZE}.`,
    ),
};

/** Where a grpc step departs from the http step that does its work. */
export interface Protocol {
  rpcFor(content: Json): Rpc | undefined;
  /** Why a response with an error status fails the step, unless the step accepts it. */
  refusal(response: Readable): string | undefined;
}

export type WrittenHttpFields = z.output<z.ZodObject<typeof httpFields>>;
type Target = WrittenHttpFields['target'];

/** With the method and URL settled, which an `operation` may give. */
export type HttpFields = WrittenHttpFields & { target: { method: NonNullable<Target['method']> }; protocol?: Protocol };

export function isRead({ target: { method }, readOnly }: HttpFields): boolean {
  return readOnly === true || method === 'GET' || method === 'HEAD' || method === 'OPTIONS';
}

export function hasIdempotencyKey({ idempotencyKey }: Pick<HttpFields, 'idempotencyKey'>): boolean {
  return idempotencyKey !== undefined && idempotencyKey.source !== false;
}

/** Whether sending the step's request twice does no more than sending it once. */
export function isRepeatable(fields: HttpFields): boolean {
  const { method } = fields.target;
  return isRead(fields) || hasIdempotencyKey(fields) || method === 'PUT' || method === 'DELETE';
}

/** The response's body is a file, whatever it holds. */
export function wantsFile({ output, perBatch, paginate }: HttpFields): boolean {
  return output?.format === 'file' || (perBatch !== undefined && !paginate);
}

export function conditionsReadBody({ expect, retry }: HttpFields): boolean {
  const reads = [expect, Array.isArray(retry?.on) ? undefined : retry?.on, retry?.delay].flatMap(
    (field) => field?.reads ?? [],
  );
  return reads.some(({ root, keys }) => root === 'response' && (keys[0] ?? 'body') === 'body');
}

/** The step has no use of its own for the response's body. */
export function onlyOutputsBody(fields: HttpFields): boolean {
  const { output, perBatch, paginate, poll, cache } = fields;
  return !(output?.select || perBatch || paginate || poll || cache || conditionsReadBody(fields));
}
