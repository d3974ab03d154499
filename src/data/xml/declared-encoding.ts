import { DataError } from '../data-error.ts';
import { isKnownCharset } from '../text.ts';
import { withReferences } from './references.ts';

const DECLARATION = /^\s*<\?xml\s[^>]*?\bencoding\s*=\s*["']([\w.:-]+)["']/;
const LATIN_1 = /^(?:iso[-_]?8859-1|latin-?1|windows-1252|cp1252)$/i;
const TOKENS =
  /(?<cdata><!\[CDATA\[.*?\]\]>)|(?<plain><!--.*?-->|<\?.*?\?>)|(?<tag><(?:[^<>"']|"[^"]*"|'[^']*')*>)|[^<]+|</gs;

/** The bytes of XML in the encoding that it declares. Undefined if that is UTF-8, or if it declares none. Throws a DataError. */
export function inDeclaredEncoding(xml: string): { bytes: Buffer; charset: string } | undefined {
  const charset = DECLARATION.exec(xml)?.[1];
  if (charset === undefined || /^utf-?8$/i.test(charset)) return undefined;
  if (/^utf-?16(?:le|be)?$/i.test(charset)) {
    const bytes = Buffer.from(/16$/.test(charset) ? `\ufeff${xml}` : xml, 'utf16le');
    return { bytes: /be$/i.test(charset) ? bytes.swap16() : bytes, charset };
  }
  if (!isKnownCharset(charset)) throw new DataError('the XML declares an encoding that is not known');
  // All the others agree with ASCII, and XML can write any character as a reference.
  const foreign = LATIN_1.test(charset) ? /[^\0-\x7f\xa0-\xff]/gu : /[^\0-\x7f]/gu;
  return { bytes: Buffer.from(withoutForeign(xml, foreign), 'latin1'), charset };
}

function withoutForeign(xml: string, foreign: RegExp): string {
  if (xml.search(foreign) === -1) return xml;
  const refer = (text: string): string => withReferences(text, foreign);
  const asItIs = (text: string): string => {
    if (text.search(foreign) === -1) return text;
    throw new DataError('a name or comment in the XML has a character that cannot be written in its declared encoding');
  };
  return xml.replace(TOKENS, (token, cdata?: string, plain?: string, tag?: string) => {
    if (cdata) return cdata.replace(foreign, (character) => `]]>${refer(character)}<![CDATA[`);
    if (tag) return asItIs(tag.replace(/"[^"]*"|'[^']*'/g, refer));
    return plain ? asItIs(plain) : refer(token);
  });
}
