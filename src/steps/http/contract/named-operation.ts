import type { Mistake } from '../../../document/finding.ts';
import { nearestName } from '../../../document/nearest.ts';
import type { KnownNames, StepAction, StepCompiler } from '../../../engine/step-kind.ts';
import { Failure } from '../../../failure/failure.ts';
import { pathAfter } from '../../../openapi/match-request.ts';
import type { Operation } from '../../../openapi/operation.ts';
import { CompiledValue, constant } from '../../../values/compiled-value.ts';
import { checkConfigured } from '../../field-values.ts';
import type { HttpFields, WrittenHttpFields } from '../fields.ts';

export interface NamedOperation {
  readonly operation: Operation | undefined;
  /** What follows the connection's base URL. */
  readonly path: string;
  /** With any of these, the request cannot be made. */
  readonly mistakes: readonly Mistake[];
}

const AT_OPERATION = ['target', 'operation'];

/** Finds the operation that a step names, and checks that the step fills its path. */
export function findNamed({ target, input }: WrittenHttpFields, known: KnownNames): NamedOperation {
  const { connection = '', operation: id = '' } = target;
  const api = known.apis?.get(connection);
  const operation = api?.document.byId(id);
  if (!api || !operation) {
    const ids = api?.document.operations.flatMap((other) => other.id ?? []) ?? [];
    const message = api
      ? `The OpenAPI document of "${connection}" has no operation "${id}".`
      : `The connection "${connection}" has no "openapi" document to look "${id}" up in.`;
    const suggestion = nearestName(id, ids);
    return { operation, path: '', mistakes: [{ code: 'unknown_operation', path: AT_OPERATION, message, suggestion }] };
  }
  const path = pathAfter(api.baseUrl, operation);
  const wanted = Array.from(path.matchAll(/\{([^{}]+)\}/g), ([, name]) => name as string);
  const given = input?.params ? [...(input.params.fields?.keys() ?? wanted)] : [];
  const missing = [...new Set(wanted)].filter((name) => !given.includes(name));
  const unused = given.filter((name) => !wanted.includes(name));
  const mistakes: Mistake[] = unused.map((name) => {
    const suggestion = nearestName(name, missing);
    const message = `${operation} has no {${name}} to fill.${suggestion ? '' : ' Query parameters go under input.query.'}`;
    return { code: 'unknown_field', path: ['input', 'params', name], atKey: true, message, suggestion };
  });
  for (const name of missing) {
    const message = `${operation} needs "${name}" under input.params.`;
    mistakes.push({ code: 'missing_argument', path: input?.params ? ['input', 'params'] : AT_OPERATION, message });
  }
  if (target.method && target.method !== operation.method) {
    const message = `"${id}" is ${operation}. Leave "method" out.`;
    mistakes.push({ code: 'unknown_operation', path: ['target', 'method'], message });
  }
  return { operation, path, mistakes };
}

/** The step's fields with its method and URL settled. Undefined if the document has no place for its request. */
export function settleTarget(written: WrittenHttpFields, compiler: StepCompiler): HttpFields | undefined {
  const { target } = written;
  if (target.operation === undefined) return { ...written, target: { ...target, method: target.method ?? 'GET' } };
  if (target.url) {
    const message = 'An "operation" has its own path, so it takes no "url".';
    compiler.report({ code: 'invalid_value', path: ['target', 'url'], atKey: true, message });
  }
  if (target.connection === undefined) {
    const message = 'An "operation" needs the "connection" whose OpenAPI document has it.';
    compiler.report({ code: 'missing_key', path: AT_OPERATION, message });
  }
  const { operation, path, mistakes } = findNamed(written, compiler.known);
  if (!operation || mistakes.length > 0) return undefined;
  const url = new CompiledValue(path, AT_OPERATION, { ...constant(path), parts: [path] });
  return { ...written, target: { ...target, url, method: operation.method as HttpFields['target']['method'] } };
}

/** A document can change under a stored workflow, which is still served. Only this step fails, and it sends nothing. */
export function unsendable({ target }: WrittenHttpFields, compiler: StepCompiler): StepAction {
  const { connection, operation } = target;
  if (connection !== undefined) checkConfigured('connection', connection, ['target', 'connection'], compiler);
  return {
    // Its method is not known, and the workflow's callers must not be treated more loosely than before.
    writes: true,
    responds: 'once',
    run() {
      const detail = `The step does not fit the operation "${operation}" in the OpenAPI document of "${connection}".`;
      throw new Failure('unavailable', `${detail} The management API lists its findings.`, { harmless: true });
    },
  };
}
