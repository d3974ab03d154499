import { DataError } from '../data-error.ts';
import type { StoredBytes } from './bytes.ts';

/** The name of a file that came with none. */
export const UNNAMED = 'file';
export const UNTYPED = 'application/octet-stream';
/** How messages speak of a file that stands where it cannot. */
export const A_FILE = 'a file (base64() turns one into text)';

const CONTENT_TYPE = /^[\w!#$%&'*+.^`|~-]+\/[\w!#$%&'*+.^`|~-]+(?:[ \t]*;[\t\x20-\x7e]*)?$/;

export class FileInJson extends DataError {
  constructor() {
    super(`JSON cannot hold ${A_FILE}`);
  }
}

/** A body that is not data, such as a PDF. Workflows read its three fields, and pass its bytes on as they came. */
export class FileValue {
  readonly name: string;
  /** Always fit to be a header. */
  readonly contentType: string;
  readonly size: number;
  readonly #bytes: Uint8Array | StoredBytes;

  constructor(bytes: Uint8Array | StoredBytes, name: string | undefined, contentType: string | undefined) {
    this.name = name || UNNAMED;
    this.contentType = contentType !== undefined && isContentType(contentType) ? contentType : UNTYPED;
    this.size = bytes instanceof Uint8Array ? bytes.length : bytes.size;
    this.#bytes = bytes;
  }

  get bytes(): Uint8Array | StoredBytes {
    return this.#bytes;
  }

  toJSON(): never {
    throw new FileInJson();
  }
}

export function isContentType(text: string): boolean {
  return CONTENT_TYPE.test(text);
}
