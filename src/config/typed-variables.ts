import type { z } from 'zod';
import type { Json, JsonObject } from '../data/json.ts';
import { formatPath, type Path } from '../document/finding.ts';

/**
 * A variable gives text. Where `schema` wants a number or a boolean at one of the `places` that variables filled, this
 * reads the text as one, changing `value`. Text that is neither stays, for the check that follows to report.
 */
export function typeVariables(value: Json, places: readonly Path[], schema: z.ZodType): void {
  if (places.length === 0) return;
  const filled = new Set(places.map(formatPath));
  const convert = (issue: z.core.$ZodIssue, base: Path): void => {
    const path = [...base, ...(issue.path as Path)];
    if (issue.code === 'invalid_union') for (const inner of issue.errors.flat()) convert(inner, path);
    if (issue.code !== 'invalid_type' || !filled.has(formatPath(path))) return;
    const typed = readAs(issue.expected, String(issue.input).trim());
    if (typed !== undefined) parentOf(value, path)[String(path.at(-1))] = typed;
  };
  for (const issue of schema.safeParse(value, { reportInput: true }).error?.issues ?? []) convert(issue, []);
}

function readAs(type: string, text: string): number | boolean | undefined {
  if (type === 'boolean') return /^(?:true|false)$/i.test(text) ? text.toLowerCase() === 'true' : undefined;
  return type === 'number' && /^-?\d+(?:\.\d+)?$/.test(text) ? Number(text) : undefined;
}

function parentOf(root: Json, path: Path): JsonObject {
  return path.slice(0, -1).reduce((parent, key) => (parent as JsonObject)[key] as Json, root) as JsonObject;
}
