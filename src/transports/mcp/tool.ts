import { endpointOf } from '../../api-docs/endpoint.ts';
import { isJsonObject, type Json, type JsonObject, objectAt } from '../../data/json.ts';
import { parseJson, stringifyJson } from '../../data/json-text.ts';
import { LONGEST_KEY } from '../../engine/scope/admission.ts';
import type { Runnable } from '../../service/service.ts';

/** A workflow as an agent sees it. */
export interface Tool extends Runnable {
  readonly inputSchema: JsonObject;
  /** Always that of an object. */
  readonly outputSchema: JsonObject | undefined;
  readonly isReadOnly: boolean;
  /** It has the argument `KEY_ARGUMENT`, which is the bridge's and not the workflow's. */
  readonly takesKey: boolean;
}

/** Stands for the Idempotency-Key header, since an agent can set no header. */
export const KEY_ARGUMENT = 'idempotencyKey';

const KEY_SCHEMA = {
  type: 'string',
  minLength: 1,
  maxLength: LONGEST_KEY,
  description:
    'A new random UUID for each action. To try again after a timeout or a lost connection, send the same key and arguments: the action is then carried out only once.',
};

export function toolOf({ workflow, footprint }: Runnable): Tool {
  const { plan } = workflow;
  // Headers are left to whoever sets the client up. They often carry a token or a tenant, which an agent must not pick.
  const fields = endpointOf(workflow).fields.filter(({ place }) => place !== 'header');
  const properties: JsonObject = {
    ...Object.fromEntries(fields.map(({ name, schema }) => [name, schema])),
    // Clients refuse a whole list in which one property's schema is `true`.
    ...asObjects(objectAt(plan.inputSchema, 'properties')),
  };
  const required = [...new Set(fields.filter((field) => field.required).map(({ name }) => name))];
  const isReadOnly = footprint.writes === 0;
  const takesKey = (!isReadOnly || footprint.awaits) && !plan.program.idempotencyKey && !(KEY_ARGUMENT in properties);
  if (takesKey) properties[KEY_ARGUMENT] = KEY_SCHEMA;
  return {
    workflow,
    footprint,
    isReadOnly,
    takesKey,
    inputSchema: { ...plan.inputSchema, type: 'object', properties, ...(required.length > 0 && { required }) },
    // A run that waits answers with its id, which the schema does not describe.
    outputSchema: footprint.awaits ? undefined : resultSchema(plan.definition.outputSchema),
  };
}

/** Undefined where the reply may or may not be an object, and so may or may not come as `{result}`. */
function resultSchema(declared: Json | undefined): JsonObject | undefined {
  if (!isJsonObject(declared)) return undefined;
  const types = [declared.type ?? (declared.properties ? 'object' : [])].flat();
  if (types.length === 0 || (types.length > 1 && types.includes('object'))) return undefined;
  // Clients keep compiled schemas by their `$id`, and would judge a new version by the old one.
  const { $id: _id, $schema, ...schema } = declared;
  const dialect: JsonObject = $schema === undefined ? {} : { $schema };
  if (types[0] === 'object')
    return { ...dialect, ...schema, type: 'object', properties: asObjects(objectAt(schema, 'properties')) };
  const moved = stringifyJson(schema).replaceAll(/"\$ref":"#(?=["/])/g, '$&/properties/result');
  return { ...dialect, type: 'object', properties: { result: parseJson(moved) }, required: ['result'] };
}

function asObjects(schemas: JsonObject): JsonObject {
  const asObject = (schema: Json): Json => (schema === true ? {} : schema === false ? { not: {} } : schema);
  return Object.fromEntries(Object.entries(schemas).map(([name, schema]) => [name, asObject(schema)]));
}
