import type { Route } from '../engine/plan.ts';

/** What the bridge serves itself. The rest of /api is free for workflows. */
const BUILT_IN_PATHS = [
  ...['workflows', 'runs', 'check', 'test-runs', 'tasks', 'token', 'session'].map((name) => `/api/${name}`),
  ...[
    '/execute',
    '/transform',
    '/ui',
    '/docs',
    '/openapi.json',
    '/schema',
    '/metrics',
    '/healthz',
    '/readyz',
    '/_bridge',
  ],
];

/** Why no workflow may have this route, if it falls under a built-in path. */
export function builtInClash(route: Route): string | undefined {
  const path = builtInPathAbove(route);
  return path && `The route falls under ${path}, which the bridge serves itself.`;
}

/** The built-in path that a route would fall under, if any. A parameter in that place could match one too. */
function builtInPathAbove({ segments }: Route): string | undefined {
  return BUILT_IN_PATHS.find((path) =>
    path
      .slice(1)
      .split('/')
      .every((name, index) => {
        const segment = segments[index];
        return segment !== undefined && ('parameter' in segment || segment.literal === name);
      }),
  );
}
