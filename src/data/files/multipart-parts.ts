import { DataError } from '../data-error.ts';
import { asBuffer } from './bytes.ts';

export interface Part {
  /** `name` is in lower case. The value has one character for each byte. */
  header(name: string): string | undefined;
  /** A view of the body, unless it came in base64. */
  content: Buffer;
}

const MOST_PARTS = 1000;
const LONGEST_HEAD = 16 * 1024;
/** After the boundary: two hyphens that end the body, or the end of the line. Anything else is content. */
const AFTER_BOUNDARY = /^(?:--[ \t]*(?:[\r\n]|$)|[ \t]*\r?\n)/;

/** The parts of a multipart body (RFC 2046, 5.1). Throws a DataError. */
export function splitParts(bytes: Uint8Array, boundary: string | undefined): Part[] {
  if (!boundary) throw new DataError('its multipart Content-Type names no boundary');
  const body = asBuffer(bytes);
  const opening = findDelimiter(body, `--${boundary}`, 0);
  if (!opening) throw new DataError('the multipart body is cut off, or lacks the boundary that its Content-Type names');
  // Whatever comes before the first boundary is passed over, which must not be the fate of a part.
  const preamble = body.toString('latin1', 0, Math.min(opening.start, LONGEST_HEAD));
  if (preamble.includes(`--${boundary}`) || /content-disposition:/i.test(preamble))
    throw new DataError('the first part of the multipart body has no boundary before it');
  // Some senders end their lines in a bare LF.
  const lineEnd = body[opening.end - 2] === 0x0d ? '\r\n' : '\n';
  const parts: Part[] = [];
  for (let last = opening; !last.closes; ) {
    if (parts.length === MOST_PARTS) throw new DataError(`the multipart body has more than ${MOST_PARTS} parts`);
    const next = findDelimiter(body, `${lineEnd}--${boundary}`, last.end);
    if (!next) throw new DataError(`the multipart body is cut off in part ${parts.length + 1}`);
    parts.push(readPart(body.subarray(last.end, next.start), lineEnd, parts.length + 1));
    last = next;
  }
  return parts;
}

function findDelimiter(
  body: Buffer,
  delimiter: string,
  from: number,
): { start: number; end: number; closes: boolean } | undefined {
  for (let start = body.indexOf(delimiter, from, 'latin1'); start !== -1; ) {
    const after = start + delimiter.length;
    const rest = AFTER_BOUNDARY.exec(body.toString('latin1', after, after + 64))?.[0];
    if (rest) return { start, end: after + rest.length, closes: rest.startsWith('--') };
    start = body.indexOf(delimiter, after, 'latin1');
  }
  return undefined;
}

function readPart(part: Buffer, lineEnd: string, number: number): Part {
  // A part may have no headers, or no content and so no blank line.
  const opening = lineEnd + part.toString('latin1', 0, LONGEST_HEAD) + (part.length < LONGEST_HEAD ? lineEnd : '');
  const gap = opening.indexOf(lineEnd + lineEnd);
  if (gap === -1) throw new DataError(`the headers of part ${number} of the multipart body do not end`);
  const head = opening.slice(0, gap).replace(/\r?\n[ \t]+/g, ' ');
  const header = (name: string): string | undefined =>
    new RegExp(`\n${name}:[ \t]*([^\r\n]*)`, 'i').exec(head)?.[1]?.replace(/(?<![ \t])[ \t]+$/, '');
  const content = part.subarray(gap + lineEnd.length);
  const coding = header('content-transfer-encoding')?.toLowerCase() ?? 'binary';
  if (coding === 'base64') return { header, content: Buffer.from(content.toString('latin1'), 'base64') };
  if (['binary', '8bit', '7bit'].includes(coding)) return { header, content };
  throw new DataError(
    `part ${number} of the multipart body has a Content-Transfer-Encoding other than binary or base64`,
  );
}
