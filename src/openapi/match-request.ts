import { nearestName } from '../document/nearest.ts';
import type { OpenApiDocument } from './document.ts';
import type { Operation } from './operation.ts';
import { canBeEqual, type Fit, fitOf, parseSegment, parseSegments, type Segment, spanningFit } from './path-fit.ts';
import { pathSegments } from './servers.ts';

export type Match =
  /** Several if a value in the path decides between them, and none if the document cannot tell. */
  | { readonly operations: readonly Operation[]; readonly isDoubtful?: boolean }
  | { readonly operations?: undefined; readonly nearest: readonly Operation[] };

interface Listed {
  readonly operation: Operation;
  readonly segments: readonly Segment[];
}

interface PathIndex {
  readonly listed: readonly Listed[];
  /** The paths of its servers. */
  readonly prefixes: readonly (readonly Segment[])[];
}

type Fitter = (asked: readonly Segment[], listed: Listed) => Fit | undefined;

const indexes = new WeakMap<OpenApiDocument, PathIndex>();
const exactly: Fitter = (asked, { segments }) => fitOf(asked, segments);

/**
 * Finds the operation for a request. `path` has a `{placeholder}` for each value, and follows `baseUrl`, which is
 * undefined where it is not known yet.
 */
export function matchRequest(document: OpenApiDocument, method: string, path: string, baseUrl?: string): Match {
  const { listed, prefixes } = indexOf(document);
  const own = parseSegments(path);
  const readings = readingsOf(own, pathSegments(baseUrl ?? '').map(parseSegment), prefixes);
  const ofMethod = listed.filter(({ operation }) => operation.method === method);

  const exact = best(readings, ofMethod, exactly);
  if (exact.length > 0) return { operations: exact };
  const unread = document.unreadPaths.map(parseSegments);
  if (readings.some((asked) => unread.some((other) => fitOf(asked, other) ?? spanningFit(asked, other))))
    return { operations: [] };
  const ofOtherMethods = best(readings, listed, exactly);
  // Servers answer these two wherever they answer anything, and documents seldom say so.
  if (ofOtherMethods.length > 0 && (method === 'HEAD' || method === 'OPTIONS')) return { operations: [] };
  const spanning = best(readings, method === 'HEAD' ? listed : ofMethod, spanningly);
  // With nothing listed below that parameter, the rest of the path can only be a part of it.
  const atLeaf = spanning.filter((operation) => takesSegments(operation) || !hasPathsBelow(operation, listed));
  if (atLeaf.length > 0) return { operations: atLeaf };
  if (baseUrl === undefined && ofMethod.some(({ segments }) => endsWith(segments, own))) return { operations: [] };
  if (ofOtherMethods.length > 0) return { nearest: ofOtherMethods };
  const misspelt = [ofMethod, listed].map((among) => best(readings, among, withOneSlip)).find(({ length }) => length);
  if (misspelt) return { nearest: misspelt };
  return spanning.length > 0 ? { operations: spanning, isDoubtful: true } : { nearest: [] };
}

/** What to append to `baseUrl` for an operation. On the document's own server, `baseUrl` may end anywhere along the way. */
export function pathAfter(baseUrl: string | undefined, operation: Operation): string {
  const path = operation.path.replace(/#.*/s, '');
  const base = baseUrl?.replace(/\/+$/, '');
  const whole = operation.servers.map((server) => server.replace(/\/+$/, '') + path);
  const onServer = base === undefined ? undefined : whole.find((url) => url.startsWith(`${base}/`));
  return onServer?.slice(base?.length) ?? path;
}

function indexOf(document: OpenApiDocument): PathIndex {
  const { operations } = document;
  const index = indexes.get(document) ?? {
    listed: operations.map((operation) => ({ operation, segments: parseSegments(operation.path) })),
    prefixes: [...new Set(operations.flatMap(({ servers }) => servers))].map((url) =>
      pathSegments(url).map(parseSegment),
    ),
  };
  indexes.set(document, index);
  return index;
}

/** The document's paths may start anywhere in the base URL's path, or after a server's own. The likeliest comes first. */
function readingsOf(own: Segment[], base: Segment[], prefixes: PathIndex['prefixes']): Segment[][] {
  const whole = [...base, ...own];
  const fromBase = Array.from({ length: base.length + 1 }, (_, skipped) => whole.slice(base.length - skipped));
  const afterPrefix = (from: Segment[]): Segment[][] =>
    prefixes.filter((prefix) => fitOf(from.slice(0, prefix.length), prefix)).map(({ length }) => from.slice(length));
  return [...afterPrefix(whole), ...fromBase, ...afterPrefix(own)];
}

function best(readings: readonly Segment[][], among: readonly Listed[], fitter: Fitter): Operation[] {
  const fits = readings.flatMap((asked) =>
    among.flatMap((listed) => {
      const fit = fitter(asked, listed);
      return fit ? { ...fit, operation: listed.operation } : [];
    }),
  );
  const [first] = fits.sort((a, b) => a.guesses - b.guesses || b.fixed - a.fixed);
  const equals = fits.filter(({ guesses, fixed }) => first?.guesses || (guesses === 0 && fixed === first?.fixed));
  return [...new Set(equals.map(({ operation }) => operation))];
}

function spanningly(asked: readonly Segment[], { operation, segments }: Listed): Fit | undefined {
  const fit = spanningFit(asked, segments);
  const shape = fit && lastParameter(operation)?.shape;
  return !shape || shape.isUnknown || shape.can('string') ? fit : undefined;
}

/** Fits if one fixed segment is taken for the one that it is close to. The closest gives the best fit. */
function withOneSlip(asked: readonly Segment[], { segments }: Listed): Fit | undefined {
  if (asked.length !== segments.length) return undefined;
  const at = segments.findIndex((segment, index) => !canBeEqual(asked[index] as Segment, segment));
  const [given, wanted] = [asked[at], segments[at]];
  if (!given || !wanted || given.end !== undefined || !nearestName(given.start, [wanted.start])) return undefined;
  return fitOf(asked.with(at, wanted), segments);
}

function lastParameter(operation: Operation): Operation['parameters'][number] | undefined {
  const name = /\{([^{}]*)\}[^{}]*$/.exec(operation.path)?.[1];
  return operation.parameters.find((parameter) => parameter.in === 'path' && parameter.name === name);
}

function takesSegments(operation: Operation): boolean {
  return lastParameter(operation)?.written['x-multi-segment'] === true;
}

function hasPathsBelow({ path }: Operation, listed: readonly Listed[]): boolean {
  const upToParameter = path.slice(0, path.lastIndexOf('}') + 1);
  return listed.some(({ operation }) => operation.path.startsWith(`${upToParameter}/`));
}

/** A base URL that is not known yet may hold the start of the path. */
function endsWith(listed: readonly Segment[], own: readonly Segment[]): boolean {
  const tail = listed.slice(listed.length - own.length);
  const fit = listed.length > own.length ? fitOf(own, tail) : undefined;
  return fit !== undefined && (fit.fixed > 0 || own.every(({ end }) => end !== undefined));
}
