import { DataError } from '../../../data/data-error.ts';
import { NOT_XML_CHARACTER } from '../../../data/xml/names.ts';
import { withReferences } from '../../../data/xml/references.ts';
import { ifJsonIn } from './json.ts';
import { everyHole, nestedIn, type Place, placesByToken, refusing } from './layout.ts';

const TOKENS =
  /<!--(?<comment>.*?)(?:-->|$)|<!\[CDATA\[(?<cdata>.*?)(?:\]\]>|$)|(?<tag><(?:[^<>"']|"[^"]*"?|'[^']*'?)*)|\0/gs;
const OPENS_AS_MARKUP = /^\s*<[A-Za-z_?!]/;
/** Ends a CDATA section and begins the next. A parser joins their text. */
const SEAM = ']]><![CDATA[';

/** A comment has no escapes, and cannot hold `--`. */
export function withHyphensApart(text: string): string {
  return text.replace(/-(?=-|$)/g, '- ').replace(/^-/, ' -');
}

export const NAME = refusing(/[^\p{L}\p{M}\p{N}_.:-]/u, 'stands in a tag, outside quotes, but is not a name');

// A parser would turn a bare carriage return into a line feed, and any line break or tab in an attribute into a space.
const TEXT = xmlPlace((text) => withReferences(text, /[&<>"'\r]/g));
const ATTRIBUTE = xmlPlace((text) => withReferences(text, /[&<>"'\r\n\t]/g));
const COMMENT = xmlPlace(withHyphensApart);
const CDATA = xmlPlace((text) => {
  const inner = text.replaceAll(']]>', `]]${SEAM}>`).replaceAll('\r', ']]>&#13;<![CDATA[');
  // Together with the text beside it, either end of the value could make a `]]>`.
  return (/^\]?>/.test(text) ? SEAM : '') + inner + (text.endsWith(']') ? SEAM : '');
});

export function xmlPlaces(skeleton: string): Place[] {
  return placesByToken(skeleton, TOKENS, ({ groups: { comment, cdata, tag } = {} }) => {
    if (comment !== undefined) return everyHole(comment, COMMENT);
    if (cdata !== undefined) return cdataPlaces(cdata);
    if (tag === undefined) return [TEXT];
    return placesByToken(tag, /"[^"]*"?|'[^']*'?|\0/g, ([part]) => everyHole(part, part.length > 1 ? ATTRIBUTE : NAME));
  });
}

/** SOAP services often take a second document in CDATA, and parse it. A value must then stay text in both. */
function cdataPlaces(content: string): Place[] {
  if (OPENS_AS_MARKUP.test(content)) return nestedIn(CDATA, xmlPlaces(content));
  return ifJsonIn(CDATA, content) ?? everyHole(content, CDATA);
}

function xmlPlace(escapeText: (text: string) => string): Place {
  return {
    escape(text) {
      if (NOT_XML_CHARACTER.test(text)) throw new DataError('has a character that XML cannot hold');
      return escapeText(text);
    },
  };
}
