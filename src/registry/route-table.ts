import { setOwn } from '../data/json.ts';
import type { Route } from '../engine/plan.ts';
import { Failure } from '../failure/failure.ts';

interface Holder {
  name: string;
  route: Route;
}

interface Branch {
  literals?: Map<string, Branch>;
  parameter?: Branch;
  /** Two can share a method only if instances with different folders disagree; the first serves. */
  holders: Holder[];
}

/** Workflow names by route. At each segment a literal beats a parameter. */
export class RouteTable {
  readonly #root: Branch = { holders: [] };

  add(name: string, route: Route): void {
    let branch = this.#root;
    for (const segment of route.segments) {
      const next = childOf(branch, segment) ?? { holders: [] };
      if ('literal' in segment) branch.literals = (branch.literals ?? new Map()).set(segment.literal, next);
      else branch.parameter = next;
      branch = next;
    }
    branch.holders.push({ name, route });
  }

  remove(name: string, route: Route): void {
    prune(this.#root, name, route.segments);
  }

  /** The workflows whose routes differ from this one in nothing but the names of parameters. */
  holders(route: Route): string[] {
    let branch: Branch | undefined = this.#root;
    for (const segment of route.segments) branch = branch && childOf(branch, segment);
    return (branch?.holders ?? []).filter((holder) => holder.route.method === route.method).map(({ name }) => name);
  }

  /** Throws `method_not_allowed` where only other methods have the path. */
  match(method: string, path: string): { name: string; params: Record<string, string> } | undefined {
    // Split before decoding, so that %2F stays inside its segment.
    const segments = path.slice(1).split('/').map(decodeSegment);
    const others: Holder[] = [];
    const holder = search(this.#root, method, segments, 0, others);
    if (holder) return { name: holder.name, params: paramsOf(holder.route, segments) };
    if (others.length === 0) return undefined;
    const methods = others.flatMap(({ route }) => (route.method === 'GET' ? ['GET', 'HEAD'] : [route.method]));
    const allow = [...new Set(methods)].sort();
    throw new Failure('method_not_allowed', `This path takes ${allow.join(', ')}.`, { members: { allow } });
  }
}

/** Undefined stands for a segment that cannot be decoded. */
type Segments = readonly (string | undefined)[];

function childOf(branch: Branch, segment: Route['segments'][number]): Branch | undefined {
  return 'literal' in segment ? branch.literals?.get(segment.literal) : branch.parameter;
}

/** True if nothing is left of the branch. */
function prune(branch: Branch, name: string, [segment, ...rest]: Route['segments']): boolean {
  const child = segment && childOf(branch, segment);
  if (!segment) branch.holders = branch.holders.filter((holder) => holder.name !== name);
  else if (child && prune(child, name, rest)) {
    if ('literal' in segment) branch.literals?.delete(segment.literal);
    else branch.parameter = undefined;
  }
  return branch.holders.length === 0 && !branch.parameter && !branch.literals?.size;
}

function search(
  branch: Branch,
  method: string,
  segments: Segments,
  depth: number,
  others: Holder[],
): Holder | undefined {
  if (depth === segments.length) {
    const holder = serving(branch, method) ?? (method === 'HEAD' ? serving(branch, 'GET') : undefined);
    if (!holder) others.push(...branch.holders);
    return holder;
  }
  const segment = segments[depth];
  const literal = segment === undefined ? undefined : branch.literals?.get(segment);
  const parameter = segment === '' ? undefined : branch.parameter;
  return (
    (literal && search(literal, method, segments, depth + 1, others)) ??
    (parameter && search(parameter, method, segments, depth + 1, others))
  );
}

function serving(branch: Branch, method: string): Holder | undefined {
  return branch.holders.find(({ route }) => route.method === method);
}

function decodeSegment(segment: string): string | undefined {
  if (!segment.includes('%')) return segment;
  try {
    return decodeURIComponent(segment);
  } catch {
    return undefined;
  }
}

function paramsOf(route: Route, segments: Segments): Record<string, string> {
  const params: Record<string, string> = {};
  route.segments.forEach((segment, index) => {
    if ('literal' in segment) return;
    const value = segments[index];
    if (value === undefined) {
      throw new Failure('invalid_input', `The path's {${segment.parameter}} is not valid percent-encoded UTF-8.`);
    }
    setOwn(params, segment.parameter, value);
  });
  return params;
}
