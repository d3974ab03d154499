import { getOwn, isJsonObject, type Json, scalarText } from '../data/json.ts';

/** The URLs in a list of servers, with each variable at its default. */
export function serverUrls(servers: Json | undefined): string[] {
  return (Array.isArray(servers) ? servers : []).filter(isJsonObject).map(({ url, variables }) =>
    (scalarText(url) ?? '').replace(/\{([^{}]*)\}/g, (whole, name) => {
      const variable = isJsonObject(variables) ? getOwn(variables, name) : undefined;
      return isJsonObject(variable) ? (scalarText(variable.default) ?? whole) : whole;
    }),
  );
}

/** The segments of a URL's path. The URL may be relative, and may hold placeholders. */
export function pathSegments(url: string): string[] {
  return segmentsOf(url.replace(/^(?:[^/]*:)?\/\/[^/]*/, ''));
}

/** Some documents tell operations on one path apart by what follows a `#` or a `?`. */
export function segmentsOf(path: string): string[] {
  return path
    .replace(/[?#].*/s, '')
    .split('/')
    .filter((segment) => segment !== '');
}
