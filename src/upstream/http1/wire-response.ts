import { NO_BYTES } from '../../data/files/bytes.ts';
import { setOwn } from '../../data/json.ts';
import type { HeaderFields, UpstreamResponse } from '../../engine/ports/upstream.ts';

const SPACE = 0x20;

/** A response whose headers are cut out of its head only when they are read. Most workflows read none. */
export class WireResponse implements UpstreamResponse {
  readonly status: number;
  readonly contentType: string | undefined;
  body: Buffer = NO_BYTES;
  /** The size of the body that follows, or 0 if that is not known. */
  declaredSize = 0;
  readonly #text: string;
  /** For each header: where its name starts and ends in the text, and where its value does. */
  readonly #positions: readonly number[];
  #headers: HeaderFields | undefined;

  constructor(status: number, text: string, positions: readonly number[]) {
    this.status = status;
    this.#text = text;
    this.#positions = positions;
    this.contentType = this.first('content-type');
  }

  get size(): number {
    return this.#text.length;
  }

  get headers(): HeaderFields {
    this.#headers ??= this.#collect();
    return this.#headers;
  }

  /** `name` is in lower case. */
  first(name: string): string | undefined {
    const positions = this.#positions;
    for (let at = 0; at < positions.length; at += 4) {
      const length = (positions[at + 1] as number) - (positions[at] as number);
      if (length === name.length && this.#nameAt(at) === name) return this.#valueAt(at);
    }
    return undefined;
  }

  announcesBody(): boolean {
    return Number(this.first('content-length') ?? 0) > 0 || this.first('transfer-encoding') !== undefined;
  }

  #collect(): HeaderFields {
    const headers: Record<string, string | string[]> = {};
    for (let at = 0; at < this.#positions.length; at += 4) {
      const name = this.#nameAt(at);
      const earlier = Object.hasOwn(headers, name) ? headers[name] : undefined;
      if (Array.isArray(earlier)) earlier.push(this.#valueAt(at));
      else setOwn(headers, name, earlier === undefined ? this.#valueAt(at) : [earlier, this.#valueAt(at)]);
    }
    return headers;
  }

  #nameAt(at: number): string {
    return this.#text.slice(this.#positions[at], this.#positions[at + 1]).toLowerCase();
  }

  /** Without the blanks at its end. `trimEnd` would also take byte A0, which can end a character in UTF-8. */
  #valueAt(at: number): string {
    const start = this.#positions[at + 2] as number;
    let end = this.#positions[at + 3] as number;
    while (end > start && this.#text.charCodeAt(end - 1) <= SPACE) end--;
    return this.#text.slice(start, end);
  }
}
