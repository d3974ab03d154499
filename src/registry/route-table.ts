import { parametersOf, type Routed, Router, routeFor } from '../base/router.ts';
import { setOwn } from '../data/json.ts';
import type { Route } from '../engine/plan.ts';
import { Failure } from '../failure/failure.ts';

interface WorkflowRoute extends Routed {
  name: string;
}

/**
 * Workflow names by route. Two workflows can have the same route only when instances load different folders;
 * the one added first then serves it.
 */
export class RouteTable {
  readonly #router = new Router<WorkflowRoute>({ decodesLiterals: true });

  add(name: string, { method, segments }: Route): void {
    this.#router.add({ name, method, segments });
  }

  remove(name: string, { segments }: Route): void {
    this.#router.remove(segments, (route) => route.name === name);
  }

  /** The workflows whose routes differ from this one in nothing but the names of parameters. */
  holders({ method, segments }: Route): string[] {
    return this.#router.at(segments).flatMap((route) => (route.method === method ? [route.name] : []));
  }

  /** Throws `method_not_allowed` where only other methods have the path. */
  match(method: string, path: string): { name: string; params: Record<string, string> } | undefined {
    const candidates = this.#router.find(path);
    if (!candidates) return undefined;
    const route = routeFor(candidates, method);
    if (route) return { name: route.name, params: paramsOf(route, path) };
    const methods = candidates.flat().flatMap((other) => (other.method === 'GET' ? ['GET', 'HEAD'] : [other.method]));
    const allow = [...new Set(methods)].sort();
    throw new Failure('method_not_allowed', `This path takes ${allow.join(', ')}.`, { members: { allow } });
  }

  has(path: string): boolean {
    return this.#router.find(path) !== undefined;
  }
}

function paramsOf(route: Routed, path: string): Record<string, string> {
  const params: Record<string, string> = {};
  for (const [name, value] of parametersOf(route, path)) {
    if (value === undefined) {
      throw new Failure('invalid_input', `The path's {${name}} is not valid percent-encoded UTF-8.`);
    }
    setOwn(params, name, value);
  }
  return params;
}
