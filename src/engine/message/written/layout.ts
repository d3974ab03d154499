import { DataError } from '../../../data/data-error.ts';
import type { Value } from '../../../values/value.ts';

/**
 * Stands for a `${…}` in a skeleton: the text of a body as its author wrote it, with one such character for each value.
 * Each format reads a skeleton and says, hole by hole, what kind of place it is.
 */
export const HOLE = '\0';

export interface Place {
  /** Throws a DataError, worded to follow the value's name, if the text cannot stand here. */
  escape(text: string, value: Value): string;
  /** Null, a list or an object may stand here, and reaches `escape` as JSON. */
  readonly takesData?: boolean;
  /** No value at all can stand here safely, for this reason. */
  readonly fault?: string;
}

export interface Layout {
  readonly places: readonly Place[];
  /** Where a value changes the text around it, as by needing quotes: the body, from each place's escaped text. */
  assemble?(texts: readonly string[]): string;
}

export const AS_IT_IS: Place = { escape: (text) => text };

/** The body, from the escaped text for each hole. Throws a DataError. */
export function assemble(skeleton: string, layout: Layout, texts: readonly string[]): string {
  let next = 0;
  return layout.assemble?.(texts) ?? skeleton.replaceAll(HOLE, () => texts[next++] as string);
}

/** The same place for each hole in a piece of a skeleton. */
export function everyHole(piece: string, place: Place): Place[] {
  return Array(piece.split(HOLE).length - 1).fill(place);
}

/** The places of a whole skeleton. Every hole must be inside one of the matches of `tokens`. */
export function placesByToken(
  skeleton: string,
  tokens: RegExp,
  placesOf: (token: RegExpExecArray) => Place[],
): Place[] {
  return [...skeleton.matchAll(tokens)].flatMap((token) => (token[0].includes(HOLE) ? placesOf(token) : []));
}

/** The places of a document that is itself text in another, such as JSON in a form's field. */
export function nestedIn(outer: Place, inner: readonly Place[]): Place[] {
  return inner.map((place) => ({ ...place, escape: (text, value) => outer.escape(place.escape(text, value), value) }));
}

/** For a place that has no escapes. */
export function refusing(forbidden: RegExp, complaint: string): Place {
  return {
    escape(text) {
      if (forbidden.test(text)) throw new DataError(complaint);
      return text;
    },
  };
}

export function faulty(fault: string): Place {
  return { ...AS_IT_IS, fault };
}

/** The places in quoted text that has backslash escapes. */
export function betweenQuotes(quoted: string, place: Place): Place[] {
  const afterBackslash = faulty('follows a lone backslash, which would undo its escaping. For a backslash, write two');
  return placesByToken(quoted, /\\.|\0/gs, ([token]) => [token === HOLE ? place : afterBackslash]);
}
