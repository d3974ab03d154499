import { type ErrorDetail, ParseOption, XmlDocument } from 'libxml2-wasm';
import {
  error as diagnostics,
  xmlCtxtSetErrorHandler,
  xmlFreeParserCtxt,
  xmlNewParserCtxt,
  xmlReadMemory,
} from 'libxml2-wasm/lib/libxml2.mjs';
import { DataError } from '../data-error.ts';
import { charsetOf } from '../media-type.ts';
import { decodeText } from '../text.ts';
import type { XmlReading } from './mapping.ts';

// HUGE lifts the fixed limits on depth and on the length of a text, for which we have our own. Entities stay bounded.
const OPTIONS =
  ParseOption.XML_PARSE_NOENT |
  ParseOption.XML_PARSE_NO_XXE |
  ParseOption.XML_PARSE_NONET |
  ParseOption.XML_PARSE_DTDATTR |
  ParseOption.XML_PARSE_NOCDATA |
  ParseOption.XML_PARSE_SKIP_IDS |
  ParseOption.XML_PARSE_COMPACT |
  ParseOption.XML_PARSE_HUGE;

const LONGEST_OPENING = 1024;
const LATE_DECLARATION = /^(\xef\xbb\xbf)?([ \t\r\n]+)(?:\xef\xbb\xbf)?(<\?xml\s[^>]*>)/;

/** These break only the rules for namespaces. The document is well-formed, and its names are read as written. */
const LOOSE_NAMESPACE = /^Namespace prefix|^xmlns.* is not a valid URI/;

/** libxml2's messages quote the document, so they are put in other words. The first match counts. */
const CAUSES: [RegExp, string][] = [
  [/^Opening and ending tag mismatch/, 'a closing tag does not match the open element'],
  [/^Premature end|^(CData section|Comment) not (finished|terminated)/, 'it ends before it is complete'],
  [/^Start tag expected|^Document is empty/, 'it does not start with an element'],
  [/^Extra content/, 'something follows the root element'],
  [/^Entity .* not defined/, 'an entity is not declared in the document'],
  [/^Maximum entity|^Detected an entity reference loop/, 'its entities expand too far'],
  [/^(xmlParse)?EntityRef/, 'an & is not written as &amp;'],
  [/^Namespace prefix/, 'a namespace prefix is not declared'],
  [/^xmlns/, 'a namespace is not a valid URI'],
  [/^Unsupported encoding/, 'its declared encoding is not known'],
  [/^Invalid bytes/, 'it has bytes that are not valid in its encoding'],
  [/^Blank needed/, 'its declaration is malformed, or names an encoding that its bytes are not in'],
  [/^XML declaration allowed only/, 'something comes before the XML declaration'],
  [/^(Namespaced )?Attribute .* redefined/, 'an attribute is repeated'],
  [/^AttValue|^attributes construct|^Specification mandates|^Unescaped '<'/, 'an attribute is malformed'],
  [/^StartTag|^Couldn't find end of Start Tag/, 'a tag is malformed, or a < is not written as &lt;'],
  [/invalid (xml)?Char|^Char 0x/i, 'it has a character that XML does not allow'],
];

/** A well-formed document with its entities expanded, which the caller must dispose of. Throws a DataError. */
export function parseXml(bytes: Uint8Array, { contentType, nesting }: XmlReading): XmlDocument {
  // As in RFC 7303, a charset in the Content-Type wins over the document's own declaration.
  const { document, errors } = charsetOf(contentType)
    ? parse(declarationFirst(Buffer.from(decodeText(bytes, contentType))), 'utf-8')
    : parse(declarationFirst(bytes), null);
  // libxml2 reports only so many lesser errors, and under a DOCTYPE an undeclared entity could be among the rest.
  const fault = errors.find(({ message }) => document?.dtd || !LOOSE_NAMESPACE.test(message));
  if (document && !fault && !declaresExternalEntity(document)) return document;
  document?.dispose();
  if (fault || !document) throw refusal(fault, nesting);
  throw new DataError('the XML declares an external entity, and nothing external is ever fetched');
}

/** Templates often leave a blank line before the declaration. It is moved behind it, so that lines keep their numbers. */
function declarationFirst(bytes: Uint8Array): Uint8Array {
  const start = Buffer.from(bytes.subarray(0, LONGEST_OPENING)).toString('latin1');
  const [opening, mark = '', space, declaration] = LATE_DECLARATION.exec(start) ?? [];
  if (opening === undefined) return bytes;
  return Buffer.concat([Buffer.from(mark + declaration + space, 'latin1'), bytes.subarray(opening.length)]);
}

/** `XmlDocument.fromBuffer` would discard the document at any error. */
function parse(bytes: Uint8Array, encoding: string | null): { document?: XmlDocument; errors: ErrorDetail[] } {
  const parser = xmlNewParserCtxt();
  const details: ErrorDetail[] = [];
  const slot = diagnostics.storage.allocate(details);
  try {
    xmlCtxtSetErrorHandler(parser, diagnostics.errorCollector, slot);
    const pointer = xmlReadMemory(parser, bytes, null, encoding, OPTIONS);
    const documents = XmlDocument as unknown as { getInstance(pointer: number): XmlDocument };
    return {
      document: pointer === 0 ? undefined : documents.getInstance(pointer),
      errors: details.filter(({ level }) => level > 1),
    };
  } finally {
    diagnostics.storage.free(slot);
    xmlFreeParserCtxt(parser);
  }
}

export function nestsTooDeep(nesting: number): DataError {
  return new DataError(`the XML nests deeper than limits.nesting (${nesting})`);
}

function refusal(first: ErrorDetail | undefined, nesting: number): DataError {
  if (first === undefined || /^out of memory/i.test(first.message))
    return new DataError('the XML is too large to read');
  if (first.message.startsWith('Excessive depth')) return nestsTooDeep(nesting);
  const cause = CAUSES.find(([pattern]) => pattern.test(first.message))?.[1] ?? 'it is not well-formed';
  return new DataError(`the XML cannot be read at line ${first.line}, column ${first.col}: ${cause}`);
}

/** libxml2 expands such an entity to nothing, without a word. It shows declarations only by writing them out. */
function declaresExternalEntity(document: XmlDocument): boolean {
  if (document.dtd === null) return false;
  const written = document.toString({ format: false }).replace(/<!--.*?-->/gs, '');
  return /<!ENTITY [^\s%]+ (?:SYSTEM|PUBLIC) /.test(written);
}
