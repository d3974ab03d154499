import { isJsonObject, type Json, scalarText } from '../../data/json.ts';
import { TextSet } from './text-set.ts';

export const MASKED = '[masked]';

/** A shorter secret is masked only as a whole word and only as written, or ordinary text would become unreadable. */
const SHORT_SECRET = 6;
const ENCODED_RUN = /[\w+/%-]{6,}={0,2}/g;
const LETTER_OR_DIGIT = /[a-z\d]/i;

/** Hides known secrets in text and data, also where they have been escaped or encoded. */
export class Mask {
  readonly #long: TextSet;
  readonly #short: TextSet;
  readonly #encoded: TextSet;

  constructor(secrets: Iterable<string>) {
    const known = [...new Set(secrets)].filter((secret) => secret.trim() !== '');
    const long = known.filter((secret) => secret.length >= SHORT_SECRET);
    this.#long = new TextSet(long.flatMap(escapedForms));
    this.#short = new TextSet(known.filter((secret) => secret.length < SHORT_SECRET).flatMap(escapedForms));
    this.#encoded = new TextSet(long.flatMap(encodedForms));
  }

  text(text: string): string {
    const words = [...this.#short.spansIn(text)].filter(
      ([start, end]) => !LETTER_OR_DIGIT.test(text.charAt(start - 1) + text.charAt(end)),
    );
    let masked = '';
    let shownFrom = 0;
    for (const [start, end] of [...this.#long.spansIn(text), ...words].sort(([a], [b]) => a - b)) {
      if (start >= shownFrom) masked += text.slice(shownFrom, start) + MASKED;
      shownFrom = Math.max(shownFrom, end);
    }
    // The whole run goes, as the characters around a match hold bits of the secret too.
    return (masked + text.slice(shownFrom)).replace(ENCODED_RUN, (run) =>
      this.#encoded.spansIn(run).next().done ? run : MASKED,
    );
  }

  /** For text that was cut off, perhaps in the middle of a secret. */
  start(text: string): string {
    const masked = this.text(text);
    const cut = this.#long.cutOffAt(masked) ?? this.#encoded.cutOffAt(masked);
    return cut === undefined ? masked : masked.slice(0, cut) + MASKED;
  }

  json(value: Json): Json {
    return mapTexts(value, (text) => this.text(text));
  }
}

/** A copy with every key and scalar passed through `change`. A scalar that it leaves alone keeps its type. */
export function mapTexts(value: Json, change: (text: string) => string): Json {
  if (Array.isArray(value)) return value.map((item) => mapTexts(item, change));
  if (isJsonObject(value)) {
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [change(key), mapTexts(item, change)]));
  }
  const text = scalarText(value);
  const changed = text === undefined ? text : change(text);
  return changed === undefined || changed === text ? value : changed;
}

/** As it stands in JSON, a URL, a form and XML. */
function escapedForms(secret: string): string[] {
  const inJson = JSON.stringify(secret).slice(1, -1);
  const inUrl = encodeURIComponent(secret.toWellFormed());
  const inForm = new URLSearchParams({ _: secret }).toString().slice(2);
  const inXml = secret.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');
  return [
    secret,
    inJson,
    inJson.replaceAll('/', '\\/'),
    JSON.stringify(inJson).slice(1, -1),
    inUrl,
    inUrl.replace(/[!'()*]/g, (mark) => `%${mark.charCodeAt(0).toString(16).toUpperCase()}`),
    inForm,
    inXml,
    inXml.replaceAll('"', '&quot;'),
  ];
}

/** In hex and base64. Inside longer text, its base64 depends on its position modulo three. */
function encodedForms(secret: string): string[] {
  const bytes = Buffer.from(secret);
  const shifted = [0, 1, 2].map((shift) =>
    Buffer.concat([Buffer.alloc(shift), bytes])
      .toString('base64')
      .slice(Math.ceil((shift * 4) / 3), Math.floor(((shift + bytes.length) * 4) / 3)),
  );
  const inBase64 = shifted.flatMap((form) => [
    form,
    encodeURIComponent(form),
    form.replaceAll('+', '-').replaceAll('/', '_'),
  ]);
  return [...inBase64, bytes.toString('hex'), bytes.toString('hex').toUpperCase()];
}
