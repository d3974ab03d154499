import type { Route } from '../plan.ts';

const METHODS = ['GET', 'HEAD', 'POST', 'PUT', 'PATCH', 'DELETE', 'OPTIONS'];

/** The route, or what is wrong with it. */
export function parseRoute(text: string): Route | string {
  const [, method = '', path = ''] = /^(\S+) +(\/\S*)$/.exec(text.trim()) ?? [];
  if (!METHODS.includes(method)) {
    return `A route is a method (${METHODS.join(', ')}) and a path, such as "GET /customers/{id}".`;
  }
  const segments: Route['segments'][number][] = [];
  const parameters = new Set<string>();
  for (const segment of path.slice(1).split('/')) {
    const parameter = /^\{([A-Za-z_][\w-]*)\}$/.exec(segment)?.[1];
    const fault =
      parameter === undefined ? literalFault(segment) : parameters.has(parameter) && `names {${parameter}} twice`;
    if (fault) return `The route ${fault}.`;
    if (parameter !== undefined) parameters.add(parameter);
    segments.push(parameter === undefined ? { literal: segment } : { parameter });
  }
  return path.startsWith('/{')
    ? 'A route must start with a literal segment, not a parameter.'
    : { method, path, segments };
}

function literalFault(segment: string): string | undefined {
  if (/^\.{0,2}$/.test(segment)) return 'has an empty, "." or ".." segment, or ends in a slash';
  if (segment.startsWith(':')) return `writes a parameter as {${segment.slice(1)}}, not as ${segment}`;
  if (/[{}]/.test(segment)) return 'has a {parameter} that is not a whole segment, or has no valid name';
  return /[?#%*\\]/.test(segment) ? 'may not hold ?, #, %, * or \\' : undefined;
}
