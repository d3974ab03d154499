import { isJsonObject, type JsonObject } from '../../../src/data/json.ts';
import { parseJson } from '../../../src/data/json-text.ts';
import { isJsonText } from '../definition/indent-json.ts';
import { namesRead } from '../definition/outline.ts';
import { valueAt } from '../definition/paths.ts';
import type { RequestForm } from './request.ts';

// For whom a test runs, where its request does not tell.

/** A real run of such a workflow gets its tenant from the schedule, or from the run that calls it. */
export function tenantNeed(definition: JsonObject): 'required' | 'optional' | undefined {
  if (definition.tenant !== undefined) return undefined;
  if (valueAt(definition, ['schedule', 'tenants']) !== undefined) return 'required';
  return definition.access === 'internal' ? 'optional' : undefined;
}

export function readsCaller(definition: JsonObject): boolean {
  return namesRead(definition).has('caller');
}

/** The `tenant` and `claims` of a test run. What was typed into a field that is no longer shown is left out. */
export function runAs(definition: JsonObject, form: RequestForm): JsonObject {
  const need = tenantNeed(definition);
  const tenant = need && form.tenant?.trim();
  if (need === 'required' && !tenant) throw new Error('It runs for one tenant at a time. Give the id of one.');
  const typed = readsCaller(definition) && form.claims?.trim();
  const claims = typed && isJsonText(typed) ? parseJson(typed, { keepSpelling: true }) : undefined;
  if (typed && !isJsonObject(claims)) throw new Error('The claims must be a JSON object, such as {"sub": "ada"}.');
  return { ...(tenant && { tenant }), ...(isJsonObject(claims) && { claims }) };
}
