import { isAscii, isUtf8, transcode } from 'node:buffer';
import { asBuffer } from '../files/bytes.ts';
import { streamDecoder } from '../text.ts';

const BOM = Buffer.from('\ufeff');

/** Gives text that is known to be sound. A reader that only checks a file need not have it made. */
export type LazyText = () => string;

/** Turns the parts of a file into text. With no `bytes`, the file has ended. Undefined for bytes that its charset lacks. */
export interface PartDecoder {
  readonly encoding: string;
  decode(bytes?: Uint8Array): LazyText | undefined;
}

/** `opening` is the file's first part. */
export function partDecoder(opening: Uint8Array, charset: string | undefined): PartDecoder {
  const decoder = streamDecoder(opening, charset, true);
  if (decoder.encoding === 'utf-8') return new Utf8Decoder();
  return {
    encoding: decoder.encoding,
    decode(bytes) {
      try {
        const text = decoder.decode(bytes, { stream: bytes !== undefined });
        return () => text;
      } catch {
        return undefined;
      }
    },
  };
}

/** Once it meets one character beyond ASCII, V8's own decoder is as slow as parsing. `transcode` takes a quarter of that. */
class Utf8Decoder implements PartDecoder {
  readonly encoding = 'utf-8';
  /** The last part's bytes of a character that it did not complete. */
  #rest: Uint8Array = new Uint8Array();
  #isAtStart = true;

  decode(part?: Uint8Array): LazyText | undefined {
    if (!part) return this.#rest.length === 0 ? () => '' : undefined;
    const bytes = this.#rest.length > 0 ? Buffer.concat([this.#rest, part]) : asBuffer(part);
    const cut = [0, 1, 2, 3].find((count) => count <= bytes.length && isUtf8(bytes.subarray(0, bytes.length - count)));
    if (cut === undefined) return undefined;
    const whole = bytes.subarray(0, bytes.length - cut);
    // A copy, since the next part may overwrite this one.
    this.#rest = Buffer.from(bytes.subarray(whole.length));
    const text = this.#isAtStart && BOM.equals(whole.subarray(0, BOM.length)) ? whole.subarray(BOM.length) : whole;
    this.#isAtStart &&= whole.length === 0;
    return () => (isAscii(text) ? text.toString('latin1') : transcode(text, 'utf8', 'utf16le').toString('utf16le'));
  }
}
