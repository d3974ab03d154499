import { Failure } from '../../failure/failure.ts';
import type { BuiltInRoute } from './route.ts';

export interface Match {
  route: BuiltInRoute;
  params: string[];
}

/** Finds built-in routes. A path that is none of theirs, as every workflow's is, mostly costs one look-up. */
export class Router {
  readonly #byFirstSegment = new Map<string, { route: BuiltInRoute; pattern: RegExp }[]>();

  constructor(routes: readonly BuiltInRoute[]) {
    for (const route of routes) {
      const first = firstSegment(route.path);
      const pattern = new RegExp(`^${route.path.replaceAll('.', '\\.').replace(/\{\w+}/g, '([^/]+)')}$`);
      this.#byFirstSegment.set(first, [...(this.#byFirstSegment.get(first) ?? []), { route, pattern }]);
    }
  }

  /** The routes that have this path, whatever their method; undefined if there are none. */
  find(path: string): Match[] | undefined {
    const matches = this.#byFirstSegment.get(firstSegment(path))?.flatMap(({ route, pattern }) => {
      const params = pattern.exec(path)?.slice(1);
      return params ? [{ route, params }] : [];
    });
    return matches?.length ? matches : undefined;
  }
}

export function chooseByMethod(matches: readonly Match[], method: string): Match {
  const match = matches.find(({ route }) => route.method === (method === 'HEAD' ? 'GET' : method));
  if (match) return { route: match.route, params: match.params.map(decodeSegment) };
  const allow = [...new Set(matches.map(({ route }) => route.method))];
  throw new Failure('method_not_allowed', `This path takes ${allow.join(', ')}.`, { members: { allow } });
}

export function decodeSegment(segment: string): string {
  try {
    return segment.includes('%') ? decodeURIComponent(segment) : segment;
  } catch {
    throw new Failure('bad_request', 'The path has a % that does not start valid UTF-8 escapes.');
  }
}

function firstSegment(path: string): string {
  const end = path.indexOf('/', 1);
  return end === -1 ? path : path.slice(0, end);
}
