export type PathSegment = { literal: string } | { parameter: string };

export interface Routed {
  method: string;
  segments: readonly PathSegment[];
}

/** The routes that fit one path. Those with the same segments are in one group, and the best group is first. */
export type Candidates<R> = readonly (readonly R[])[];

interface Branch<R> {
  literals?: Map<string, Branch<R>>;
  parameter?: Branch<R>;
  routes: R[];
}

/** Finds routes by path. At each segment a literal beats a parameter, and a parameter is never empty. */
export class Router<R extends Routed> {
  readonly #root: Branch<R> = { routes: [] };
  readonly #decodesLiterals: boolean;

  /** With `decodesLiterals`, the literal `me` also matches `%6De`. */
  constructor({ decodesLiterals }: { decodesLiterals: boolean }) {
    this.#decodesLiterals = decodesLiterals;
  }

  add(route: R): void {
    let branch = this.#root;
    for (const segment of route.segments) {
      const next = childOf(branch, segment) ?? { routes: [] };
      if ('literal' in segment) branch.literals = (branch.literals ?? new Map()).set(segment.literal, next);
      else branch.parameter = next;
      branch = next;
    }
    branch.routes.push(route);
  }

  /** Removes those of the routes at `segments` that `isUnwanted` picks. */
  remove(segments: readonly PathSegment[], isUnwanted: (route: R) => boolean): void {
    prune(this.#root, segments, isUnwanted);
  }

  /** The routes with these segments, whatever their parameters are called. */
  at(segments: readonly PathSegment[]): readonly R[] {
    let branch: Branch<R> | undefined = this.#root;
    for (const segment of segments) branch = branch && childOf(branch, segment);
    return branch?.routes ?? [];
  }

  /** The routes that fit `path`, whatever their method. Undefined if there are none. */
  find(path: string): Candidates<R> | undefined {
    return path.startsWith('/') ? this.#collect(this.#root, path, 1, undefined) : undefined;
  }

  /** Every request comes through here, so the path is read in place, and no list is made until a route fits. */
  #collect(branch: Branch<R>, path: string, start: number, found: R[][] | undefined): R[][] | undefined {
    if (start > path.length) {
      if (branch.routes.length === 0) return found;
      return found ? [...found, branch.routes] : [branch.routes];
    }
    const end = segmentEnd(path, start);
    const literal = branch.literals && this.#literalChild(branch.literals, path.slice(start, end));
    const withLiteral = literal ? this.#collect(literal, path, end + 1, found) : found;
    return branch.parameter && end > start ? this.#collect(branch.parameter, path, end + 1, withLiteral) : withLiteral;
  }

  #literalChild(literals: Map<string, Branch<R>>, segment: string): Branch<R> | undefined {
    const text = this.#decodesLiterals ? decodeSegment(segment) : segment;
    return text === undefined ? undefined : literals.get(text);
  }
}

/** The best route for `method`. A GET route also serves HEAD. */
export function routeFor<R extends Routed>(candidates: Candidates<R>, method: string): R | undefined {
  for (const routes of candidates) {
    const route = withMethod(routes, method) ?? (method === 'HEAD' ? withMethod(routes, 'GET') : undefined);
    if (route) return route;
  }
  return undefined;
}

/**
 * The parameters of a route that fits `path`, in order. A value is undefined if it is not valid percent-encoded UTF-8.
 * The path is split before it is decoded, so that %2F stays inside its segment.
 */
export function parametersOf({ segments }: Routed, path: string): [name: string, value: string | undefined][] {
  const parameters: [string, string | undefined][] = [];
  let start = 1;
  for (const segment of segments) {
    const end = segmentEnd(path, start);
    if ('parameter' in segment) parameters.push([segment.parameter, decodeSegment(path.slice(start, end))]);
    start = end + 1;
  }
  return parameters;
}

/** Undefined if `segment` is not valid percent-encoded UTF-8. */
export function decodeSegment(segment: string): string | undefined {
  if (!segment.includes('%')) return segment;
  try {
    return decodeURIComponent(segment);
  } catch {
    return undefined;
  }
}

function segmentEnd(path: string, start: number): number {
  const slash = path.indexOf('/', start);
  return slash === -1 ? path.length : slash;
}

function withMethod<R extends Routed>(routes: readonly R[], method: string): R | undefined {
  return routes.find((route) => route.method === method);
}

function childOf<R>(branch: Branch<R>, segment: PathSegment): Branch<R> | undefined {
  return 'literal' in segment ? branch.literals?.get(segment.literal) : branch.parameter;
}

/** True if nothing is left of the branch. */
function prune<R>(
  branch: Branch<R>,
  [segment, ...rest]: readonly PathSegment[],
  isUnwanted: (route: R) => boolean,
): boolean {
  const child = segment && childOf(branch, segment);
  if (!segment) branch.routes = branch.routes.filter((route) => !isUnwanted(route));
  else if (child && prune(child, rest, isUnwanted)) {
    if ('literal' in segment) branch.literals?.delete(segment.literal);
    else branch.parameter = undefined;
  }
  return branch.routes.length === 0 && !branch.parameter && !branch.literals?.size;
}
