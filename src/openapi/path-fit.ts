import { unescapePercents } from '../shapes/from-schema.ts';
import { segmentsOf } from './servers.ts';

/** One segment of a path: its text, or the text at both ends of the values in it. */
export interface Segment {
  readonly start: string;
  /** Undefined if it is all text. */
  readonly end: string | undefined;
}

/** How well a request's path fits a document's. */
export interface Fit {
  /** How many of the request's values would have to spell a fixed part of the document's path. */
  readonly guesses: number;
  /** How many characters of the document's path are fixed, and matched. */
  readonly fixed: number;
}

/** In `path`, each value is written as a `{placeholder}`. */
export function parseSegments(path: string): Segment[] {
  return segmentsOf(path).map(parseSegment);
}

export function parseSegment(text: string): Segment {
  const [start = '', ...rest] = text.split(/\{[^{}]*\}/).map(unescapePercents);
  return { start, end: rest.at(-1) };
}

export function fitOf(asked: readonly Segment[], listed: readonly Segment[]): Fit | undefined {
  if (asked.length !== listed.length) return undefined;
  const fit = { guesses: 0, fixed: 0 };
  for (const [index, segment] of listed.entries()) {
    const given = asked[index] as Segment;
    if (!canBeEqual(given, segment)) return undefined;
    if (given.end !== undefined && fixedLength(given) < fixedLength(segment)) fit.guesses++;
    else fit.fixed += fixedLength(segment);
  }
  return fit;
}

/** The fit if the last parameter of `listed` takes several segments, as a file's path or a branch's name does. */
export function spanningFit(asked: readonly Segment[], listed: readonly Segment[]): Fit | undefined {
  const at = listed.findLastIndex(({ end }) => end !== undefined);
  const [first, last] = [asked[at], asked[at + asked.length - listed.length]];
  if (!first || !last || asked.length <= listed.length) return undefined;
  const joined = { start: first.start, end: last.end ?? last.start };
  return fitOf(asked.toSpliced(at, asked.length - listed.length + 1, joined), listed);
}

export function canBeEqual(a: Segment, b: Segment): boolean {
  if (a.end === undefined) {
    if (b.end === undefined) return a.start === b.start;
    return a.start.length > fixedLength(b) && a.start.startsWith(b.start) && a.start.endsWith(b.end);
  }
  if (b.end === undefined) return canBeEqual(b, a);
  return (
    (a.start.startsWith(b.start) || b.start.startsWith(a.start)) && (a.end.endsWith(b.end) || b.end.endsWith(a.end))
  );
}

function fixedLength({ start, end = '' }: Segment): number {
  return start.length + end.length;
}
