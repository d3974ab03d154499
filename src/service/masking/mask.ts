import { readNumber } from '../../data/exact-number.ts';
import { isJsonObject, type Json, scalarText } from '../../data/json.ts';
import { isNumberText, StandIns } from './stand-ins.ts';
import { TextSet } from './text-set.ts';

export const MASKED = '[masked]';

/** A shorter secret is masked only as a whole word and only as written, or ordinary text would become unreadable. */
const SHORT_SECRET = 6;
const ENCODED_RUN = /[\w+/%-]{6,}={0,2}/g;
const LETTER_OR_DIGIT = /[a-z\d]/i;

/** Gives what is written in place of a secret. */
export type Hide = (secret: string) => string;

/** Hides known secrets in text and data, also where they have been escaped or encoded. */
export class Mask {
  readonly #long: TextSet;
  readonly #short: TextSet;
  readonly #encoded: TextSet;
  readonly #secretsByForm: Map<string, string>;
  readonly #standIns: StandIns;

  constructor(secrets: Iterable<string>) {
    const known = [...new Set(secrets)].filter((secret) => secret.trim() !== '');
    const long = known.filter((secret) => secret.length >= SHORT_SECRET);
    this.#long = new TextSet(long.flatMap(escapedForms));
    this.#short = new TextSet(known.filter((secret) => secret.length < SHORT_SECRET).flatMap(escapedForms));
    this.#encoded = new TextSet(long.flatMap(encodedForms));
    // A value that was found both as written and as read counts as the one that was read, which is the shorter.
    const longestFirst = known.toSorted((a, b) => b.length - a.length);
    this.#secretsByForm = new Map(longestFirst.flatMap((secret) => escapedForms(secret).map((form) => [form, secret])));
    this.#standIns = new StandIns(known);
  }

  /** For data that a workflow will read again. */
  readonly standIn: Hide = (secret) => this.#standIns.for(secret);

  /** For a person to read. A number stays one, or the JSON around it could not be parsed. */
  readonly #label: Hide = (secret) => (isNumberText(secret) ? this.standIn(secret) : MASKED);

  text(text: string, hide = this.#label): string {
    const words = [...this.#short.spansIn(text)].filter(
      ([start, end]) => !LETTER_OR_DIGIT.test(text.charAt(start - 1) + text.charAt(end)),
    );
    let masked = '';
    let shownFrom = 0;
    for (const [start, end] of joined([...this.#long.spansIn(text), ...words])) {
      const found = text.slice(start, end);
      masked += text.slice(shownFrom, start) + hide(this.#secretsByForm.get(found) ?? found);
      shownFrom = end;
    }
    // The whole run goes, as the characters around a match hold bits of the secret too.
    return (masked + text.slice(shownFrom)).replace(ENCODED_RUN, (run) =>
      this.#encoded.spansIn(run).next().done ? run : hide(run),
    );
  }

  /** For text that was cut off, perhaps in the middle of a secret. */
  start(text: string): string {
    const masked = this.text(text);
    const cut = this.#long.cutOffAt(masked) ?? this.#encoded.cutOffAt(masked);
    return cut === undefined ? masked : masked.slice(0, cut) + MASKED;
  }

  json(value: Json, hide?: Hide): Json {
    return mapTexts(value, (text) => this.text(text, hide));
  }
}

/** The spans in order, with those that overlap made one. */
function joined(spans: [start: number, end: number][]): [start: number, end: number][] {
  const result: [number, number][] = [];
  for (const [start, end] of spans.sort(([a], [b]) => a - b)) {
    const last = result.at(-1);
    if (last && start < last[1]) last[1] = Math.max(last[1], end);
    else result.push([start, end]);
  }
  return result;
}

/** A copy with every key and scalar passed through `change`. A scalar keeps its type wherever it can. */
export function mapTexts(value: Json, change: (text: string) => string): Json {
  if (Array.isArray(value)) return value.map((item) => mapTexts(item, change));
  if (isJsonObject(value)) {
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [change(key), mapTexts(item, change)]));
  }
  const text = scalarText(value);
  const changed = text === undefined ? text : change(text);
  if (changed === undefined || changed === text) return value;
  return typeof value !== 'string' && isNumberText(changed) ? readNumber(changed) : changed;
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
