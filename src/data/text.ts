import { createRequire } from 'node:module';
import type * as Encoding from '@exodus/bytes/encoding.js';
import { DataError } from './data-error.ts';
import { lineAt } from './line-at.ts';
import { charsetOf } from './media-type.ts';

const require = createRequire(import.meta.url);
const UTF8_LABEL = /^utf-?8$/i;
const STRICT = { fatal: true, ignoreBOM: true };
const utf8 = new TextDecoder('utf-8', STRICT);

/** Loaded only for text that is not plain UTF-8. Node's own TextDecoder gets windows-1252 wrong. */
const encodings = (): typeof Encoding => require('@exodus/bytes/encoding.js');

/** Bytes that the charset does not have. */
export class WrongCharset extends DataError {}

/** Reads bytes by their BOM, else by the charset of `contentType`, else as UTF-8. Throws a DataError. */
export function decodeText(bytes: Uint8Array, contentType?: string): string {
  const marked = (bytes[0] ?? 0) >= 0xef ? encodings().getBOMEncoding(bytes) : null;
  const decoder = strictDecoder(marked ?? charsetOf(contentType));
  try {
    const text = decoder.decode(bytes);
    return marked ? text.slice(1) : text;
  } catch {
    const lenient = encodings().legacyHookDecode(bytes, decoder.encoding);
    throw wrongCharset(lineAt(lenient, lenient.indexOf('\ufffd')), decoder.encoding);
  }
}

export function wrongCharset(line: number, encoding: string): WrongCharset {
  return new WrongCharset(`line ${line} has bytes that are not valid ${encoding.toUpperCase()}`);
}

/** For a file that is read in parts, the first of which is `opening`. It picks the charset as `decodeText` does. */
export function streamDecoder(opening: Uint8Array, charset: string | undefined, isStrict: boolean): typeof utf8 {
  const { encoding } = strictDecoder(encodings().getBOMEncoding(opening) ?? charset);
  return new (encodings().TextDecoder)(encoding, { fatal: isStrict });
}

/** A decoder that throws on bytes that its charset does not have, and takes a BOM for text. */
export function strictDecoder(charset: string | undefined): typeof utf8 {
  if (charset === undefined || UTF8_LABEL.test(charset)) return utf8;
  try {
    return new (encodings().TextDecoder)(charset, STRICT);
  } catch {
    throw new DataError('the Content-Type names a charset that is not known');
  }
}

export function isKnownCharset(charset: string): boolean {
  return ![null, 'replacement'].includes(encodings().normalizeEncoding(charset));
}
