import { type JsonObject, objectAt } from '../data/json.ts';
import type { Plan, PlanInput, Workflow } from '../engine/plan.ts';
import { type DocumentedReply, documentedReplies, type Replies } from './replies.ts';

export type InputLocation = 'path' | 'query' | 'header' | 'body';

export interface Field {
  name: string;
  place: InputLocation;
  required: boolean;
  /** Empty if nothing is known of it. */
  schema: JsonObject;
}

/** How a workflow is called: what both the OpenAPI document and the page are made from. */
export interface Endpoint {
  workflow: Workflow;
  method: string;
  path: string;
  fields: Field[];
  /** `any` where the workflow reads the body as a whole. */
  body: 'none' | 'fields' | 'any';
  /** The usual one comes first. */
  replies: DocumentedReply[];
  /** A caller's `Idempotency-Key` makes a repeat the same run. */
  takesKey: boolean;
}

const METHODS_WITH_BODY = ['POST', 'PUT', 'PATCH'];
const PLACES: Record<Exclude<PlanInput['source'], 'context'>, InputLocation> = {
  params: 'path',
  query: 'query',
  headers: 'header',
  body: 'body',
};

/** What is known of a workflow beyond its own plan. */
export interface Reach {
  replies?: Replies | undefined;
  /** Both count the workflows that it calls. */
  writes?: boolean;
  awaits?: boolean;
}

export function endpointOf(workflow: Workflow, { replies, writes = false, awaits = false }: Reach = {}): Endpoint {
  const { plan, name } = workflow;
  const { method, path } = plan.route ?? { method: 'POST', path: `/execute/${name}` };
  const takesBody = METHODS_WITH_BODY.includes(method);
  const fields = fieldsOf(plan, takesBody ? 'body' : 'query');
  const readsWhole = plan.inputs.some((input) => input.name === '' && input.source === 'body');
  const hasFields = fields.some(({ place }) => place === 'body') || (takesBody && plan.inputSchema !== undefined);
  const body = hasFields ? 'fields' : readsWhole ? 'any' : 'none';
  const takesKey = (writes || awaits) && !plan.program.idempotencyKey;
  return { workflow, method, path, fields, body, replies: documentedReplies(plan, replies, awaits), takesKey };
}

/** The schema says `format: binary` of it or of its items, so the body must be a multipart form. */
export function isUpload({ place, schema }: Field): boolean {
  return place === 'body' && (schema.format === 'binary' || objectAt(schema, 'items').format === 'binary');
}

/** A `context` key may be sent anywhere. It is listed where the workflow also reads it, or else in `usual`. */
function fieldsOf({ route, inputSchema, inputs }: Plan, usual: InputLocation): Field[] {
  const properties = objectAt(inputSchema, 'properties');
  const fields: Field[] = [];
  const add = (name: string, place: InputLocation, required: boolean): void => {
    const known = fields.find((field) => field.place === place && field.name === name);
    if (known) known.required ||= required;
    else fields.push({ name, place, required, schema: place === 'header' ? {} : objectAt(properties, name) });
  };
  const addContextKey = (name: string, required: boolean): void => {
    const place = fields.find((field) => field.name === name && field.place !== 'header')?.place ?? usual;
    add(name, place, required && objectAt(properties, name).default === undefined);
  };

  for (const segment of route?.segments ?? []) if ('parameter' in segment) add(segment.parameter, 'path', true);
  for (const { source, name, required } of inputs) {
    if (name !== '' && source !== 'context' && source !== 'params') add(name, PLACES[source], required);
  }
  for (const name of Object.keys(properties)) addContextKey(name, false);
  for (const name of [inputSchema?.required].flat()) if (typeof name === 'string') addContextKey(name, true);
  for (const { source, name, required } of inputs)
    if (name !== '' && source === 'context') addContextKey(name, required);
  return fields;
}
