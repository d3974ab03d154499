import type { z } from 'zod';
import type { Path, Report } from '../../document/finding.ts';
import { validate } from '../../document/validate.ts';

/**
 * Reports every mistake in `input`, then removes the fields at fault and gives what is left, so that later checks can
 * add their findings too. Undefined if a required field is among them. `input` is changed.
 */
export function parseLeniently<T>(schema: z.ZodType<T>, input: unknown, base: Path, report: Report): T | undefined {
  let result = validate(schema, input, base);
  result.mistakes.forEach(report);
  while (result.mistakes.length > 0) {
    const removals = result.mistakes.map(({ code, path }) =>
      remove(input, path.slice(base.length, code === 'missing_key' ? -1 : undefined)),
    );
    if (!removals.includes(true)) return undefined;
    result = validate(schema, input, base);
  }
  return result.value;
}

/** Removes the field at `path`; for a place within a list, the whole list. */
function remove(root: unknown, path: Path): boolean {
  const listAt = path.findIndex((key) => typeof key === 'number');
  const keys = listAt === -1 ? path : path.slice(0, listAt);
  const last = keys.at(-1);
  const parent = keys.slice(0, -1).reduce((value, key) => (value as Record<string, unknown> | undefined)?.[key], root);
  if (last === undefined || typeof parent !== 'object' || parent === null || !Object.hasOwn(parent, last)) return false;
  return Reflect.deleteProperty(parent, last);
}
