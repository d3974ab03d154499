import { describeType, isJsonObject, type Json, scalarText, setOwn } from '../../data/json.ts';
import type { Path } from '../../document/finding.ts';
import type { Scope, Value } from '../../values/value.ts';
import type { StepCompiler } from '../step-kind.ts';
import { compileDisposition } from './written/disposition.ts';

export type TextFields = Record<string, string | string[]>;
export type FieldChecks = Pick<StepCompiler, 'report' | 'checkEarly'>;

/** Where named text lands, and what may stand there. */
export interface TextPlace {
  /** As in "cannot stand in a header". */
  readonly name: string;
  /** A list repeats its key. */
  readonly takesLists: boolean;
  /** Each says what is wrong, if anything. */
  keyFault?(key: string): string | undefined;
  textFault(text: string): string | undefined;
}

/** Set from the body and the connection; a workflow's own would break the message's framing. */
const FRAMING_HEADERS = new Set([
  'content-length',
  'transfer-encoding',
  'connection',
  'keep-alive',
  'upgrade',
  'expect',
]);

export const headerPlace: TextPlace = {
  name: 'a header',
  takesLists: false,
  keyFault(key) {
    if (!/^[\w!#$%&'*+.^`|~-]+$/.test(key)) return 'is not a valid header name';
    return FRAMING_HEADERS.has(key.toLowerCase()) ? 'is a header that the bridge sets by itself' : undefined;
  },
  textFault(text) {
    if (!/[^\t\x20-\x7e\xa0-\xff\x80-\x9f]/.test(text)) return undefined;
    return /[\r\n]/.test(text) ? 'holds a line break' : 'holds a control character or one beyond Latin-1';
  },
};

/** Reports a field that can never give an object. */
export function expectObject(value: Value, path: Path, checks: Pick<StepCompiler, 'report'>): void {
  const isLoneValue = value.parts?.length === 1 && typeof value.parts[0] !== 'string';
  if (isJsonObject(value.source) || isLoneValue) return;
  checks.report({
    code: 'invalid_value',
    path,
    message: `"${path.at(-1)}" must be an object, or one reference to an object.`,
  });
}

/** Evaluates a field that must give an object. Left out, it is an empty one. */
export function evaluateObject(value: Value | undefined, scope: Scope): Record<string, Json> {
  const result = value?.evaluate(scope);
  if (value === undefined || result === undefined) return {};
  if (isJsonObject(result)) return result;
  throw value.refuse(`is ${describeType(result)}, where an object is needed`);
}

/** Compiles an object of values, or one value that gives an object, into text by key: a query, or headers. */
export function compileTextFields(
  value: Value,
  place: TextPlace,
  path: Path,
  checks: FieldChecks,
): (scope: Scope) => TextFields {
  expectObject(value, path, checks);
  if (!value.fields) {
    const evaluate = (scope: Scope): TextFields => fromWholeObject(value, place, scope);
    checks.checkEarly(value, evaluate);
    return evaluate;
  }
  const fields = [...value.fields].map(([key, field]) => {
    const compute = compileDisposition(key, field) ?? field.evaluate.bind(field);
    const evaluate = (scope: Scope): string | string[] | undefined => toText(compute(scope), field, place);
    const fault = place.keyFault?.(key) ?? (field.isConstant ? findFault(field.source, place) : undefined);
    if (fault) checks.report({ code: 'invalid_value', path: [...path, key], message: `"${key}" ${fault}.` });
    checks.checkEarly(field, evaluate);
    return { key, evaluate };
  });
  return (scope) => {
    const result: TextFields = {};
    for (const { key, evaluate } of fields) {
      const text = evaluate(scope);
      if (text !== undefined) setOwn(result, key, text);
    }
    return result;
  };
}

function fromWholeObject(value: Value, place: TextPlace, scope: Scope): TextFields {
  const result: TextFields = {};
  for (const [key, item] of Object.entries(evaluateObject(value, scope))) {
    const fault = place.keyFault?.(key) ?? findFault(item, place);
    if (fault) throw value.refuse(`has a field that ${fault}`);
    setOwn(result, key, Array.isArray(item) ? item.map(String) : String(item));
  }
  return result;
}

function toText(given: Json | undefined, value: Value, place: TextPlace): string | string[] | undefined {
  // An empty list counts as missing, for which `${x?}` and `${x ?? …}` have an answer.
  const result = value.whenMissing && Array.isArray(given) && given.length === 0 ? value.whenMissing.value : given;
  if (result === undefined) return undefined;
  const fault = findFault(result, place);
  if (fault) throw value.refuse(fault);
  return Array.isArray(result) ? result.map(String) : String(result);
}

/** Why a value cannot stand in a place as text, if it cannot. */
export function findFault(result: Json, place: TextPlace, inList = false): string | undefined {
  if (Array.isArray(result) && place.takesLists && !inList) {
    if (result.length === 0) return `is an empty list, which would leave nothing in ${place.name}`;
    return result.map((item) => findFault(item, place, true)).find(Boolean);
  }
  const text = scalarText(result);
  const fault = text === undefined ? `${inList ? 'holds' : 'is'} ${describeType(result)}` : place.textFault(text);
  return fault && `${fault}, which cannot stand in ${place.name}`;
}

export function lowerCaseKeys(fields: TextFields): TextFields {
  const lowered: TextFields = {};
  for (const key in fields) setOwn(lowered, key.toLowerCase(), fields[key] as string | string[]);
  return lowered;
}

/** The Content-Type in headers as written, if they have a fixed one; null if it is only known at run time. */
export function writtenContentType(headers: Value | undefined): string | null | undefined {
  if (headers && !headers.fields) return null;
  const [, field] = [...(headers?.fields ?? [])].find(([key]) => key.toLowerCase() === 'content-type') ?? [];
  return field && (field.isConstant ? String(field.source) : null);
}
