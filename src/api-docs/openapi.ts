import { STATUS_CODES } from 'node:http';
import { isJsonObject, type Json, type JsonObject, objectAt } from '../data/json.ts';
import { stringifyJson } from '../data/json-text.ts';
import type { Plan } from '../engine/plan.ts';
import { failureCodes } from '../failure/codes.ts';
import { type Endpoint, type Field, isUpload } from './endpoint.ts';

const PLACEHOLDER = /\{([^}]*)\}/g;
/** These belong to the root of a schema, which is not what a request body's schema is. */
const ROOT_KEYWORDS = ['$schema', '$id', '$defs', 'definitions'];

const TEXT = { type: 'string' };
const RUN_ID = { 'Bridge-Run-Id': { description: "The run's id, for its trace.", schema: TEXT } };
const PARTIAL = { 'Bridge-Partial': { description: 'The optional steps that failed, if any.', schema: TEXT } };
const IDEMPOTENCY_KEY = {
  name: 'Idempotency-Key',
  in: 'header',
  required: false,
  description: 'A repeat of the request under the same key gets the same reply, and does nothing twice.',
  schema: { type: 'string', minLength: 1, maxLength: 255 },
};
const PROBLEM = {
  description: 'The request was refused, or the run failed (RFC 9457).',
  headers: RUN_ID,
  content: {
    'application/problem+json': {
      schema: {
        type: 'object',
        required: ['status', 'code', 'detail'],
        properties: {
          title: TEXT,
          status: { type: 'integer' },
          code: { type: 'string', description: 'Stable: match on this.', examples: Object.keys(failureCodes) },
          detail: TEXT,
          runId: TEXT,
          step: TEXT,
          upstreamStatus: { type: 'integer' },
          uncertain: { type: 'array', items: TEXT, description: 'Writes that may or may not have happened.' },
          compensations: {
            type: 'array',
            items: { type: 'object', properties: { step: TEXT, state: { enum: ['completed', 'failed', 'withheld'] } } },
          },
        },
      },
    },
  },
};
const SECURITY_SCHEMES = {
  bridgeKey: { type: 'apiKey', in: 'header', name: 'Bridge-Key' },
  bearer: { type: 'http', scheme: 'bearer', description: 'A bridge key, or a JWT where OIDC is configured.' },
};

export function buildOpenApi(endpoints: Endpoint[], version: string): JsonObject {
  // OpenAPI takes `/a/{id}` and `/a/{key}` for one path, so all its methods use the names of the first.
  const paths = new Map<string, { path: string; operations: JsonObject }>();
  const schemas: [string, Json][] = [];
  for (const endpoint of endpoints) {
    const shape = endpoint.path.replace(PLACEHOLDER, '{}');
    const item = paths.get(shape) ?? { path: endpoint.path, operations: {} };
    paths.set(shape, item);
    const { name, plan } = endpoint.workflow;
    const move = (value: Json): Json => withMovedReferences(value, name, plan.inputSchema?.$id);
    item.operations[endpoint.method.toLowerCase()] = operation(endpoint, item.path, move);
    if (plan.inputSchema) schemas.push([name, move(without(plan.inputSchema, ['$schema', '$id']))]);
    // Its references need the whole schema to lead into.
    if (plan.outputSchema && stringifyJson(plan.outputSchema).includes('"$ref"'))
      schemas.push([replyComponent(name), declaredReply(without(plan.outputSchema, ['$schema', '$id']), name, plan)]);
  }
  return {
    openapi: '3.1.0',
    info: { title: 'API Bridge', version, description: 'The workflows that this bridge serves.' },
    servers: [{ url: '/' }],
    security: [{ bridgeKey: [] }, { bearer: [] }],
    paths: Object.fromEntries([...paths.values()].map(({ path, operations }) => [path, operations])),
    components: {
      schemas: Object.fromEntries(schemas),
      responses: { Problem: PROBLEM },
      securitySchemes: SECURITY_SCHEMES,
    },
  };
}

function operation(endpoint: Endpoint, listedPath: string, move: (schemas: Json) => Json): JsonObject {
  const { name, version, plan } = endpoint.workflow;
  const listedNames = Array.from(listedPath.matchAll(PLACEHOLDER), ([, parameter]) => parameter);
  const parameters = endpoint.fields
    .filter(({ place }) => place !== 'body')
    // The path's fields come first, in its order.
    .map((field, index) => parameter(field, listedNames[index] ?? field.name));
  const readsKey = endpoint.fields.some(({ place, name }) => place === 'header' && /^idempotency-key$/i.test(name));
  if (endpoint.takesKey && !readsKey) parameters.push(IDEMPOTENCY_KEY);
  return {
    operationId: name,
    summary: plan.description?.trim().split('\n')[0] || name,
    ...(plan.description && { description: plan.description }),
    'x-workflow-version': version,
    ...(plan.access === 'anonymous' && { security: [] }),
    ...(parameters.length > 0 && { parameters: move(parameters) }),
    ...(endpoint.body !== 'none' && { requestBody: move(requestBody(endpoint)) }),
    responses: responses(endpoint),
  };
}

function parameter({ place, required, schema }: Field, name: string): JsonObject {
  const { description } = schema;
  return {
    name,
    in: place,
    required,
    ...(typeof description === 'string' && { description }),
    schema: Object.keys(schema).length > 0 ? schema : TEXT,
  };
}

function requestBody({ body, fields, workflow }: Endpoint): JsonObject {
  const inBody = fields.filter(({ place }) => place === 'body');
  const required = inBody.filter((field) => field.required).map(({ name }) => name);
  const schema = {
    ...without(workflow.plan.inputSchema ?? {}, [...ROOT_KEYWORDS, 'required']),
    type: 'object',
    properties: Object.fromEntries(inBody.map((field) => [field.name, field.schema])),
    ...(required.length > 0 && { required }),
  };
  const mediaType = fields.some(isUpload) ? 'multipart/form-data' : 'application/json';
  return { required: required.length > 0, content: { [mediaType]: { schema: body === 'any' ? {} : schema } } };
}

function responses({ replies, workflow: { name, plan } }: Endpoint): JsonObject {
  const problem = { $ref: '#/components/responses/Problem' };
  const listed: Record<string, JsonObject> = { '4XX': problem, '5XX': problem };
  for (const { status, mediaType, schema, isDeclared } of replies) {
    const key = status ?? 'default';
    const own = schema && isDeclared ? declaredReply(without(schema, ROOT_KEYWORDS), name, plan) : schema;
    listed[key] = {
      description: (status && STATUS_CODES[status]) || "The workflow's reply.",
      headers: { ...RUN_ID, ...PARTIAL },
      ...listed[key],
      ...(own && { content: { ...objectAt(listed[key], 'content'), [mediaType]: { schema: own } } }),
    };
  }
  return listed;
}

function declaredReply(schema: JsonObject, workflow: string, { outputSchema }: Plan): Json {
  return withMovedReferences(schema, replyComponent(workflow), outputSchema?.$id);
}

/** No workflow's name starts with a dot, so this one is free. */
function replyComponent(workflow: string): string {
  return `.${workflow}.reply`;
}

function without(schema: JsonObject, keywords: string[]): JsonObject {
  return Object.fromEntries(Object.entries(schema).filter(([keyword]) => !keywords.includes(keyword)));
}

/** A schema's references to its own parts must lead to its place among the components. */
function withMovedReferences(value: Json, workflow: string, id: Json | undefined): Json {
  if (Array.isArray(value)) return value.map((item) => withMovedReferences(item, workflow, id));
  if (!isJsonObject(value)) return value;
  const entries = Object.entries(value).map(([key, item]) => {
    if (key !== '$ref' || typeof item !== 'string') return [key, withMovedReferences(item, workflow, id)];
    const [base, pointer = ''] = item.split('#');
    const isOwn = (base === '' || base === id) && (pointer === '' || pointer.startsWith('/'));
    return [key, isOwn ? `#/components/schemas/${workflow}${pointer}` : item];
  });
  return Object.fromEntries(entries);
}
