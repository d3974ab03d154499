import { DataError } from '../../../data/data-error.ts';
import { withReferences } from '../../../data/xml/references.ts';
import { JSON_VALUE } from './json.ts';
import { betweenQuotes, everyHole, HOLE, nestedIn, type Place, placesByToken, refusing } from './layout.ts';
import { NAME, withHyphensApart } from './xml.ts';

const IN_TAG = `(?:=\\s*"[^"]*"|=\\s*'[^']*'|[^>])*`;
const TOKENS = new RegExp(
  [
    '<!--(?<comment>.*?)(?:-->|$)',
    `(?<opening><(?<element>script|style)(?=[\\s/>])${IN_TAG})>?(?<code>.*?)(?=</\\k<element>|$)`,
    `(?<tag><[a-z/!?\\0]${IN_TAG})`,
    '\\0',
  ].join('|'),
  'gis',
);
const ATTRIBUTES = /(?<name>[^\s"'<>/=]+)(?:\s*=\s*(?<value>"[^"]*"|'[^']*'|\S*))?/g;
const SCRIPT_TOKENS = /(?<comment>\/\/[^\n]*|\/\*.*?\*\/)|(?<quote>["'`])(?:\\.|(?!\k<quote>)[^\\])*\k<quote>?|\0/gs;
const LINK_ATTRIBUTE = /^(?:href|src|action|formaction|data|xlink:href)$/;

const TEXT: Place = { escape: (text) => withReferences(text, /[&<>"']/g) };
const UNQUOTED_ATTRIBUTE: Place = { escape: (text) => withReferences(text, /[&<>"'`=\t\n\f\r ]/g) };
/** With nothing after its `=`, an attribute would take the next one for its value. */
const WHOLE_UNQUOTED_ATTRIBUTE: Place = { escape: (text, value) => UNQUOTED_ATTRIBUTE.escape(text, value) || '""' };
const COMMENT: Place = { escape: (text) => withHyphensApart(withReferences(text, /[<>]/g)) };
const STYLE = refusing(/[;{}<>\\"'\r\n]|\/\*|\*\//, 'has a character that would end its place in a style');

/** All punctuation is escaped, so that the text is harmless even if a regular expression's quote has misled the scan. */
const SCRIPT_STRING: Place = {
  escape: (text) =>
    text.replace(/[^\w \xa0-\u2027\u202a-\uffff]/g, (mark) => `\\u${mark.charCodeAt(0).toString(16).padStart(4, '0')}`),
};
const SCRIPT_VALUE: Place = {
  takesData: true,
  escape: (text, value) =>
    JSON_VALUE.escape(text, value).replace(
      /"(?:[^"\\]|\\.)*"/g,
      (quoted) => `"${SCRIPT_STRING.escape(JSON.parse(quoted), value)}"`,
    ),
};
const START_OF_LINK: Place = {
  escape(text) {
    // Browsers pass over spaces and control characters here.
    if (/^javascript:/i.test(text.replace(/[\0- ]/g, ''))) throw new DataError('is a link that would run as a script');
    return text;
  },
};

export function htmlPlaces(skeleton: string): Place[] {
  return placesByToken(skeleton, TOKENS, ({ groups: { comment, opening, element, code = '', tag } = {} }) => {
    if (comment !== undefined) return everyHole(comment, COMMENT);
    if (opening === undefined) return tag === undefined ? [TEXT] : tagPlaces(tag);
    return [
      ...tagPlaces(opening),
      ...(element?.toLowerCase() === 'style' ? everyHole(code, STYLE) : scriptPlaces(code)),
    ];
  });
}

function tagPlaces(tag: string): Place[] {
  return placesByToken(tag, ATTRIBUTES, ({ groups: { name = '', value = '' } = {} }) => [
    ...everyHole(name, NAME),
    ...attributePlaces(name.toLowerCase(), value),
  ]);
}

function attributePlaces(name: string, written: string): Place[] {
  const isQuoted = /^["']/.test(written);
  const content = isQuoted ? written.slice(1) : written;
  const place = isQuoted ? TEXT : written === HOLE ? WHOLE_UNQUOTED_ATTRIBUTE : UNQUOTED_ATTRIBUTE;
  if (name.startsWith('on')) return nestedIn(place, scriptPlaces(content));
  if (name === 'srcdoc') return nestedIn(place, htmlPlaces(content));
  if (name === 'style') return nestedIn(place, everyHole(content, STYLE));
  const startsLink = LINK_ATTRIBUTE.test(name) && content.trimStart().startsWith(HOLE);
  return startsLink ? nestedIn(place, everyHole(content, START_OF_LINK)) : everyHole(content, place);
}

export function scriptPlaces(code: string): Place[] {
  return placesByToken(code, SCRIPT_TOKENS, ({ 0: token, groups }) => {
    if (token === HOLE) return [SCRIPT_VALUE];
    return groups?.comment === undefined ? betweenQuotes(token, SCRIPT_STRING) : everyHole(token, SCRIPT_STRING);
  });
}
