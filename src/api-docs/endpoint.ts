import { getOwn, isJsonObject, type Json, type JsonObject } from '../data/json.ts';
import type { Plan, PlanInput, Workflow } from '../engine/plan.ts';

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
  reply: { status: number | undefined; mediaType: string; schema: JsonObject };
}

const METHODS_WITH_BODY = ['POST', 'PUT', 'PATCH'];
const PLACES: Record<Exclude<PlanInput['source'], 'context'>, InputLocation> = {
  params: 'path',
  query: 'query',
  headers: 'header',
  body: 'body',
};

export function endpointOf(workflow: Workflow): Endpoint {
  const { plan, name } = workflow;
  const { method, path } = plan.route ?? { method: 'POST', path: `/execute/${name}` };
  const takesBody = METHODS_WITH_BODY.includes(method);
  const fields = fieldsOf(plan, takesBody ? 'body' : 'query');
  const readsWhole = plan.inputs.some((input) => input.name === '' && input.source === 'body');
  const hasFields = fields.some(({ place }) => place === 'body') || (takesBody && plan.inputSchema !== undefined);
  const body = hasFields ? 'fields' : readsWhole ? 'any' : 'none';
  return { workflow, method, path, fields, body, reply: replyOf(plan.definition) };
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

function replyOf(definition: JsonObject): Endpoint['reply'] {
  const response = objectAt(definition, 'response');
  const { status = 200, body } = response;
  const [, contentType] =
    Object.entries(objectAt(response, 'headers')).find(([name]) => /^content-type$/i.test(name)) ?? [];
  const mediaType =
    contentType === undefined ? 'application/json' : /^[\w.+-]+\/[\w.+-]+(?=$|[; ])/.exec(`${contentType}`)?.[0];
  return {
    status: typeof status === 'number' ? status : undefined,
    mediaType: mediaType ?? '*/*',
    schema: shapeOf(body),
  };
}

/** The keys of the reply's template. Its values are the author's, and a caller may not read definitions. */
function shapeOf(template: Json | undefined): JsonObject {
  if (Array.isArray(template)) return { type: 'array' };
  if (!isJsonObject(template)) return {};
  const properties = Object.fromEntries(Object.entries(template).map(([key, value]) => [key, shapeOf(value)]));
  return { type: 'object', properties };
}

/** The object under a key; empty if there is anything else. */
export function objectAt(parent: JsonObject | undefined, key: string): JsonObject {
  const value = parent && getOwn(parent, key);
  return isJsonObject(value) ? value : {};
}
