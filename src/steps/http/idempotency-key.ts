import { createHash, hash } from 'node:crypto';
import { fingerprintOf } from '../../data/files/bytes.ts';
import { scalarText } from '../../data/json.ts';
import type { RequestParts } from '../../engine/journal/recordable.ts';
import { findFault, headerPlace } from '../../engine/message/text-fields.ts';
import type { StepCompiler, StepContext } from '../../engine/step-kind.ts';
import { Failure } from '../../failure/failure.ts';
import type { Value } from '../../values/value.ts';
import { type Expectation, requiredValue } from '../field-values.ts';
import type { HttpFields } from './fields.ts';
import type { HttpRequest } from './request.ts';

const aKey: Expectation<string> = {
  description: 'true, or text that is not empty and fits in a header',
  read: (result) =>
    typeof result === 'boolean' || findFault(result, headerPlace) ? undefined : scalarText(result) || undefined,
};

export type KeyMaker = (step: StepContext, request: () => RequestParts) => string;

/**
 * Whether a step's key is derived by the bridge or written by the author. One among computed headers does not count, as
 * the author may not know whether the upstream honours it.
 */
export function keyKindOf({ idempotencyKey: key, input }: HttpFields): 'none' | 'derived' | 'written' {
  if (key && key.source !== false) return key.source === true ? 'derived' : 'written';
  const names = [...(input?.headers?.fields?.keys() ?? [])];
  return names.some((name) => name.toLowerCase() === 'idempotency-key') ? 'written' : 'none';
}

export function compileKey({ idempotencyKey: key, input }: HttpFields, compiler: StepCompiler): KeyMaker | undefined {
  for (const [name, header] of input?.headers?.fields ?? []) {
    if (name.toLowerCase() === 'idempotency-key') compiler.mustVaryByPass(header, ['input', 'headers', name]);
  }
  if (!key || key.source === false) return undefined;
  if (key.source === true) return (step, request) => hash('sha256', step.occurrenceOf(request)).slice(0, 32);
  if (key.source === 'true' || key.source === 'false') {
    const message = `In quotes, this is the one key of every run, so the upstream would drop their writes. Write ${key.source} without them.`;
    compiler.report({ code: 'invalid_value', path: ['idempotencyKey'], message });
  }
  compiler.mustVaryByPass(key, ['idempotencyKey']);
  return requiredValue(key, aKey, ['idempotencyKey'], compiler);
}

/**
 * Under a key that it has seen, an upstream answers for the first write and drops the second. Registration cannot
 * rule that out where a loop calls another workflow, or where two items share an id. With a key made from data, an
 * equal request is an intended repeat and is let through. With any other key, every reuse fails.
 */
export function checkKeyIsUnused(
  { headers, origin, path, body }: HttpRequest,
  written: Value | undefined,
  step: StepContext,
): void {
  const key = headers['idempotency-key'];
  if (key === undefined || step.trace.index === undefined || written?.source === true) return;
  const isFromData = written?.reads.some(({ root }) => root !== 'run') ?? true;
  const fingerprint = isFromData
    ? createHash('sha256')
        .update(`${origin}${path} `)
        .update(fingerprintOf(body ?? ''))
        .digest('base64')
    : step.occurrence;
  if (step.run.claim(`${step.trace.id} ${key}`, fingerprint)) return;
  throw new Failure(
    'idempotency_key_reused',
    'An earlier pass of the loop sent another write under the same idempotency key.',
  );
}
