import type { JsonObject } from '../../../data/json.ts';
import type { Outline } from '../outline.ts';

const FIELDS = ['tenant', 'allow', 'idempotencyKey'];
const KNOWN = ['context', 'request', 'caller', 'secrets'];

/** A workflow's `allow` and `idempotencyKey` are worked out before there is a run, so they see only the request. */
export function knownBeforeSteps(
  { responseUses, compiled, byOutputName, report }: Outline,
  definition: JsonObject,
): void {
  for (const { read, field } of responseUses) {
    if (!FIELDS.includes(field) || KNOWN.includes(read.root)) continue;
    // The tenant is worked out first, so the others can read it.
    if (read.root === 'tenant' && field !== 'tenant' && !byOutputName.has('tenant')) continue;
    const message = `"${field}" is worked out before the run starts, so it can read only ${KNOWN.join(', ')}.`;
    report({ code: 'not_available', path: read.at, message });
  }
  if (definition.idempotencyKey === undefined) return;
  const key = compiled.find(({ node, field }) => !node && field === 'idempotencyKey')?.compiled;
  const readsRequest = key?.reads.some(({ root }) => root !== 'secrets' && root !== 'tenant');
  if (readsRequest && !(key && 'isVolatile' in key && key.isVolatile)) return;
  const message =
    'A workflow\'s "idempotencyKey" must come from its request, such as ${context.orderId}, and from nothing that changes.';
  report({ code: 'invalid_value', path: ['idempotencyKey'], message });
}
