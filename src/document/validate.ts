import type { z } from 'zod';
import { ExactNumber } from '../data/exact-number.ts';
import { describeType, getOwn, isJsonObject } from '../data/json.ts';
import { formatPath, type Mistake, type Path } from './finding.ts';
import { nearestName } from './nearest.ts';
import { usualSlip } from './usual-slips.ts';

export interface Validated<T> {
  /** Undefined unless there are no mistakes. */
  value: T | undefined;
  mistakes: Mistake[];
}

const EXPECTED: Record<string, string> = {
  string: 'text',
  number: 'a number',
  int: 'a whole number',
  boolean: 'true or false',
  array: 'a list',
  object: 'an object',
  record: 'an object',
};

/** Validates `input`, which stands at `base` in its document, and words each issue for the person who wrote it. */
export function validate<T>(schema: z.ZodType<T>, input: unknown, base: Path = []): Validated<T> {
  const result = schema.safeParse(input, { reportInput: true, error: wordIssue });
  if (result.success) return { value: result.data, mistakes: [] };
  return { value: undefined, mistakes: result.error.issues.flatMap((issue) => toMistakes(issue, base)) };
}

/** Runs while the failing schema is at hand, which is the only time that an object's known keys can be read. */
function wordIssue(issue: z.core.$ZodRawIssue): string | undefined {
  switch (issue.code) {
    case 'unrecognized_keys':
      return Object.keys((issue.inst as z.ZodObject).shape).join(', ');
    case 'invalid_type': {
      if (Number.isNaN(issue.input)) return 'must be a number';
      const quotes = issue.expected === 'string' && typeof issue.input !== 'object' ? '; put quotes around it' : '';
      const found = issue.input instanceof ExactNumber ? issue.input.text : describeType(issue.input);
      return `must be ${EXPECTED[issue.expected] ?? issue.expected}, not ${found}${quotes}`;
    }
    case 'too_small':
      if (issue.origin === 'array')
        return issue.minimum === 1 ? 'must not be empty' : `needs at least ${issue.minimum} entries`;
      if (issue.origin === 'string')
        return issue.minimum === 1 ? 'must not be empty' : `needs at least ${issue.minimum} characters`;
      return `must be ${issue.inclusive ? 'at least' : 'above'} ${issue.minimum}`;
    case 'too_big':
      return `must be at most ${issue.maximum}${issue.origin === 'string' ? ' characters long' : ''}`;
    case 'invalid_format':
      return `must be a valid ${issue.format === 'url' ? 'URL' : 'name'}`;
    case 'invalid_union':
      return 'has none of the forms allowed here';
    default:
      return undefined;
  }
}

function toMistakes(issue: z.core.$ZodIssue, base: Path): Mistake[] {
  const path = [...base, ...(issue.path as Path)];
  if (issue.code === 'unrecognized_keys') return issue.keys.map((key) => unknownKey([...path, key], issue.message));
  if (issue.code === 'invalid_key') return issue.issues.flatMap((inner) => toMistakes(inner, path));
  if (issue.code === 'invalid_union') {
    if ('options' in issue && issue.options && issue.discriminator && isJsonObject(issue.input)) {
      return [notAnOption(path, getOwn(issue.input, issue.discriminator), issue.options)];
    }
    // The form that the value has the type of is the one that its author meant.
    const meant = issue.errors.filter((form) => !form.some((inner) => inner.path.length === 0 && isMismatch(inner)));
    if (meant.length === 1) return meant.flat().flatMap((inner) => toMistakes(inner, path));
  }
  if (issue.code === 'invalid_value') return [notAnOption(path, issue.input, issue.values)];
  if (issue.input === undefined && issue.code !== 'custom') return [missingKey(path)];
  return [{ code: 'invalid_value', path, message: `${subject(path)} ${issue.message}.` }];
}

function isMismatch(issue: z.core.$ZodIssue): boolean {
  return issue.code === 'invalid_type' || issue.code === 'invalid_value';
}

function unknownKey(path: Path, knownKeys: string): Mistake {
  const key = String(path.at(-1));
  const known = knownKeys.split(', ');
  const { advice, suggestion } = usualSlip(key, known) ?? { suggestion: nearestName(key, known) };
  const help = advice ?? (suggestion === undefined && knownKeys ? `Known here: ${knownKeys}.` : '');
  return { code: 'unknown_key', path, atKey: true, message: `Unknown key "${key}". ${help}`.trimEnd(), suggestion };
}

function missingKey(path: Path): Mistake {
  return { code: 'missing_key', path, message: `${subject(path)} is required.` };
}

function notAnOption(path: Path, input: unknown, options: readonly unknown[]): Mistake {
  if (input === undefined) return missingKey(path);
  const names = options.map(String);
  const suggestion = typeof input === 'string' ? nearestName(input, names) : undefined;
  return { code: 'invalid_value', path, message: `${subject(path)} must be one of: ${names.join(', ')}.`, suggestion };
}

function subject(path: Path): string {
  if (path.length === 0) return 'The document';
  return `"${formatPath(path.slice(typeof path.at(-1) === 'number' ? -2 : -1))}"`;
}
