import { isJsonObject, type Json, type JsonObject } from '../../../src/data/json.ts';
import { parseJson, stringifyJson } from '../../../src/data/json-text.ts';
import { formatOf } from '../../../src/data/media-type.ts';
import { toYaml } from '../../../src/testing/yaml-text.ts';
import { indentJson, isJsonText } from '../definition/indent-json.ts';
import { unusedName } from '../definition/outline.ts';
import { type CurlRequest, type FormPart, parseCurl } from './curl-command.ts';
import { type Candidate, Credentials, mayBeCredential } from './curl-secrets.ts';
import { VARIABLE } from './shell-words.ts';

export interface CurlImport {
  source: string;
  candidates: Candidate[];
}

/** How a step escapes a value where it stands. It is given the text as sent, and gives the value. */
type Unescape = (sent: string) => string;

const asItIs: Unescape = (sent) => sent;
const fromUrl: Unescape = (sent) => decoded(sent) ?? sent;
const fromJson: Unescape = (sent) => (isJsonText(`"${sent}"`) ? JSON.parse(`"${sent}"`) : sent);
const XML_ENTITIES: Record<string, string> = { '&amp;': '&', '&lt;': '<', '&gt;': '>', '&quot;': '"', '&apos;': "'" };
const fromXml: Unescape = (sent) => sent.replace(/&\w+;/g, (entity) => XML_ENTITIES[entity] ?? entity);

/** Inside text: the value of an XML element, of a JSON field, or of a field of a form or a query. */
const NAMED_VALUE =
  /(?<=<(?:[\w.-]{1,64}:)?([\w.-]{1,64})(?:\s[^<>]{0,300})?>)[^<>]+(?=<\/)|(?<="([\w-]{1,64})"\s{0,9}:\s{0,9}")(?:[^"\\]|\\.)+|(?<=(?:^|[?&;#])([\w%.[\]-]{1,64})=)[^&#\s"<>]+/g;
/** The client sets these itself. */
const TRANSPORT_HEADER = /^(content-length|connection|accept-encoding|transfer-encoding|expect)$/i;

/**
 * A definition that sends what the command sends, with every credential that can be recognised left out.
 * `choices` says by a candidate's id whether it is a secret, where the author knows better.
 */
export function importCurl(command: string, workflow: string, choices: Record<string, boolean> = {}): CurlImport {
  const request = parseCurl(command);
  const host = /^(?:\w+:\/\/)?([^/?]*)/.exec(request.url)?.[1];
  const credentials = new Credentials(`${workflow} ${host}`, choices);
  // The first round finds the credentials, so that the second also leaves them out where they have no telling name.
  new StepWriter(credentials).step(request);
  return { source: toYaml({ steps: [new StepWriter(credentials).step(request)] }), candidates: credentials.candidates };
}

class StepWriter {
  readonly #credentials: Credentials;
  readonly #known: RegExp;

  constructor(credentials: Credentials) {
    this.#credentials = credentials;
    this.#known = credentials.pattern;
  }

  step({ method, url, headers, body, parts, timeoutSeconds }: CurlRequest): JsonObject {
    const [, address = '', written] = /^([^?]*)(?:\?(.*))?$/s.exec(url) ?? [];
    const query = written === undefined ? undefined : fieldsOf(written);
    const type = headers.find(([name]) => name.toLowerCase() === 'content-type')?.[1] ?? '';
    const sent = headers.filter(([name]) => !TRANSPORT_HEADER.test(name));
    const input: JsonObject = {
      ...(query && { query: this.#value(query) }),
      ...(sent.length > 0 && { headers: this.#value(Object.fromEntries(sent)) }),
      ...(body !== undefined && this.#body(body, type)),
      ...(parts.length > 0 && { format: 'multipart', body: this.#parts(parts) }),
    };
    return {
      id: 'send',
      type: 'http',
      target: { method, url: this.#text((query ? address : url).replace(/[{}]/g, encodeURIComponent), fromUrl) },
      ...(Object.keys(input).length > 0 && { input }),
      ...(timeoutSeconds && { timeout: `${timeoutSeconds}s` }),
    };
  }

  /** As fields where a step would write them as they were, but for white space in JSON. Otherwise as text. */
  #body(body: string, type: string): JsonObject {
    if (/charset=(?!"?utf-8)/i.test(type)) throw new Error('A step sends its body as UTF-8. Remove the other charset.');
    if (/json/i.test(type)) {
      const value = /^\s*[{[]/.test(body) && isJsonText(body) ? parseJson(body, { keepSpelling: true }) : undefined;
      const isFaithful =
        formatOf(type) === 'json' && value !== undefined && indentJson(stringifyJson(value)) === indentJson(body);
      return isFaithful ? { body: this.#value(value) } : { format: 'text', body: this.#text(body, fromJson) };
    }
    const isForm = /x-www-form-urlencoded/i.test(type);
    const form = isForm ? fieldsOf(body) : undefined;
    // A step would send a repeated key as `a[0]` and `a[1]`.
    if (form && !Object.values(form).some(Array.isArray)) return { format: 'form', body: this.#value(form) };
    return { format: 'text', body: this.#text(body, isForm ? fromUrl : /xml/i.test(type) ? fromXml : asItIs) };
  }

  /** A file becomes an input, so the workflow passes on one that its caller uploads. */
  #parts(parts: FormPart[]): JsonObject {
    const inputs = new Set<string>();
    const upload = (name: string): string => {
      const stem = /[A-Za-z_]\w*/.exec(name)?.[0] ?? 'file';
      const input = inputs.has(stem) ? unusedName(stem, inputs) : stem;
      inputs.add(input);
      return `\${context.${input}}`;
    };
    return grouped(parts.map(({ name, text }) => [name, text === undefined ? upload(name) : this.#value(text, name)]));
  }

  #value(value: Json, field = ''): Json {
    if (Array.isArray(value)) return value.map((item) => this.#value(item, field));
    if (isJsonObject(value)) {
      const inherited = (key: string): string => (mayBeCredential(field) ? `${field} ${key}` : key);
      return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, this.#value(item, inherited(key))]));
    }
    if (value === null || typeof value === 'boolean' || value === '') return value;
    const [, scheme = '', rest = ''] = /^((?:Bearer|Basic|Token) )?(.*)$/is.exec(String(value)) ?? [];
    const reference = this.#reference(field, rest);
    // A secret is text, and a number must be sent as a number.
    if (typeof value !== 'string') return reference?.replace(/secrets\.\w+/, 'number($&)') ?? value;
    return reference ? scheme + reference : this.#text(value, asItIs);
  }

  /** Undefined unless the value is left out because of its field's name. */
  #reference(field: string, value: string): string | undefined {
    if (!mayBeCredential(field)) return undefined;
    return this.#credentials.reference(field, value, value.includes(VARIABLE) ? 'variable' : 'text');
  }

  /** Text that stays text, but for shell variables, which become inputs, and credentials. */
  #text(text: string, toValue: Unescape): string {
    const pieces: Piece[] = [];
    let done = 0;
    for (const { 0: sent, 1: element, 2: key, 3: parameter, index } of text.matchAll(NAMED_VALUE)) {
      const reference = this.#reference(element ?? key ?? parameter ?? '', toValue(sent));
      if (!reference) continue;
      pieces.push(...this.#pieces(text.slice(done, index), toValue), { reference });
      done = index + sent.length;
    }
    return template([...pieces, ...this.#pieces(text.slice(done), toValue)]);
  }

  #pieces(text: string, toValue: Unescape): Piece[] {
    return text.split(VARIABLE).flatMap((part, position): Piece[] => {
      if (position % 2 === 1) {
        return [{ reference: this.#reference(part, VARIABLE + part + VARIABLE) ?? `\${context.${part}}` }];
      }
      return part.split(this.#known).map((found, at) => {
        const reference = at % 2 === 1 && this.#credentials.reference('token', toValue(found));
        return reference ? { reference } : found;
      });
    });
  }
}

type Piece = string | { reference: string };

function template(pieces: Piece[]): string {
  const text = pieces.reduce<string>((before, piece) => {
    if (typeof piece === 'string') return before + piece.replaceAll('${', () => '$${');
    return before.replace(/\$+$/, (signs) => `\${'${signs}'}`) + piece.reference;
  }, '');
  return /^\$+(?:\.|\[["'])/.test(text) ? `$${text}` : text;
}

function decoded(text: string): string | undefined {
  try {
    return decodeURIComponent(text.replaceAll('+', ' '));
  } catch {
    return undefined;
  }
}

/** The fields of a query or a form, if a step would write them back byte for byte. */
function fieldsOf(written: string): JsonObject | undefined {
  const fields = grouped([...new URLSearchParams(written)]);
  const encoded = (text: Json): string => encodeURIComponent(String(text));
  const rewritten = Object.entries(fields).flatMap(([name, values]) =>
    [values].flat().map((value) => `${encoded(name)}=${encoded(value).replaceAll('%00', VARIABLE)}`),
  );
  return written !== '' && rewritten.join('&') === written ? fields : undefined;
}

/** A repeated name has a list. */
function grouped(pairs: [name: string, value: Json][]): JsonObject {
  const groups = new Map<string, Json[]>();
  for (const [name, value] of pairs) groups.set(name, [...(groups.get(name) ?? []), value]);
  return Object.fromEntries(
    [...groups].map(([name, values]) => [name, values.length === 1 ? (values[0] ?? '') : values]),
  );
}
