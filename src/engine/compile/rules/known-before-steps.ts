import type { JsonObject } from '../../../data/json.ts';
import { isVolatile, type Outline } from '../outline.ts';

const FIELDS = ['tenant', 'allow', 'idempotencyKey', 'oneAtATime'];
const KNOWN = ['context', 'request', 'caller', 'secrets'];

/** A workflow's `allow`, `idempotencyKey` and `oneAtATime` are worked out before there is a run, from the request. */
export function knownBeforeSteps(
  { responseUses, compiled, byOutputName, report }: Outline,
  definition: JsonObject,
): void {
  for (const { read, field } of responseUses) {
    if (!FIELDS.includes(field) || KNOWN.includes(read.root)) continue;
    if (read.root === 'vars' && !byOutputName.has('vars')) continue;
    // The tenant is worked out first, so the others can read it.
    if (read.root === 'tenant' && field !== 'tenant' && !byOutputName.has('tenant')) continue;
    const message = `"${field}" is worked out before the run starts, so it can read only ${KNOWN.join(', ')} and the configuration's vars.`;
    report({ code: 'not_available', path: read.at, message });
  }
  const comesFromRequest = (name: string): boolean => {
    const value = compiled.find(({ node, field }) => !node && field === name)?.compiled;
    const readsRequest = value?.reads.some(({ root }) => !['secrets', 'vars', 'tenant'].includes(root)) ?? false;
    return readsRequest && !(value && isVolatile(value));
  };
  const { idempotencyKey, oneAtATime = false } = definition;
  if (idempotencyKey !== undefined && !comesFromRequest('idempotencyKey')) {
    const message =
      'A workflow\'s "idempotencyKey" must come from its request, such as ${context.orderId}, and from nothing that changes.';
    report({ code: 'invalid_value', path: ['idempotencyKey'], message });
  }
  if (typeof oneAtATime !== 'boolean' && !(typeof oneAtATime === 'string' && comesFromRequest('oneAtATime'))) {
    const message =
      '"oneAtATime" must be true, or come from the request, such as ${context.accountId}, and from nothing that changes.';
    report({ code: 'invalid_value', path: ['oneAtATime'], message });
  }
}
