import { csvDialectOf } from '../../data/csv-write.ts';
import { DataError } from '../../data/data-error.ts';
import { type EncodedBody, encodeBody } from '../../data/encode-body.ts';
import { FileValue } from '../../data/files/file-value.ts';
import { isDocumentType } from '../../data/files/is-file.ts';
import { isMultipart, writeMultipart } from '../../data/files/multipart-write.ts';
import type { FormLists } from '../../data/form.ts';
import { describeType, type Json } from '../../data/json.ts';
import { boundaryOf, charsetOf, formatOf } from '../../data/media-type.ts';
import { inDeclaredEncoding } from '../../data/xml/declared-encoding.ts';
import type { Path } from '../../document/finding.ts';
import type { Scope, Value } from '../../values/value.ts';
import type { RequestView } from '../scope/request-view.ts';
import { refuseStrayFiles } from './stray-files.ts';
import { type FieldChecks, writtenContentType } from './text-fields.ts';
import { GraphqlRequest } from './written/graphql-request.ts';
import { escapedText, WrittenBody } from './written/written-body.ts';

export const bodyFormats = ['json', 'form', 'multipart', 'xml', 'csv', 'ndjson', 'text'] as const;
type WrittenFormat = (typeof bodyFormats)[number];

const RAW = /^\$(?:\{\s*request\.raw\s*\}|\.request\.raw)$/;

/** What a document that its author wrote out as text starts with. */
const OPENINGS: Record<string, RegExp | undefined> = { xml: /^\s*</, json: /^\s*[{[]/, form: /^[^=]+=/ };

export interface BodySettings {
  format?: WrittenFormat;
  /** The headers that go with it, whose Content-Type decides where there is no `format`. */
  headers: Value | undefined;
  isReply?: boolean;
  formLists?: FormLists;
}

/** The body of a request, a message or a reply. */
export class MessageBody {
  /** It may be XML or CSV, in which `10.50` and `10.5` are different texts. */
  readonly needsSpelling: boolean;
  readonly #value: Value;
  readonly #format: WrittenFormat | undefined;
  readonly #isReply: boolean;
  /** It is the caller's own body. */
  readonly #isRaw: boolean;
  readonly #formLists: FormLists | undefined;
  readonly #graphql: GraphqlRequest | undefined;
  /** For the Content-Type that was last used, which is seldom computed. */
  #written: WrittenBody | undefined;

  constructor(
    value: Value,
    { format, headers, isReply = false, formLists }: BodySettings,
    path: Path,
    checks: FieldChecks,
  ) {
    this.#value = value;
    this.#format = format;
    this.#isReply = isReply;
    this.#isRaw = typeof value.source === 'string' && RAW.test(value.source);
    this.#formLists = formLists;
    this.#graphql = isReply ? undefined : GraphqlRequest.from(value);
    const contentType = writtenContentType(headers);
    const formats = [format, formatOf(contentType ?? undefined)];
    this.needsSpelling = contentType === null || formats.includes('xml') || formats.includes('csv');
    this.#check(contentType, path, checks);
  }

  evaluate(scope: Scope, contentType: string | undefined): Json | undefined {
    const raw = this.#isRaw ? this.#rawFile(scope, contentType) : undefined;
    return raw ?? (this.#graphql ?? this.#writtenOut(contentType))?.write(scope) ?? this.#value.evaluate(scope);
  }

  encode(content: Json, contentType: string | undefined): EncodedBody {
    try {
      if (content instanceof FileValue && this.#takesFile)
        return { body: content.bytes, contentType: typeOfFile(content, withBoundary(content, contentType)) };
      const format = this.#formatFor(content, contentType);
      if (format === 'multipart') return writeMultipart(content, contentType);
      // Such as an upstream's error, which came in place of the file.
      if (format === 'json' && !this.#format && !this.#isReply && !formatOf(contentType) && isDocumentType(contentType))
        throw new DataError(`its Content-Type is that of a file, and this is ${describeType(content)}`);
      const encoded = encodeBody(
        content,
        format,
        format === 'csv' ? csvDialectOf(contentType, this.#isReply) : undefined,
        this.#formLists,
      );
      const isAuthorsText = format === 'text' && !this.#isRaw;
      const declared = isAuthorsText && typeof content === 'string' && inDeclaredEncoding(content);
      if (declared) {
        const type = (contentType ?? encoded.contentType).replace(/;\s*charset=[^;]*/i, '');
        return { body: declared.bytes, contentType: `${type}; charset=${declared.charset}` };
      }
      if (contentType === undefined) return encoded;
      // The body is UTF-8, whatever charset a forwarded Content-Type had.
      return { body: encoded.body, contentType: contentType.replace(/(;\s*charset=)(?!"?utf-8)[^;]*/i, '$1utf-8') };
    } catch (error) {
      throw error instanceof DataError ? this.#value.refuse(`cannot be written as the body: ${error.message}`) : error;
    }
  }

  get #takesFile(): boolean {
    return this.#format === undefined || this.#format === 'text';
  }

  /** The caller's body as a file, unless sending its text comes to the same, or the author has asked for that text. */
  #rawFile(scope: Scope, contentType: string | undefined): FileValue | undefined {
    const request = scope.read('request') as RequestView;
    const wantsText =
      contentType === undefined
        ? this.#isReply || this.#format !== undefined
        : request.isPlainText && !isMultipart(contentType);
    return this.#takesFile && !wantsText ? request.file : undefined;
  }

  /** `contentType` is null if it is only known at run time. */
  #check(contentType: string | null | undefined, path: Path, checks: FieldChecks): void {
    const report = (message: string): void => checks.report({ code: 'invalid_value', path, message });
    const { parts, fields } = this.#value;
    const isText = parts?.some((part) => typeof part === 'string');
    if ((this.#format === 'csv' || this.#format === 'ndjson') && (isText || fields)) {
      report(
        `With "format: ${this.#format}" the body must be a list. To write it out as text, set only a Content-Type.`,
      );
    }
    if (this.#format === 'multipart') {
      if (isText || this.#value.items)
        report(
          'With "format: multipart" the body must be an object. To write it out as text, set only a Content-Type.',
        );
      if (contentType && !isMultipart(contentType))
        report('With "format: multipart" a Content-Type header must be multipart too, or be left out.');
    }
    if (!this.#isReply) {
      const mayHaveParts = this.#format
        ? this.#format === 'multipart'
        : contentType === null || isMultipart(contentType);
      // Of a multipart body, only a JSON part cannot hold files.
      const data = mayHaveParts ? [...(fields?.values() ?? [])].filter((part) => part.fields) : [this.#value];
      for (const value of data) refuseStrayFiles(value, checks);
    }
    const whole = this.#graphql ?? (contentType === null ? undefined : this.#writtenOut(contentType));
    if (!whole) return;
    checks.checkEarly(this.#value, (scope) => whole.write(scope));
    const written = whole instanceof GraphqlRequest ? whole.query : whole;
    for (const placed of written.holes.filter((hole) => hole !== undefined)) {
      if (placed.place.fault) report(`${placed.value.source} ${placed.place.fault}.`);
      checks.checkEarly(placed.value, (scope) => escapedText(placed, scope));
    }
  }

  /** Undefined unless the body is text with values in it, and is sent as that text. */
  #writtenOut(contentType: string | undefined): WrittenBody | undefined {
    if (this.#written && this.#written.contentType === contentType) return this.#written;
    const { parts } = this.#value;
    if (!parts || parts.length < 2 || this.#formatFor('', contentType) !== 'text') return undefined;
    this.#written = new WrittenBody(this.#value, contentType, this.#isReply);
    return this.#written;
  }

  /** With no `format`, a Content-Type among the headers decides, so that the two never disagree. */
  #formatFor(content: Json, contentType: string | undefined): WrittenFormat {
    if (this.#format || contentType === undefined) return this.#format ?? 'json';
    const declared = formatOf(contentType);
    if (declared === undefined)
      return typeof content === 'string' ? 'text' : isMultipart(contentType) ? 'multipart' : 'json';
    if (declared === 'csv' || declared === 'ndjson') return typeof content === 'object' ? declared : 'text';
    const opening = OPENINGS[declared];
    const { parts } = this.#value;
    const isWrittenOut = typeof parts?.[0] === 'string' && opening?.test(parts[0]);
    return !opening || isWrittenOut || this.#isRaw ? 'text' : declared;
  }
}

/** No multipart body can be read without its boundary. A file that is such a body, as `request.raw` can be, knows its own. */
function withBoundary(file: FileValue, declared: string | undefined): string | undefined {
  if (!isMultipart(declared) || boundaryOf(declared)) return declared;
  if (isMultipart(file.contentType)) return file.contentType;
  throw new DataError('a multipart body is made from an object, so give the file a field, as in { upload: … }');
}

/** A Content-Type header wins over the file's own type, but cannot change the charset of its bytes. */
export function typeOfFile(file: FileValue, declared: string | undefined): string {
  if (declared === undefined) return file.contentType;
  const own = formatOf(declared) && charsetOf(file.contentType)?.toLowerCase();
  if (!own || own === (charsetOf(declared)?.toLowerCase() ?? 'utf-8')) return declared;
  return `${declared.replace(/;\s*charset=[^;]*/i, '')}; charset=${own}`;
}
