import { DataError } from '../../../data/data-error.ts';
import { betweenQuotes, everyHole, HOLE, nestedIn, type Place, placesByToken, refusing } from './layout.ts';

/** A string, or a hole outside one. */
const TOKENS = /"(?:[^"\\]|\\.)*"?|\0/gs;
const OPENS_AS_JSON = /^\s*(?:\{\s*"|\[\s*[{"])/;
const CALLS_JOIN = /\bjoin\(/;

export const JSON_STRING: Place = { escape: (text) => JSON.stringify(text).slice(1, -1) };

export const JSON_VALUE: Place = { takesData: true, escape: (text) => oneLineOfJson(text, text) };

/** `[${join(ids, ',')}]` is meant to give several items. Any other value between brackets is one item. */
const WHOLE_LIST: Place = {
  takesData: true,
  escape: (text, { source }) => oneLineOfJson(text, CALLS_JOIN.test(String(source)) ? `[${text}]` : text),
};

const PART_OF_NUMBER = refusing(/[^\d.eE+-]/, 'stands within a JSON number, but is not digits');

const FORM_FIELD: Place = { escape: (text) => encodeURIComponent(text.toWellFormed()) };

/** For JSON and NDJSON alike: no value adds a line. */
export function jsonPlaces(skeleton: string): Place[] {
  return placesByToken(skeleton, TOKENS, ({ 0: token, index }) => {
    if (token !== HOLE) return betweenQuotes(token, JSON_STRING);
    const [before, after] = [skeleton.slice(0, index), skeleton.slice(index + 1)];
    if (/[\d.\0-]$/.test(before.slice(-1)) || /^[\d.eE\0]/.test(after)) return [PART_OF_NUMBER];
    return [before.trimEnd().endsWith('[') && after.trimStart().startsWith(']') ? WHOLE_LIST : JSON_VALUE];
  });
}

/** The places in `outer`'s text, if the author has written JSON there. */
export function ifJsonIn(outer: Place, skeleton: string): Place[] | undefined {
  return OPENS_AS_JSON.test(skeleton) ? nestedIn(outer, jsonPlaces(skeleton)) : undefined;
}

export function formPlaces(skeleton: string): Place[] {
  return placesByToken(
    skeleton,
    /(?<==)[^&]+|\0/g,
    ([field]) => ifJsonIn(FORM_FIELD, field) ?? everyHole(field, FORM_FIELD),
  );
}

function oneLineOfJson(text: string, document: string): string {
  try {
    JSON.parse(document);
  } catch {
    throw new DataError('stands outside quotes, but is not one JSON value. Put quotes around it, or use toJson()');
  }
  // In valid JSON, a line break can only be spacing.
  return text.replace(/[\r\n]+/g, ' ').trim();
}
