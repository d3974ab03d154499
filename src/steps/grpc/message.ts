import type { Json } from '../../data/json.ts';
import { formatPath, type Path } from '../../document/finding.ts';
import type { StepCompiler } from '../../engine/step-kind.ts';
import { encodeMessage } from '../../protobuf/encode.ts';
import { Misfit } from '../../protobuf/misfit.ts';
import type { RpcMethod } from '../../protobuf/rpc-method.ts';
import type { Value } from '../../values/value.ts';

const LONGEST_PLACE = 200;

/** The bytes of a request. A misfit is blamed on the part of `written` that it came from, so a caller's is a 400. */
export function encodeOrRefuse(method: RpcMethod, content: Json, written: Value): Uint8Array {
  try {
    return encodeMessage(method.request, content);
  } catch (error) {
    throw error instanceof Misfit ? refusal(error, partAt(written, error.path)) : error;
  }
}

/** Has whatever comes from the request alone tried before the first step, so that bad input has no side effects. */
export function checkMessageEarly(method: RpcMethod, message: Value, compiler: StepCompiler): void {
  for (const { path, value } of leavesOf(message)) {
    compiler.checkEarly(value, (scope) => {
      const given = value.evaluate(scope);
      const misfit = given === undefined ? undefined : misfitAt(method, path, given);
      if (misfit) throw refusal(misfit, value);
    });
  }
}

/** The parts of a value that are not written out as an object or a list with something in it. */
export function* leavesOf(value: Value, path: Path = []): Generator<{ path: Path; value: Value }> {
  const members = [...(value.fields ?? value.items?.entries() ?? [])];
  if (members.length === 0) yield { path, value };
  for (const [key, member] of members) yield* leavesOf(member, [...path, key]);
}

/** What would be wrong with a request that held nothing but `given`, at `path`. */
export function misfitAt(method: RpcMethod, path: Path, given: Json): Misfit | undefined {
  const content = path.reduceRight<Json>((inner, key) => (typeof key === 'number' ? [inner] : { [key]: inner }), given);
  try {
    encodeMessage(method.request, content, true);
    return undefined;
  } catch (error) {
    if (!(error instanceof Misfit)) throw error;
    error.path = error.path.map((key, depth) => path[depth] ?? key);
    return error;
  }
}

/** Such as "message.lines[0].sku must be text, not a number." */
export function describeMisfit({ path, message }: Misfit): string {
  return `${formatPath(['message', ...path]).slice(0, LONGEST_PLACE)} ${message}.`;
}

function refusal(misfit: Misfit, source: Value): Error {
  const hint = misfit.suggestion ? ` The nearest is "${misfit.suggestion}".` : '';
  return source.refuse(`cannot be sent: ${describeMisfit(misfit)}${hint}`);
}

function partAt(value: Value, [key, ...rest]: Path): Value {
  const member = typeof key === 'number' ? value.items?.[key] : key === undefined ? undefined : value.fields?.get(key);
  return member ? partAt(member, rest) : value;
}
