import { type Candidates, type PathSegment, parametersOf, type Routed, Router, routeFor } from '../../base/router.ts';
import { Failure } from '../../failure/failure.ts';
import type { BuiltInRoute } from './route.ts';

type RoutedBuiltIn = BuiltInRoute & Routed;

export interface Match {
  route: BuiltInRoute;
  params: string[];
}

export function builtInRouter(routes: readonly BuiltInRoute[]): Router<RoutedBuiltIn> {
  // A proxy that blocks /metrics may let /%6Detrics through, so a built-in path has only one spelling.
  const router = new Router<RoutedBuiltIn>({ decodesLiterals: false });
  for (const route of routes) router.add({ ...route, segments: route.path.slice(1).split('/').map(parseSegment) });
  return router;
}

/** Throws `method_not_allowed` where only other methods have the path. */
export function chooseByMethod(candidates: Candidates<RoutedBuiltIn>, method: string, path: string): Match {
  const route = routeFor(candidates, method);
  if (route) return { route, params: parametersOf(route, path).map(([, value]) => value ?? refuseBadEscape()) };
  const allow = [...new Set(candidates.flat().map((other) => other.method))];
  throw new Failure('method_not_allowed', `This path takes ${allow.join(', ')}.`, { members: { allow } });
}

export function refuseBadEscape(): never {
  throw new Failure('bad_request', 'The path has a % that does not start valid UTF-8 escapes.');
}

function parseSegment(segment: string): PathSegment {
  return segment.startsWith('{') ? { parameter: segment.slice(1, -1) } : { literal: segment };
}
