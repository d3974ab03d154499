import { createRequire } from 'node:module';
import type { Ajv, AnySchemaObject, FuncKeywordDefinition, Options, ValidateFunction } from 'ajv';
import { type Json, type JsonObject, scalarText } from '../../data/json.ts';
import { stringifyJson } from '../../data/json-text.ts';
import { equalityKey, jsonEquals } from '../equality.ts';
import { compilePattern } from '../functions/text.ts';
import { Fraction } from '../numbers/fraction.ts';
import { compareNumbers, type Numeric } from '../numbers/numeric.ts';
import { FILE_RULE } from './files.ts';
import { timedTest } from './pattern-time.ts';
import { originalOf, withStandIns } from './stand-ins.ts';

const load = createRequire(import.meta.url);

/** The module for each dialect, by its `$schema`. The first is the default, as in OpenAPI 3.1. */
export const DIALECTS = new Map([
  ['https://json-schema.org/draft/2020-12/schema', 'ajv/dist/2020.js'],
  ['https://json-schema.org/draft/2019-09/schema', 'ajv/dist/2019.js'],
  ['http://json-schema.org/draft-07/schema', 'ajv'],
]);

/** Undefined for a dialect that is not supported. */
export function dialectOf({ $schema }: JsonObject): string | undefined {
  return $schema === undefined
    ? DIALECTS.values().next().value
    : DIALECTS.get((scalarText($schema) ?? '').replace(/#$/, ''));
}

export function createAjv(dialect: string, options: Options): Ajv {
  const { default: Validator } = load(dialect) as { default: typeof Ajv };
  const { default: addFormats } = load('ajv-formats') as { default: (ajv: Ajv) => Ajv };
  return addFormats(new Validator({ strict: false, logger: false, ownProperties: true, ...options }));
}

/** Each schema gets a validator of its own: a shared one would keep every schema that it ever compiled. */
export function compileValidator(schema: JsonObject): ValidateFunction {
  const regExp = Object.assign((source: string) => timed(compilePattern(source)), { code: 'compilePattern' });
  const ajv = createAjv(dialectOf(schema) as string, {
    meta: false,
    validateSchema: false,
    verbose: true,
    code: { regExp },
  });
  ajv.addFormat('url', timed(ajv.formats.url as RegExp).test);
  for (const rule of EXACT_RULES) ajv.removeKeyword(rule.keyword as string).addKeyword(rule);
  ajv.addKeyword(FILE_RULE);
  return ajv.compile(withStandIns(schema) as AnySchemaObject);
}

/** The library tells patterns apart by their text. */
function timed(pattern: RegExp): { test(text: string): boolean; toString(): string } {
  return { test: (text) => timedTest(pattern, text), toString: () => String(pattern) };
}

/** A keyword that is checked on the original value, against the original schema. */
function exactRule<Value extends Json, Setting extends Json>(
  keyword: string,
  type: 'number' | 'array' | undefined,
  demand: string,
  holds: (value: Value, setting: Setting) => boolean,
): FuncKeywordDefinition {
  const settingIn = (schema: AnySchemaObject): Setting => originalOf(schema)[keyword];
  return {
    keyword,
    type,
    errors: false,
    error: {
      message: ({ parentSchema = {} }) =>
        demand.replace('…', () => stringifyJson(settingIn(parentSchema)).slice(0, 200)),
    },
    compile(_, parentSchema) {
      const setting = settingIn(parentSchema);
      return (data, place) => {
        if (typeof data === 'number' && place)
          return holds(originalOf(place.parentData as JsonObject)[place.parentDataProperty] as Value, setting);
        return holds(typeof data === 'object' && data !== null ? originalOf(data) : data, setting);
      };
    },
  };
}

function bound(keyword: string, demand: string, allows: (order: number) => boolean): FuncKeywordDefinition {
  return exactRule(keyword, 'number', demand, (value: Numeric, limit: Numeric) => allows(compareNumbers(value, limit)));
}

/** The library's own would round long numbers, refuse 19.99 as a multiple of 0.01, and find repeats in quadratic time. */
const EXACT_RULES = [
  bound('minimum', 'must be at least …', (order) => order >= 0),
  bound('maximum', 'must be at most …', (order) => order <= 0),
  bound('exclusiveMinimum', 'must be above …', (order) => order > 0),
  bound('exclusiveMaximum', 'must be below …', (order) => order < 0),
  exactRule(
    'multipleOf',
    'number',
    'must be a multiple of …',
    (value: Numeric, unit: Numeric) => Fraction.of(value).remainder(Fraction.of(unit)).sign === 0,
  ),
  exactRule('const', undefined, 'must be …', jsonEquals),
  exactRule('enum', undefined, 'must be one of …', (value, allowed: Json[]) =>
    typeof value === 'string' ? allowed.includes(value) : allowed.some((one) => jsonEquals(one, value)),
  ),
  exactRule(
    'uniqueItems',
    'array',
    'must not repeat an item',
    (items: Json[], isOn: boolean) => !isOn || new Set(items.map(equalityKey)).size === items.length,
  ),
];
