import type { StepShapes } from '../../../engine/step-shapes.ts';
import { matchRequest } from '../../../openapi/match-request.ts';
import type { Operation } from '../../../openapi/operation.ts';
import { INTEGER, itemsOf, listOf, mapOf, objectOf, orNull, type Shape, UNKNOWN } from '../../../shapes/shape.ts';
import type { Value } from '../../../values/value.ts';
import { batchesShape } from '../../batches.ts';
import type { WrittenHttpFields } from '../fields.ts';
import { findNamed } from './named-operation.ts';
import { checkRequest } from './request-checks.ts';
import { responseBodyShape } from './response-shape.ts';

/** `retry` is left out: it also sees what a gateway answers, which no document lists. */
const OVER_ACCEPTED_RESPONSE = ['expect', 'output', 'paginate', 'poll', 'perBatch'];
const MOST_SUGGESTED = 3;

/** Checks an http step against its connection's OpenAPI document, if there is one, and gives its output. */
export function httpShape(fields: WrittenHttpFields, flow: StepShapes): Shape {
  const { target } = fields;
  const found = findOperations(fields, flow);
  if (target.connection !== undefined) {
    const { connection } = target;
    flow.uses({ connection });
    for (const { id, method, path } of found) flow.uses({ connection, operation: id, method, path });
  }
  const api = flow.known.apis?.get(target.connection ?? '');
  const operations = flow.hasOwnSchema ? [] : found;
  if (api) checkRequest(fields, operations, api, flow);
  return outputShape(fields, responseBodyShape(fields, operations, api), flow);
}

/** What a step makes of responses that have this `body`. */
export function outputShape(
  { output, paginate, perBatch }: Pick<WrittenHttpFields, 'output' | 'paginate' | 'perBatch'>,
  body: Shape,
  flow: StepShapes,
): Shape {
  // The items of one large reply are read from a file, which is then all that `response.body` shows.
  const isOneLargeReply = perBatch !== undefined && !paginate;
  const response = objectOf(
    { status: INTEGER, headers: mapOf(UNKNOWN), body: isOneLargeReply ? UNKNOWN : body },
    UNKNOWN,
  );
  flow.provide({ response }, OVER_ACCEPTED_RESPONSE);
  if (!paginate && !perBatch) return output?.select ? orNull(flow.of(output.select)) : body;
  const page = !paginate ? body : paginate.items ? flow.expect(paginate.items, ['list']) : wholePage(body, flow);
  const item = page.can('list') ? itemsOf(page) : UNKNOWN;
  return batchesShape(perBatch, item, flow) ?? listOf(item);
}

function wholePage(body: Shape, flow: StepShapes): Shape {
  if (body.can('list') || body.objects.length === 0) return body;
  const lists = body.objects.flatMap(({ fields }) => [...fields].filter(([, field]) => field.can('list')));
  const example = lists[0] ? `, such as \${response.body.${lists[0][0]}}` : '';
  const message = `The body is an object, not a list, so paging needs "items"${example}.`;
  flow.report({ code: 'wrong_type', path: ['paginate'], atKey: true, message });
  return UNKNOWN;
}

function findOperations(fields: WrittenHttpFields, flow: StepShapes): readonly Operation[] {
  const { connection = '', operation: id, url, method = 'GET' } = fields.target;
  if (id !== undefined) {
    const { operation, mistakes } = findNamed(fields, flow.known);
    if (flow.known.connections.includes(connection)) mistakes.forEach(flow.report);
    return operation ? [operation] : [];
  }
  const api = flow.known.apis?.get(connection);
  const path = writtenPath(url);
  if (!api || path === undefined) return [];
  const match = matchRequest(api.document, method, path, api.baseUrl);
  if (flow.hasOwnSchema) return match.operations ?? [];
  const lacks = `The OpenAPI document of "${connection}" has no ${method} ${String(url?.source ?? '/').split('?')[0]}`;
  const at = url ? ['target', 'url'] : ['target'];
  if (match.operations) {
    const message = `${lacks}, unless it is ${match.operations[0]} with a / in the last parameter.`;
    if (match.isDoubtful) flow.warn({ code: 'unknown_operation', path: at, message });
    const [meant] = match.perhapsMeant ?? [];
    const doubt = `This is taken for ${match.operations[0]}, but is one slip away from ${meant}.`;
    if (meant) flow.warn({ code: 'unknown_operation', path: at, message: doubt });
    return match.operations;
  }
  const nearest = match.nearest.slice(0, MOST_SUGGESTED).join(', ');
  const advice = nearest ? `It has ${nearest}.` : 'If the document is incomplete, give the step an outputSchema.';
  flow.report({ code: 'unknown_operation', path: at, message: `${lacks}. ${advice}` });
  return [];
}

/** With `{}` for each value. Undefined for a link, which can lead anywhere. */
function writtenPath(url: Value | undefined): string | undefined {
  const parts = url ? url.parts : [];
  if (!parts || (parts.length === 1 && typeof parts[0] !== 'string')) return undefined;
  return parts.map((part) => (typeof part === 'string' ? part : '{}')).join('');
}
