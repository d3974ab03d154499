import { getOwn, isJsonObject, type JsonObject } from '../../data/json.ts';
import { shapeOfSchema } from '../../shapes/from-schema.ts';
import { ANYTHING, intersect, looseObject } from '../../shapes/intersect.ts';
import { BOOLEAN, INTEGER, mapOf, NULL, objectOf, type Shape, TEXT, UNKNOWN, union } from '../../shapes/shape.ts';
import { subschemasOf } from '../../values/input-schema/subschemas.ts';
import type { PlanInput } from '../plan.ts';
import type { StepNode } from '../program.ts';

const ANY_OBJECT = mapOf(UNKNOWN);

/** Which fields these have is for the rule on references to say, so they are left open here. */
export const ERROR_SHAPE = objectOf({ code: TEXT, status: INTEGER, body: UNKNOWN, uncertain: BOOLEAN }, UNKNOWN);

export const ROOT_SHAPES: Readonly<Record<string, Shape>> = {
  request: objectOf({ method: TEXT, path: TEXT, params: mapOf(TEXT), query: ANY_OBJECT, headers: ANY_OBJECT }, UNKNOWN),
  run: objectOf({ id: TEXT, workflow: TEXT, version: INTEGER, scheduledAt: TEXT }, UNKNOWN),
  tenant: objectOf({ id: TEXT }, UNKNOWN),
};

const STATE = { state: TEXT, error: union([ERROR_SHAPE, NULL]) };
const PLAIN_STATE = objectOf(STATE, UNKNOWN);
const RESPONDING_STATE = objectOf({ ...STATE, status: union([INTEGER, NULL]), headers: ANY_OBJECT }, UNKNOWN);

export function stepsShape(byId: ReadonlyMap<string, StepNode>): Shape {
  return objectOf(
    [...byId].map(([id, { action }]) => [id, action?.responds ? RESPONDING_STATE : PLAIN_STATE]),
    UNKNOWN,
  );
}

export function contextShape({ inputSchema }: JsonObject): Shape {
  return isJsonObject(inputSchema) ? shapeOfSchema(inputSchema, { listsAllFields: false }) : ANY_OBJECT;
}

/** What a calling workflow must give: what the schema asks for, and what no run can do without. */
export function inputShape({ inputSchema }: JsonObject, inputs: readonly PlanInput[]): Shape {
  const schema = isJsonObject(inputSchema) ? inputSchema : {};
  const declared = shapeOfSchema({ type: 'object', ...schema }, { listsAllFields: false, isSent: true });
  const parts = subschemasOf(schema);
  const hasDefault = (name: string): boolean =>
    parts.some(({ schema: { properties } }) => {
      const property = isJsonObject(properties) ? getOwn(properties, name) : undefined;
      return isJsonObject(property) && ['default', '$ref', 'allOf'].some((keyword) => keyword in property);
    });
  const needed = inputs.filter(
    ({ source, name, required }) =>
      required && name && (source === 'context' || source === 'body') && !hasDefault(name),
  );
  return intersect(declared, looseObject(new Map(needed.map(({ name }) => [name, ANYTHING]))));
}
