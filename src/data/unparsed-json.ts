import type { Json } from './json.ts';
import { parseJson } from './json-text.ts';

/**
 * A valid JSON document in UTF-8, on its way from an upstream into a reply. It is not a `Json`, and never stands in
 * for one: whatever wants to look into it takes `value`.
 */
export class UnparsedJson {
  readonly bytes: Uint8Array;
  #value: Json | undefined;

  constructor(bytes: Uint8Array) {
    this.bytes = bytes;
  }

  get value(): Json {
    this.#value ??= parseJson(new TextDecoder().decode(this.bytes), { nesting: Number.POSITIVE_INFINITY });
    return this.#value;
  }
}
