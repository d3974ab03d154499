import { isUtf8 } from 'node:buffer';
import { archiveKindOf } from '../archive.ts';
import { DataError } from '../data-error.ts';
import { charsetOf, formatOf, isMtom, mediaTypeOf } from '../media-type.ts';

/** How much of a body `isSurelyFile` needs. */
export const OPENING_BYTES = 64 * 1024;

/** A file of these types can happen to hold nothing but ASCII, and is no less a file for that. */
const DOCUMENT_TYPE =
  /^(?:(?:image|audio|video|font)\/|application\/(?:pdf$|rtf$|postscript$|vnd\.(?:openxmlformats|oasis\.opendocument)))/;

/** The body is not text, or is an archive that does not hold one readable file. Unless a format was asked for, it is a file. */
export class NotData extends DataError {}

/** True if a body's type and first bytes show that it is a file. Otherwise only reading all of it can tell. */
export function isSurelyFile(opening: Buffer, contentType: string | undefined): boolean {
  if (opening.length === 0 || formatOf(contentType) !== undefined || isMtom(contentType, false)) return false;
  // Some upstreams send their errors as JSON under the type of the file that was asked for.
  if (isDocumentType(contentType)) return !opensAsJson(opening);
  return (
    !archiveKindOf(opening) && charsetOf(contentType) === undefined && !mayBeText(opening.subarray(0, OPENING_BYTES))
  );
}

export function isDocumentType(contentType: string | undefined): boolean {
  return DOCUMENT_TYPE.test(mediaTypeOf(contentType));
}

export function opensAsJson(opening: Buffer): boolean {
  return /^(?:\xef\xbb\xbf)?\s*(?:\{\s*["}]|\[)/.test(opening.toString('latin1', 0, 256));
}

/** UTF-16 by its byte order mark, or else UTF-8 that may stop in the middle of a character. */
export function mayBeText(opening: Buffer): boolean {
  if (/^(?:\xff\xfe|\xfe\xff)/.test(opening.toString('latin1', 0, 2))) return true;
  return [0, 1, 2, 3].some((cut) => isUtf8(opening.subarray(0, opening.length - cut)));
}
