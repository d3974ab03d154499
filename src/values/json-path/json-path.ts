import type { Path } from '../../document/finding.ts';
import type { Computation } from '../compiled-value.ts';
import { guard } from '../guard.ts';
import { toPlain } from '../paths.ts';
import { compileReference, parseReference, type Reference } from '../reference.ts';
import { compileFilter } from './filters.ts';
import { invalidQuery, parseJsonPath } from './library.ts';
import { compileRootQuery, type QuerySite, singularReference } from './selectors.ts';

/** Bounds how deep compiling a filter recurses. */
const MAX_LENGTH = 4096;

/** A singular query is a reference; any other gives a list. */
export function compileJsonPath(source: string, at: Path): Computation {
  const plain = plainReference(source);
  if (plain) return compileReference(plain, at);
  if (source.length > MAX_LENGTH) throw invalidQuery(source, `it is longer than ${MAX_LENGTH} characters`);
  const query = parseJsonPath(source);
  const reference = singularReference(query);
  if (reference) return compileReference(reference, at);
  const site: QuerySite = { source, at, reads: [], compileFilter, backtracks: false, repeatsData: false };
  const select = compileRootQuery(query, site);
  return { reads: site.reads, evaluate: guard((scope) => select(null, scope).map(toPlain), at, site) };
}

/** Most queries are plain paths, and reading those needs no library. Undefined for any other. */
export function plainReference(source: string): Reference | undefined {
  return source.startsWith('$.') && !source.includes('?') ? parseReference(source.slice(2)) : undefined;
}
