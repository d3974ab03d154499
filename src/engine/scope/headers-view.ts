import { type JsonObject, setOwn } from '../../data/json.ts';
import { View } from '../../values/value.ts';
import { readableHeader } from '../message/header-text.ts';
import type { HeaderFields } from '../ports/upstream.ts';

/** Headers in any letter case. Repeats are joined, except for `set-cookie`, which is always a list. */
export class HeadersView extends View {
  readonly #headers: HeaderFields;

  constructor(headers: HeaderFields) {
    super();
    this.#headers = headers;
  }

  get(key: string): string | string[] | undefined {
    const name = key.toLowerCase();
    if (name !== 'set-cookie') return readableHeader(this.#headers, name);
    const cookies = this.#headers[name];
    return cookies === undefined ? undefined : [cookies].flat();
  }

  toJson(): JsonObject {
    const object: JsonObject = {};
    for (const name of Object.keys(this.#headers)) {
      const value = this.get(name);
      if (value !== undefined) setOwn(object, name, value);
    }
    return object;
  }
}
