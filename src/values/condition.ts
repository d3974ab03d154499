import { describeType, isJsonObject, type Json, type JsonObject } from '../data/json.ts';
import { formatPath, type Path, type Report } from '../document/finding.ts';
import { nearestName } from '../document/nearest.ts';
import { Failure } from '../failure/failure.ts';
import { type CompiledValue, EMPTY_SCOPE } from './compiled-value.ts';
import type { Condition, Read, Scope } from './value.ts';

type CompileValue = (source: Json, at: Path) => CompiledValue;

const TESTS = ['is-blank', 'is-not-blank'];

export function compileCondition(source: Json, at: Path, report: Report, compileValue: CompileValue): Condition {
  const compileOne = (one: Json, path: Path): Condition =>
    isJsonObject(one)
      ? compileTests(one, path, report, compileValue)
      : compileBoolean(compileValue(one, path), path, report);
  return Array.isArray(source)
    ? allOf(source.map((one, index) => compileOne(one, [...at, index])))
    : compileOne(source, at);
}

/** Stops at the first that does not hold, so an earlier one can guard a later one. */
function allOf(conditions: readonly Condition[]): Condition {
  return {
    reads: conditions.flatMap(({ reads }, index) => (index === 0 ? reads : reads.map(notRequired))),
    holds: (scope) => conditions.every((condition) => condition.holds(scope)),
  };
}

function compileBoolean(value: CompiledValue, at: Path, report: Report): Condition {
  const isText = (value.parts?.length ?? 0) > 1;
  const known = value.isConstant ? value.evaluate(EMPTY_SCOPE) : true;
  if (isText || Array.isArray(value.source) || typeof known !== 'boolean') {
    const found = describeType(isText || Array.isArray(value.source) ? value.source : known);
    const hint = found === 'text' ? ' Put the whole test inside ${…}, as in "${a == b}".' : '';
    report({ code: 'invalid_value', path: at, message: `A condition must give true or false, not ${found}.${hint}` });
  }
  return {
    reads: value.reads,
    holds(scope): boolean {
      const result = value.evaluate(scope);
      if (typeof result === 'boolean') return result;
      const detail = `The condition at ${formatPath(at)} must give true or false, but its value is ${describeType(result)}.`;
      throw new Failure('condition_not_boolean', detail);
    },
  };
}

function compileTests(source: JsonObject, at: Path, report: Report, compileValue: CompileValue): Condition {
  const entries = Object.entries(source);
  const message = `A test is one of: ${TESTS.join(', ')}.`;
  if (entries.length === 0) report({ code: 'invalid_value', path: at, message });
  return allOf(
    entries.map(([test, written]): Condition => {
      const path = [...at, test];
      if (!TESTS.includes(test)) {
        report({ code: 'unknown_key', path, atKey: true, message, suggestion: nearestName(test, TESTS) });
      }
      const value = compileValue(written, path);
      const wantsBlank = test === 'is-blank';
      return { reads: value.reads.map(notRequired), holds: (scope) => isBlank(value, scope) === wantsBlank };
    }),
  );
}

function isBlank(value: CompiledValue, scope: Scope): boolean {
  try {
    return ((value.probe ?? value.evaluate)(scope) ?? '') === '';
  } catch (error) {
    if (error instanceof Failure && (error.code === 'missing_input' || error.code === 'missing_value')) return true;
    throw error;
  }
}

function notRequired(read: Read): Read {
  return { ...read, required: false };
}
