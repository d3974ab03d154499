import type { JsonObject } from '../../data/json.ts';
import type { Contract } from '../../engine/review/contract.ts';
import type { KnownNames } from '../../engine/step-kind.ts';
import type { UpstreamUse } from '../../engine/step-shapes.ts';
import type { Operation } from '../../openapi/operation.ts';
import { schemaOfShape } from '../../shapes/to-schema.ts';
import type { Tenant } from '../../tenants/tenant.ts';

export interface OperationSummary {
  id: string | undefined;
  method: string;
  path: string;
  summary: string | undefined;
}

interface OperationDetail extends OperationSummary {
  parameters: { name: string; in: string; required: boolean; description: string | undefined; schema: JsonObject }[];
  body: JsonObject | undefined;
}

interface DraftStep {
  /** What its output is read by. */
  name: string;
  output: JsonObject;
  /** The names that it gives its own fields and children, such as `response` and `item`. */
  locals: Record<string, JsonObject>;
  operation: OperationDetail | undefined;
}

/** What an editor completes from. Each shape is a JSON Schema. */
export interface DraftShapes {
  context: JsonObject;
  reply: JsonObject;
  /** By id. */
  steps: Record<string, DraftStep>;
  /** Names alone. Those of tenants are what any tenant has. */
  configured: Record<'connections' | 'secrets' | 'vars' | 'tenantValues' | 'tenantSecrets', readonly string[]>;
  /** By connection, the gRPC methods that a step can call. */
  rpcMethods: Record<string, string[]>;
}

export function describeShapes(
  contract: Contract | undefined,
  known: KnownNames,
  tenants: readonly Tenant[],
): DraftShapes {
  const ofTenants = (part: 'values' | 'secrets'): string[] => [
    ...new Set(tenants.flatMap(({ settings }) => Object.keys(settings[part]))),
  ];
  const { connections, secrets, vars = [] } = known;
  const configured = {
    connections,
    secrets,
    vars,
    tenantValues: ofTenants('values'),
    tenantSecrets: ofTenants('secrets'),
  };
  const rpcMethods = Object.fromEntries(
    [...(known.protos ?? [])].map(([connection, methods]) => [
      connection,
      [...methods.values()].filter(({ streams }) => !streams).map(({ name }) => name),
    ]),
  );
  if (!contract) return { context: {}, reply: {}, steps: {}, configured, rpcMethods };
  const steps = [...contract.steps].map(([id, { name, output, locals, uses }]): [string, DraftStep] => {
    const operation = uses.map((use) => findOperation(use, known)).find(Boolean);
    const schemas = Object.entries(locals).map(([local, shape]) => [local, schemaOfShape(shape)]);
    const described = { name, output: schemaOfShape(output), locals: Object.fromEntries(schemas) };
    return [id, { ...described, operation: operation && detailOf(operation) }];
  });
  const { context, output } = contract;
  return {
    context: schemaOfShape(context),
    reply: schemaOfShape(output),
    steps: Object.fromEntries(steps),
    configured,
    rpcMethods,
  };
}

export function summaryOf({ id, method, path, summary }: Operation): OperationSummary {
  return { id, method, path, summary };
}

function findOperation({ connection, method, path }: UpstreamUse, { apis }: KnownNames): Operation | undefined {
  return apis?.get(connection)?.document.operations.find((one) => one.method === method && one.path === path);
}

function detailOf(operation: Operation): OperationDetail {
  const parameters = operation.parameters.map(({ name, in: place, required, description, shape }) => ({
    name,
    in: place,
    required,
    description,
    schema: schemaOfShape(shape),
  }));
  return { ...summaryOf(operation), parameters, body: operation.body && schemaOfShape(operation.body.shape) };
}
