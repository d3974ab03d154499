import { DataError } from '../../data/data-error.ts';
import { type EncodedBody, encodeBody } from '../../data/encode-body.ts';
import type { Json } from '../../data/json.ts';
import { formatOf, mediaTypeOf } from '../../data/media-type.ts';
import type { Scope, Value } from '../../values/value.ts';

export const bodyFormats = ['json', 'form', 'xml', 'text'] as const;
export type WrittenFormat = (typeof bodyFormats)[number];

const ENTITIES: Record<string, string> = { '&': '&amp;', '<': '&lt;', '>': '&gt;', '"': '&quot;', "'": '&#39;' };

const ESCAPES: Record<string, ((text: string) => string) | undefined> = {
  xml: (text) => text.replace(/[&<>"']/g, (character) => ENTITIES[character] as string),
  json: (text) => JSON.stringify(text).slice(1, -1),
  form: (text) => encodeURIComponent(text.toWellFormed()),
};

/** What a document that its author wrote out as text starts with. */
const OPENINGS: Record<string, RegExp | undefined> = { xml: /^\s*</, json: /^\s*[{[]/, form: /^[^=]+=/ };

/** The body of a request, a message or a reply. */
export class MessageBody {
  readonly #value: Value;
  readonly #format: WrittenFormat | undefined;

  constructor(value: Value, format?: WrittenFormat) {
    this.#value = value;
    this.#format = format;
  }

  /** In a document written out as text, such as `<name>${name}</name>`, each value is escaped for its format. */
  evaluate(scope: Scope, contentType: string | undefined): Json | undefined {
    const { parts } = this.#value;
    if (!parts || parts.length < 2 || this.#formatFor('', contentType) !== 'text') return this.#value.evaluate(scope);
    const escapeText =
      ESCAPES[mediaTypeOf(contentType) === 'text/html' ? 'xml' : (formatOf(contentType) ?? '')] ?? String;
    return parts.map((part) => (typeof part === 'string' ? part : escapeText(part.text(scope, 'text') ?? ''))).join('');
  }

  encode(content: Json, contentType: string | undefined): EncodedBody {
    try {
      const encoded = encodeBody(content, this.#formatFor(content, contentType));
      if (contentType === undefined) return encoded;
      // The body is UTF-8, whatever charset a forwarded Content-Type had.
      return { body: encoded.body, contentType: contentType.replace(/(;\s*charset=)(?!"?utf-8)[^;]*/i, '$1utf-8') };
    } catch (error) {
      throw error instanceof DataError ? this.#value.refuse(`cannot be written as the body: ${error.message}`) : error;
    }
  }

  /** With no `format`, a Content-Type among the headers decides, so that the two never disagree. */
  #formatFor(content: Json, contentType: string | undefined): WrittenFormat {
    if (this.#format || contentType === undefined) return this.#format ?? 'json';
    const declared = formatOf(contentType);
    if (declared === undefined) return typeof content === 'string' ? 'text' : 'json';
    const opening = OPENINGS[declared];
    const { parts, source } = this.#value;
    const isWrittenOut = typeof parts?.[0] === 'string' && opening?.test(parts[0]);
    return !opening || isWrittenOut || source === '${request.raw}' ? 'text' : (declared as WrittenFormat);
  }
}
