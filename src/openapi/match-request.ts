import { scalarText } from '../data/json.ts';
import { nearestName } from '../document/nearest.ts';
import { isSlipFor } from '../document/slip.ts';
import { isNever } from '../shapes/shape.ts';
import type { OpenApiDocument } from './document.ts';
import type { Operation, Parameter } from './operation.ts';
import { canBeEqual, type Fit, fitOf, parseSegment, parseSegments, type Segment, spanningFit } from './path-fit.ts';
import { pathSegments, segmentsOf } from './servers.ts';

export type Match =
  /** Several if a value in the path decides between them, and none if the document cannot tell. */
  | {
      readonly operations: readonly Operation[];
      readonly isDoubtful?: boolean;
      /** Text that passes for a parameter's value is nearly a fixed part of their paths. */
      readonly perhapsMeant?: readonly Operation[];
    }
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
  const ofOtherMethods = best(readings, listed, exactly);
  // Servers answer these two wherever they answer anything, and documents seldom say so.
  const isAnsweredAnywhere = method === 'HEAD' || method === 'OPTIONS';
  const spanning = best(readings, method === 'HEAD' ? listed : ofMethod, spanningly);
  const misspelt = best(readings, ofMethod, withOneSlip);
  // A slip in a fixed part can pass for a parameter, or let a value pass for a fixed part.
  const isSlipInstead = ({ fixed }: Fit): boolean => misspelt.guesses === 0 && misspelt.fixed > fixed;
  if (exact.operations.length > 0) {
    const isFarFetched = exact.guesses > 0 || exact.operations.every((one) => refusesText(one, own));
    if (isFarFetched && isSlipInstead(exact)) return { nearest: misspelt.operations };
    const covered = ofMethod.filter(({ segments }) => fitOf(segments, parseSegments(exact.operations[0]?.path ?? '')));
    const closest = best(readings, covered, (asked, one) => withOneSlip(asked, one, isSlipFor));
    if (closest.guesses === 0 && closest.fixed > exact.fixed)
      return { operations: exact.operations, perhapsMeant: closest.operations };
    const isOtherMethod = isFarFetched && ofOtherMethods.guesses === 0 && ofOtherMethods.fixed > exact.fixed;
    return isOtherMethod && !isAnsweredAnywhere
      ? { nearest: ofOtherMethods.operations }
      : { operations: exact.operations };
  }
  const unread = document.unreadPaths.map(parseSegments);
  if (readings.some((asked) => unread.some((other) => fitOf(asked, other) ?? spanningFit(asked, other))))
    return { operations: [] };
  if (ofOtherMethods.operations.length > 0 && isAnsweredAnywhere) return { operations: [] };
  // With nothing listed below that parameter, the rest of the path can only be a part of it.
  const atLeaf = spanning.operations.filter((one) => takesSegments(one) || !hasPathsBelow(one, listed));
  if (atLeaf.length > 0 && !isSlipInstead(spanning)) return { operations: atLeaf };
  if (baseUrl === undefined && ofMethod.some(({ segments }) => endsWith(segments, own))) return { operations: [] };
  if (misspelt.guesses === 0 && ofOtherMethods.operations.length === 0) return { nearest: misspelt.operations };
  if (ofOtherMethods.operations.length > 0) return { nearest: ofOtherMethods.operations };
  if (spanning.operations.length > 0) return { operations: spanning.operations, isDoubtful: true };
  return { nearest: best(readings, listed, withOneSlip).operations };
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

function best(
  readings: readonly Segment[][],
  among: readonly Listed[],
  fitter: Fitter,
): Fit & { operations: Operation[] } {
  const fits = readings.flatMap((asked) =>
    among.flatMap((listed) => {
      const fit = fitter(asked, listed);
      return fit ? { ...fit, operation: listed.operation } : [];
    }),
  );
  const [first] = fits.sort((a, b) => a.guesses - b.guesses || b.fixed - a.fixed);
  const equals = fits.filter(({ guesses, fixed }) => first?.guesses || (guesses === 0 && fixed === first?.fixed));
  const { guesses = Number.POSITIVE_INFINITY, fixed = 0 } = first ?? {};
  return { guesses, fixed, operations: [...new Set(equals.map(({ operation }) => operation))] };
}

function spanningly(asked: readonly Segment[], { operation, segments }: Listed): Fit | undefined {
  const fit = spanningFit(asked, segments);
  const last = fit && lastParameter(operation);
  if (!last) return fit;
  const takesSlash = choicesOf(last)?.some((choice) => choice.includes('/')) ?? !isNever(last.shape, ['string']);
  return takesSlash ? fit : undefined;
}

/** Fits if one fixed segment is taken for the one that it is close to. The closest gives the best fit. */
function withOneSlip(asked: readonly Segment[], { segments }: Listed, isClose = isNear): Fit | undefined {
  if (asked.length !== segments.length) return undefined;
  const at = segments.findIndex((segment, index) => !canBeEqual(asked[index] as Segment, segment));
  const [given, wanted] = [asked[at], segments[at]];
  if (!given || !wanted || given.end !== undefined || !isClose(given.start, wanted.start)) return undefined;
  return fitOf(asked.with(at, wanted), segments);
}

function lastParameter(operation: Operation): Parameter | undefined {
  const name = /\{([^{}]*)\}[^{}]*$/.exec(operation.path)?.[1];
  return operation.parameters.find((parameter) => parameter.in === 'path' && parameter.name === name);
}

function isNear(given: string, wanted: string): boolean {
  return nearestName(given, [wanted]) !== undefined;
}

function choicesOf({ schema }: Parameter): string[] | undefined {
  return Array.isArray(schema?.enum) ? schema.enum.flatMap((choice) => scalarText(choice) ?? []) : undefined;
}

/** Whether the request has text where a parameter takes a number, or other words. */
function refusesText(operation: Operation, own: readonly Segment[]): boolean {
  const segments = segmentsOf(operation.path);
  return operation.parameters.some((parameter) => {
    const at = parameter.in === 'path' ? segments.indexOf(`{${parameter.name}}`) : -1;
    const given = at < 0 ? undefined : own.at(at - segments.length);
    if (!given || given.end !== undefined) return false;
    const choices = choicesOf(parameter);
    return choices ? !choices.includes(given.start) : isNever(parameter.shape, ['string']) && /\D/.test(given.start);
  });
}

function takesSegments(operation: Operation): boolean {
  return lastParameter(operation)?.written['x-multi-segment'] === true;
}

function hasPathsBelow({ path }: Operation, listed: readonly Listed[]): boolean {
  const unnamed = (text: string): string => text.replace(/\{[^{}]*\}/g, '{}');
  const upToParameter = unnamed(path.slice(0, path.lastIndexOf('}') + 1));
  return listed.some(({ operation }) => unnamed(operation.path).startsWith(`${upToParameter}/`));
}

/** A base URL that is not known yet may hold the start of the path. */
function endsWith(listed: readonly Segment[], own: readonly Segment[]): boolean {
  const tail = listed.slice(listed.length - own.length);
  const fit = listed.length > own.length ? fitOf(own, tail) : undefined;
  return fit !== undefined && (fit.fixed > 0 || own.every(({ end }) => end !== undefined));
}
