import type { ErrorObject, ValidateFunction } from 'ajv';
import { isJsonObject, type Json, type JsonObject } from '../data/json.ts';
import { stringifyJson } from '../data/json-text.ts';
import { pathText } from '../data/path-text.ts';
import { formatPath, type Path, type Report } from '../document/finding.ts';
import { Failure } from '../failure/failure.ts';
import { messageOf } from '../failure/message-of.ts';
import { closeBudget, openBudget } from './budget.ts';
import { ExpressionError } from './errors.ts';
import { checkSchema } from './input-schema/check.ts';
import { withFileRules } from './input-schema/files.ts';
import { withPatternLimit } from './input-schema/pattern-time.ts';
import { inputPreparer } from './input-schema/prepare.ts';
import { withStandIns } from './input-schema/stand-ins.ts';
import { pathOfPointer, subschemasOf } from './input-schema/subschemas.ts';
import { compileValidator } from './input-schema/validator.ts';

/** Many times what checking a value takes. Only a schema whose alternatives multiply at each level comes near it. */
const MS_PER_VALUE = 0.02;

export interface InputSchema {
  /**
   * The values with defaults added, and with those under `textKeys` converted to their declared types.
   * `values` is not changed. Throws a Failure if the result breaks the schema.
   */
  apply(values: JsonObject, textKeys: ReadonlySet<string>): JsonObject;
}

/** Mistakes go to `report`; the result then must not be applied. */
export function compileInputSchema(schema: JsonObject, at: Path, report: Report): InputSchema {
  const validate = compileChecked(schema, at, report);
  const parts = subschemasOf(schema).map((part) => part.schema);
  const prepare = inputPreparer(
    schema,
    parts.some((part) => 'default' in part),
  );
  // The whole text is searched, because a `$ref` can lead to a pattern outside `parts`, as under an `x-` keyword.
  const text = stringifyJson(schema);
  const matchesKeys = text.includes('"patternProperties":');
  const matchesText = matchesKeys || /"pattern":"|"format":"url"/.test(text);
  const run = <T>(usesPatterns: boolean, work: () => T): T => (usesPatterns ? withPatternLimit(work) : work());
  return {
    apply(values, textKeys): JsonObject {
      try {
        openBudget(() => countValues(values) * MS_PER_VALUE);
        const prepared = run(matchesKeys, () => prepare(values, textKeys));
        const standIns = withStandIns(prepared);
        if (run(matchesText, () => validate?.(standIns))) return prepared;
        throw violation(validate?.errors ?? [], prepared);
      } catch (error) {
        if (!(error instanceof ExpressionError)) throw error;
        throw new Failure('invalid_input', `The input cannot be checked against inputSchema: ${error.message}.`);
      } finally {
        closeBudget();
      }
    },
  };
}

function countValues(value: Json): number {
  const members = Array.isArray(value) ? value : isJsonObject(value) ? Object.values(value) : [];
  return members.reduce<number>((count, member) => count + countValues(member), 1);
}

function compileChecked(schema: JsonObject, at: Path, report: Report): ValidateFunction | undefined {
  const mistakes = checkSchema(schema);
  for (const mistake of mistakes) report({ ...mistake, path: [...at, ...mistake.path] });
  try {
    return mistakes.length === 0 ? compileValidator(withFileRules(schema) as JsonObject) : undefined;
  } catch (error) {
    report({ code: 'invalid_value', path: at, message: `The schema cannot be used: ${messageOf(error)}.` });
    return undefined;
  }
}

/** Validation stops at the first broken rule; there are several errors only where a schema has alternatives. */
function violation(errors: readonly ErrorObject[], values: JsonObject): Failure {
  const sentences = new Set(errors.slice(0, 10).map((error) => describe(error, values)));
  const code = errors.some(({ keyword }) => keyword !== 'required' && keyword !== 'anyOf' && keyword !== 'oneOf')
    ? 'invalid_input'
    : 'missing_input';
  // The last error is the outermost: where there are alternatives, it stands for all of them.
  const inputs = errors.slice(-1).flatMap((error) => {
    const path = ['context', ...pathOfPointer(error.instancePath, values)];
    const keys = keysAtFault(error);
    return keys.length > 0 ? keys.map((key) => formatPath([...path, key])) : formatPath(path);
  });
  return new Failure(code, `The input breaks inputSchema: ${[...sentences].join('; ')}.`, { inputs });
}

/** The keys that an object lacks, or must not have. */
function keysAtFault({ keyword, params, schema, data }: ErrorObject): string[] {
  if (keyword === 'required') return (schema as string[]).filter((key) => !Object.hasOwn(data as JsonObject, key));
  return [params.additionalProperty ?? params.unevaluatedProperty ?? []].flat();
}

function describe(error: ErrorObject, values: JsonObject): string {
  const { keyword, instancePath, message } = error;
  const path = pathOfPointer(instancePath, values);
  const name = (...keys: string[]): string => `\`${pathText(['context', ...path, ...keys])}\``;
  if (keyword === 'required') {
    const missing = keysAtFault(error);
    return `${missing.map((key) => name(key)).join(', ')} ${missing.length === 1 ? 'is' : 'are'} missing (required)`;
  }
  const [extra] = keysAtFault(error);
  return extra === undefined ? `${name()} ${message} (${keyword})` : `${name(extra)} is not allowed (${keyword})`;
}
