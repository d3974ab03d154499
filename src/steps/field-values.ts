import { canonicalText, type Json } from '../data/json.ts';
import { stringifyJson } from '../data/json-text.ts';
import { formatSize, parseDuration } from '../data/quantities.ts';
import type { Path } from '../document/finding.ts';
import { nearestName } from '../document/nearest.ts';
import type { StepCompiler } from '../engine/step-kind.ts';
import { EMPTY_SCOPE } from '../values/compiled-value.ts';
import type { Scope, Value } from '../values/value.ts';

/** What a field's value must give. */
export interface Expectation<T> {
  /** As in "must be a duration". */
  readonly description: string;
  /** Undefined for anything else. */
  read(result: Json): T | undefined;
}

export const aDuration: Expectation<number> = {
  description: 'a duration with a unit, such as 250ms, 4s or 1m30s',
  // A computed wait until a moment that has passed is negative, and counts as zero.
  read(result) {
    if (typeof result !== 'string') return undefined;
    if (!/^-\d/.test(result)) return parseDuration(result);
    return parseDuration(result.slice(1)) === undefined ? undefined : 0;
  },
};

export const aWholeNumber: Expectation<number> = {
  description: 'a whole number, zero or more',
  read: (result) => (/^\d{1,15}$/.test(canonicalText(result) ?? '') ? Number(canonicalText(result)) : undefined),
};

export const someText: Expectation<string> = {
  description: 'text that is not empty',
  read: (result) => canonicalText(result) || undefined,
};

export function textUpTo(longest: number): Expectation<string> {
  return {
    description: `text of 1 to ${longest} characters`,
    read(result) {
      const text = canonicalText(result);
      return text && text.length <= longest ? text : undefined;
    },
  };
}

export function jsonUpTo(bytes: number): Expectation<{ value: Json }> {
  return {
    description: `at most ${formatSize(bytes)} as JSON`,
    read: (result) => (Buffer.byteLength(stringifyJson(result)) <= bytes ? { value: result } : undefined),
  };
}

export const aList: Expectation<Json[]> = {
  description: 'a list',
  read: (result) => (Array.isArray(result) ? result : undefined),
};

/** Checks a written value now, and a computed one when it is known. Undefined where `${x?}` leaves the field out. */
export function optionalValue<T>(
  value: Value | undefined,
  expected: Expectation<T>,
  path: Path,
  compiler: StepCompiler,
): (scope: Scope) => T | undefined {
  if (!value) return () => undefined;
  if (value.isConstant && expected.read(value.evaluate(EMPTY_SCOPE) ?? null) === undefined) {
    compiler.report({ code: 'invalid_value', path, message: `"${path.at(-1)}" must be ${expected.description}.` });
  }
  const evaluate = (scope: Scope): T | undefined => {
    const result = value.evaluate(scope);
    const read = result === undefined ? undefined : expected.read(result);
    if (result !== undefined && read === undefined)
      throw value.refuse(`must be ${expected.description}, for "${path.at(-1)}"`);
    return read;
  };
  compiler.checkEarly(value, evaluate);
  return evaluate;
}

export function requiredValue<T>(
  value: Value,
  expected: Expectation<T>,
  path: Path,
  compiler: StepCompiler,
): (scope: Scope) => T {
  const evaluate = optionalValue(value, expected, path, compiler);
  return (scope) => {
    const result = evaluate(scope);
    if (result === undefined) throw value.refuse(`is missing, and "${path.at(-1)}" cannot be left out`);
    return result;
  };
}

/** Reports a connection or broker that the configuration does not have. */
export function checkConfigured(kind: 'connection' | 'broker', name: string, path: Path, compiler: StepCompiler): void {
  const names = compiler.known[`${kind}s`];
  if (names.includes(name)) return;
  const known = names.length > 0 ? `It has: ${names.join(', ')}.` : `Add it under "${kind}s".`;
  const message = `The configuration has no ${kind} "${name}". ${known}`;
  compiler.report({ code: `unknown_${kind}`, path, message, suggestion: nearestName(name, names) });
}

/** For a step with variants: reports each of `fields` that this variant needs but lacks, or has but cannot use. */
export function checkVariant(
  fields: Readonly<Record<string, unknown>>,
  variant: { name: string; needs: readonly string[]; takes: readonly string[] },
  base: Path,
  compiler: StepCompiler,
): void {
  for (const [key, given] of Object.entries(fields)) {
    const path = [...base, key];
    if (given === undefined && variant.needs.includes(key)) {
      compiler.report({ code: 'missing_key', path, message: `${variant.name} needs "${key}".` });
    } else if (given !== undefined && !variant.needs.includes(key) && !variant.takes.includes(key)) {
      compiler.report({ code: 'unknown_key', path, atKey: true, message: `${variant.name} has no use for "${key}".` });
    }
  }
}
