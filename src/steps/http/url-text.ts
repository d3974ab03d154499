import type { TextFields, TextPlace } from '../../engine/message/text-fields.ts';

const halfSurrogate = (text: string): string | undefined =>
  text.isWellFormed() ? undefined : 'holds half of a surrogate pair';

export const queryPlace: TextPlace = {
  name: 'a query',
  takesLists: true,
  keyFault: halfSurrogate,
  textFault: halfSurrogate,
};

export const queryValuePlace: TextPlace = { ...queryPlace, takesLists: false };

export const segmentPlace: TextPlace = {
  name: "a URL's path",
  takesLists: false,
  textFault: (text) =>
    text === '' ? 'is empty' : text === '.' || text === '..' ? 'is "." or ".."' : halfSurrogate(text),
};

export const hostPlace: TextPlace = {
  name: "a URL's host",
  takesLists: false,
  textFault: (text) => (/^[a-z\d_.-]+(?::\d+)?$/i.test(text) ? undefined : 'holds more than a host name'),
};

/** Escapes only what cannot be sent at all, so that signed links keep their bytes. */
export function escapeUnsendable(text: string): string {
  return text.replace(/[^\x21-\x7e]+/g, (run) => encodeURIComponent(run.toWellFormed()));
}

export function appendQuery(path: string, fields: TextFields): string {
  let result = path;
  let separator = !path.includes('?') ? '?' : path.endsWith('?') ? '' : '&';
  for (const key in fields) {
    const given = fields[key] as string | string[];
    for (const text of typeof given === 'string' ? [given] : given) {
      result += `${separator}${encodeURIComponent(key)}=${encodeURIComponent(text)}`;
      separator = '&';
    }
  }
  return result;
}

/** Sets parameters in place of any with the same names, and leaves the others' bytes alone. */
export function replaceQuery(path: string, fields: TextFields): string {
  const start = path.indexOf('?');
  if (start === -1) return appendQuery(path, fields);
  const isReplaced = (pair: string): boolean =>
    [...new URLSearchParams(pair).keys()].some((key) => Object.hasOwn(fields, key));
  const kept = path
    .slice(start + 1)
    .split('&')
    .filter((pair) => pair !== '' && !isReplaced(pair));
  return appendQuery(path.slice(0, start + 1) + kept.join('&'), fields);
}
