import { parse } from 'content-type';
import { DataError } from './data-error.ts';
import { withCharset } from './media-type.ts';
import { decodeText } from './text.ts';

interface Part {
  header(name: string): string | undefined;
  content: Buffer;
}

const INCLUDE = /<((?:[\w.-]+:)?Include)\s[^<>]*?\bhref\s*=\s*["']cid:([^"']*)["'][^<>]*?(?:\/>|>\s*<\/\1\s*>)/g;

/** The XML of an MTOM message, with each attachment back in its place as base64. Throws a DataError. */
export function unwrapMtom(bytes: Uint8Array, contentType: string, charset?: string): string {
  const { boundary, start } = parse(contentType).parameters;
  if (!boundary) throw new DataError('its multipart Content-Type names no boundary');
  const parts = splitParts(Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length), boundary);
  const byId = new Map(parts.map((part) => [bare(part.header('content-id') ?? ''), part]));
  const root = start === undefined ? parts[0] : byId.get(bare(start));
  if (!root) throw new DataError('the MTOM message lacks its main part');
  const included = new Set<Part>();
  const rootType = charset ? withCharset(undefined, charset) : root.header('content-type');
  return decodeText(root.content, rootType).replace(INCLUDE, (_, _name, id: string) => {
    const attachment = byId.get(
      id.replace(/%([\da-f]{2})/gi, (_, hex) => String.fromCharCode(Number.parseInt(hex, 16))),
    );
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

function splitParts(body: Buffer, boundary: string): Part[] {
  const first = body.indexOf(`--${boundary}`);
  // Some senders end their lines in a bare LF.
  const lineEnd = body[body.indexOf('\n', first) - 1] === 0x0d ? '\r\n' : '\n';
  const delimiter = `${lineEnd}--${boundary}`;
  const parts: Part[] = [];
  for (let at = first + boundary.length + 2; body.toString('latin1', at, at + 2) !== '--'; ) {
    const end = first === -1 ? -1 : body.indexOf(delimiter, at);
    if (end === -1) throw new DataError('the MTOM message is cut off');
    parts.push(readPart(body.subarray(at, end), lineEnd));
    at = end + delimiter.length;
  }
  return parts;
}

function readPart(part: Buffer, lineEnd: string): Part {
  const gap = part.indexOf(lineEnd + lineEnd);
  const head = part.toString('latin1', 0, gap === -1 ? part.length : gap).replace(/\r?\n[ \t]+/g, ' ');
  const header = (name: string): string | undefined => new RegExp(`^${name}:(.*)`, 'im').exec(head)?.[1]?.trim();
  const content = part.subarray(gap === -1 ? part.length : gap + 2 * lineEnd.length);
  const coding = header('content-transfer-encoding')?.toLowerCase() ?? 'binary';
  if (coding === 'base64') return { header, content: Buffer.from(content.toString('latin1'), 'base64') };
  if (['binary', '8bit', '7bit'].includes(coding)) return { header, content };
  throw new DataError('a part of the MTOM message has a Content-Transfer-Encoding other than binary or base64');
}
