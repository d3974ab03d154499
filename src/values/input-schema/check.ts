import type { Ajv, AnySchemaObject } from 'ajv';
import { isJsonObject, type JsonObject } from '../../data/json.ts';
import { formatPath, type Mistake, type Path } from '../../document/finding.ts';
import { nearestName } from '../../document/nearest.ts';
import type { ExpressionError } from '../errors.ts';
import { compilePattern } from '../functions/text.ts';
import { withStandIns } from './stand-ins.ts';
import { expand, pathOfPointer, resolveRef, type Subschema, subschemasOf } from './subschemas.ts';
import { createAjv, DIALECTS, dialectOf } from './validator.ts';

/** Keywords whose schemas judge the same value, so that a circle through them never ends. */
const IN_PLACE = ['allOf', 'anyOf', 'oneOf', 'not', 'if', 'then', 'else'];
/** The library's own extensions, which would make validation asynchronous or are not JSON Schema. */
const UNSUPPORTED = /^(?:\$async|id|format(?:Exclusive)?M(?:in|ax)imum)$/;
const ANNOTATION = /^(?:x-|example$)/;

const checkers = new Map<string, Ajv>();

/** Every mistake in a schema, with paths from its root. Unlike JSON Schema itself, this refuses unknown keywords. */
export function checkSchema(root: JsonObject): Mistake[] {
  const mistakes = checkAnySchema(root);
  if (mistakes.length > 0 || [root.type ?? 'object'].flat().includes('object')) return mistakes;
  return [invalid(['type'], '"type" must be object: the schema describes the request\'s values by key.')];
}

/** As `checkSchema`, for a value of any type. */
export function checkAnySchema(root: JsonObject): Mistake[] {
  const dialect = dialectOf(root);
  if (dialect === undefined)
    return [invalid(['$schema'], `"$schema" must be one of: ${[...DIALECTS.keys()].join(', ')}.`)];
  const checker = checkers.get(dialect) ?? createAjv(dialect, { allErrors: true, verbose: true });
  checkers.set(dialect, checker);
  const keywords = Object.keys(checker.RULES.keywords).filter((keyword) => !UNSUPPORTED.test(keyword));
  return [
    ...checkAgainstDialect(root, checker),
    ...subschemasOf(root).flatMap((part) => [
      ...checkKeywords(part, keywords),
      ...checkFormat(part, Object.keys(checker.formats)),
      ...checkPatterns(part),
      ...checkRef(part, root),
    ]),
  ];
}

function checkAgainstDialect(root: JsonObject, checker: Ajv): Mistake[] {
  if (checker.validateSchema(withStandIns(root) as AnySchemaObject)) return [];
  const byPlace = new Map<string, Mistake>();
  for (const { instancePath, message, params, data } of checker.errors ?? []) {
    if (byPlace.has(instancePath)) continue;
    const path = pathOfPointer(instancePath, root);
    const allowed: string[] | undefined = params.allowedValues;
    const demand = allowed ? `must be one of: ${allowed.join(', ')}` : message;
    const suggestion = allowed && typeof data === 'string' ? nearestName(data, allowed) : undefined;
    byPlace.set(instancePath, invalid(path, `"${formatPath(path.slice(-2))}" ${demand}.`, suggestion));
  }
  return [...byPlace.values()];
}

function checkKeywords({ schema, path }: Subschema, keywords: readonly string[]): Mistake[] {
  return Object.keys(schema)
    .filter((key) => !keywords.includes(key) && !ANNOTATION.test(key))
    .map((key) => ({
      code: 'unknown_key',
      path: [...path, key],
      atKey: true,
      message: `"${key}" is not a JSON Schema keyword.`,
      suggestion: nearestName(key, keywords),
    }));
}

function checkFormat({ schema: { format }, path }: Subschema, formats: readonly string[]): Mistake[] {
  if (typeof format !== 'string' || formats.includes(format)) return [];
  return [invalid([...path, 'format'], `The format "${format}" cannot be checked.`, nearestName(format, formats))];
}

function checkPatterns({ schema: { pattern, patternProperties }, path }: Subschema): Mistake[] {
  const patterns = Object.keys(isJsonObject(patternProperties) ? patternProperties : {}).map((key): [string, Path] => [
    key,
    ['patternProperties', key],
  ]);
  if (typeof pattern === 'string') patterns.push([pattern, ['pattern']]);
  return patterns.flatMap(([source, at]) => {
    try {
      compilePattern(source);
      return [];
    } catch (error) {
      return invalid([...path, ...at], `${(error as ExpressionError).privateDetail}.`);
    }
  });
}

function checkRef({ schema, path }: Subschema, root: JsonObject): Mistake[] {
  if (typeof schema.$ref !== 'string') return [];
  const target = resolveRef(schema.$ref, root);
  const at = [...path, '$ref'];
  if (target === undefined)
    return [invalid(at, '"$ref" must point at a part of this schema, as in "#/$defs/address".')];
  return expand([target], root, IN_PLACE).includes(schema) ? [invalid(at, '"$ref" leads back to itself.')] : [];
}

function invalid(path: Path, message: string, suggestion?: string): Mistake {
  return { code: 'invalid_value', path, message, suggestion };
}
