import type { JsonObject } from '../../data/json.ts';

/** Shorter text turns up in data by chance, and would then change with the secret. */
const SHORTEST = 8;
/** JSON text never holds this character raw. */
const MARK = '\u0001';

/** Puts the names of secrets in place of their values, so that a journal holds none and outlasts their rotation. */
export class SecretMask {
  /** The longest first, since one secret can be part of another. */
  readonly #forms: [text: string, name: string][];
  readonly #byName: Map<string, string>;

  constructor(secrets: JsonObject) {
    this.#forms = Object.entries(secrets)
      .map(([name, value]) => [name, String(value)] as const)
      .filter(([, value]) => value.length >= SHORTEST)
      .flatMap(([name, value]): [string, string][] => [
        [JSON.stringify(value).slice(1, -1), `json:${encodeURIComponent(name)}`],
        [encodeURIComponent(value.toWellFormed()), `url:${encodeURIComponent(name)}`],
      ])
      .sort(([a], [b]) => b.length - a.length);
    this.#byName = new Map(this.#forms.map(([text, name]) => [name, text]));
  }

  hide(text: string): string {
    let hidden = text;
    for (const [form, name] of this.#forms) {
      if (!hidden.includes(form)) continue;
      const parts = hidden.split(MARK);
      hidden = parts.map((part, at) => (at % 2 ? part : part.replaceAll(form, MARK + name + MARK))).join(MARK);
    }
    return hidden;
  }

  /** Throws if a secret has left the configuration. */
  reveal(text: string): string {
    return text
      .split(MARK)
      .map((part, at) => (at % 2 ? this.#valueOf(part) : part))
      .join('');
  }

  #valueOf(name: string): string {
    const value = this.#byName.get(name);
    if (value === undefined) throw new Error('The journal names a secret that the configuration no longer has.');
    return value;
  }
}
