import { z } from 'zod';
import { withHttpScheme } from '../config/sections/grpc-connections.ts';
import { isJsonObject, type Json, type JsonObject, objectAt } from '../data/json.ts';
import { Failure } from '../failure/failure.ts';

const object = z.custom<JsonObject>((value) => isJsonObject(value as Json), 'must be an object');

/** Null removes a connection, one of its settings or a secret. `values` replaces them all. */
export const tenantPatch = z.strictObject({
  connections: z.record(z.string(), object.nullable()).optional(),
  values: object.optional(),
  secrets: z.record(z.string(), z.string().nullable()).optional(),
});

export type TenantPatch = z.output<typeof tenantPatch>;

const CREDENTIALS = ['auth', 'headers', 'tls'];

/** A tenant's settings as written, with a patch applied. The result still has to be checked. */
export function patchSettings(
  written: JsonObject,
  { connections = {}, values, secrets = {} }: TenantPatch,
): JsonObject {
  const before = objectAt(written, 'connections');
  const changed = Object.entries(connections).map(([name, change]) => [
    name,
    change && patchConnection(name, objectAt(before, name), change),
  ]);
  return {
    connections: merged(before, Object.fromEntries(changed)),
    values: values ?? objectAt(written, 'values'),
    secrets: merged(objectAt(written, 'secrets'), secrets),
  };
}

/** Whoever could point stored credentials at another host could read them there. */
function patchConnection(name: string, before: JsonObject, change: JsonObject): JsonObject {
  const after = merged(before, change);
  const isKept = (field: string): boolean =>
    change[field] === undefined && Object.keys(objectAt(before, field)).length > 0;
  const kept = originOf(before.baseUrl) === originOf(after.baseUrl) ? [] : CREDENTIALS.filter(isKept);
  if (kept.length === 0) return after;
  throw new Failure(
    'bad_request',
    `The connection "${name}" moves to another origin, so give its ${kept.join(' and ')} again, or null to remove that.`,
  );
}

function originOf(url: Json | undefined): Json | undefined {
  return URL.parse(withHttpScheme(String(url)))?.origin ?? url;
}

function merged(before: JsonObject, change: JsonObject): JsonObject {
  return Object.fromEntries(Object.entries({ ...before, ...change }).filter(([, value]) => value !== null));
}
