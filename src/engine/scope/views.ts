import { type JsonObject, setOwn } from '../../data/json.ts';
import { toPlain } from '../../values/paths.ts';
import { type Readable, View } from '../../values/value.ts';

/** A view that can list its fields. */
export abstract class ListedView extends View {
  protected abstract keys(): Iterable<string>;

  toJson(): JsonObject {
    const object: JsonObject = {};
    for (const key of this.keys()) {
      const value = this.get(key);
      if (value !== undefined) setOwn(object, key, toPlain(value));
    }
    return object;
  }
}

/** A view over fields that are already known, some of which may be views. */
export class FieldsView extends ListedView {
  readonly #fields: Readonly<Record<string, Readable | undefined>>;

  constructor(fields: Readonly<Record<string, Readable | undefined>>) {
    super();
    this.#fields = fields;
  }

  get(key: string): Readable | undefined {
    return Object.hasOwn(this.#fields, key) ? this.#fields[key] : undefined;
  }

  protected keys(): string[] {
    return Object.keys(this.#fields);
  }
}
