import { parse } from 'content-type';
import { DataError } from './data-error.ts';
import { type Part, splitParts } from './files/multipart-parts.ts';
import { withCharset } from './media-type.ts';
import { unescapeBytes } from './percent-escapes.ts';
import { decodeText } from './text.ts';

const INCLUDE = /<((?:[\w.-]+:)?Include)\s[^<>]*?\bhref\s*=\s*["']cid:([^"']*)["'][^<>]*?(?:\/>|>\s*<\/\1\s*>)/g;

/** The XML of an MTOM message, with each attachment back in its place as base64. Throws a DataError. */
export function unwrapMtom(bytes: Uint8Array, contentType: string, charset?: string): string {
  const { boundary, start } = parse(contentType).parameters;
  const parts = splitParts(bytes, boundary);
  const byId = new Map(parts.map((part) => [bare(part.header('content-id') ?? ''), part]));
  const root = start === undefined ? parts[0] : byId.get(bare(start));
  if (!root) throw new DataError('the MTOM message lacks its main part');
  const included = new Set<Part>();
  const rootType = charset ? withCharset(undefined, charset) : root.header('content-type');
  return decodeText(root.content, rootType).replace(INCLUDE, (_, _name, id: string) => {
    const attachment = byId.get(unescapeBytes(id));
    if (!attachment) throw new DataError('the MTOM message lacks an attachment that its XML includes');
    // XOP forbids it, and it would let a small message grow without bound.
    if (included.has(attachment)) throw new DataError('the MTOM message includes one attachment twice');
    included.add(attachment);
    return attachment.content.toString('base64');
  });
}

function bare(contentId: string): string {
  return contentId.replace(/^<|>$/g, '');
}
