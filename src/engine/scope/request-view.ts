import { isUtf8 } from 'node:buffer';
import { DataError } from '../../data/data-error.ts';
import { decodeBody } from '../../data/decode-body.ts';
import { parseDisposition } from '../../data/files/disposition.ts';
import { FileValue } from '../../data/files/file-value.ts';
import { MultipartForm } from '../../data/files/multipart-read.ts';
import { parseQuery } from '../../data/form.ts';
import type { Json, JsonObject } from '../../data/json.ts';
import { stringifyJson } from '../../data/json-text.ts';
import { type BodyFormat, charsetOf, formatOf, mediaTypeOf } from '../../data/media-type.ts';
import { type Meter, parsingCost } from '../../data/memory-cost.ts';
import { decodeText } from '../../data/text.ts';
import { Failure } from '../../failure/failure.ts';
import type { Readable } from '../../values/value.ts';
import type { Limits } from '../limits.ts';
import type { RunRequest } from '../message/messages.ts';
import type { Program } from '../program.ts';
import type { Awaitable } from '../step-kind.ts';
import { HeadersView } from './headers-view.ts';
import { ListedView } from './views.ts';

type RequestFormat = BodyFormat | 'multipart' | 'file';

/** The formats that give no fields to `context`. They are read only for `request.body`. */
const FIELDLESS: readonly RequestFormat[] = ['csv', 'ndjson', 'file'];
const FIELDS = ['method', 'path', 'params', 'query', 'headers', 'body', 'raw'];
const CALLERS_CSV = { takesOwnSeparator: true };
/** A reader's advice to set something on a step, which a caller cannot follow. */
const STEP_ADVICE = / \([^()]*\boutput\.[^()]*\)|;[^;]*\boutput\..*/;
const OPENING_BRACE = 0x7b;
/** Its first byte. */
const BYTE_ORDER_MARK = 0xef;

/** What a workflow reads as `request`. */
export class RequestView extends ListedView {
  readonly headers: HeadersView;
  readonly params: Readonly<Record<string, string>>;
  /** Null if there is none. */
  body: Json = null;
  /** The body's values are all text, as a form's are. */
  bodyIsText = false;
  /** The body's values may be files. */
  isUpload = false;
  readonly #request: RunRequest;
  #query: JsonObject | undefined;

  constructor(request: RunRequest) {
    super();
    this.#request = request;
    this.params = request.params;
    this.headers = new HeadersView(request.headers);
  }

  /** The request of a called workflow, whose input needs no parsing. */
  static forCall(input: JsonObject): RequestView {
    const view = new RequestView({
      method: 'POST',
      path: '/',
      params: {},
      query: '',
      headers: {},
      body: new Uint8Array(),
    });
    view.body = input;
    return view;
  }

  get query(): JsonObject {
    try {
      this.#query ??= parseQuery(this.#request.query);
      return this.#query;
    } catch (error) {
      throw callersFault(error, 'invalid_input', 'The query');
    }
  }

  /** The body as it came. Undefined if there is none. */
  get file(): FileValue | undefined {
    const { body } = this.#request;
    if (body.length === 0) return undefined;
    const { filename } = parseDisposition(String(this.headers.get('content-disposition') ?? ''));
    return new FileValue(body, filename, this.#contentType() ?? (this.isPlainText ? 'application/json' : undefined));
  }

  /** The body's text, written in UTF-8, is the very bytes that came. */
  get isPlainText(): boolean {
    const { body } = this.#request;
    return body[0] !== BYTE_ORDER_MARK && /^utf-?8$/i.test(charsetOf(this.#contentType()) ?? 'utf-8') && isUtf8(body);
  }

  override bytesOf(key: string): Uint8Array | undefined {
    return key === 'raw' && this.#request.body.length > 0 ? this.#request.body : undefined;
  }

  get(key: string): Readable | undefined {
    if (key === 'method' || key === 'path') return this.#request[key];
    if (key === 'params' || key === 'query' || key === 'headers' || key === 'body') return this[key];
    return key === 'raw' ? this.#raw() : undefined;
  }

  /** Parses the body, unless the workflow wants only its text. */
  readBody(program: Program, limits: Limits, memory?: Meter): Awaitable<void> {
    const bytes = this.#request.body;
    if (bytes.length === 0) return;
    const { reads, inputSchema } = program;
    const wantsFields = reads.context || inputSchema !== undefined;
    const contentType = this.#contentType();
    const format = formatOfRequest(contentType);
    if (wantsFields && !reads.raw) checkGivesFields(format, bytes, reads.body);
    if (!isParsed(program, format)) return;
    this.bodyIsText = format === 'form' || format === 'multipart';
    this.isUpload = format === 'multipart' || format === 'file';
    const keep = (body: Json): void => {
      this.body = body;
    };
    const refuse = (error: unknown): never => {
      throw callersFault(error, 'malformed_body', 'The request body');
    };
    try {
      if (format === 'file') return keep(this.file as FileValue);
      if (format === 'multipart') {
        const form = new MultipartForm(bytes, contentType);
        const read = (): Json => form.read(limits.nesting);
        return Promise.resolve(memory?.take(form.cost)).then(read).then(keep, refuse);
      }
      const body = decodeBody(bytes, {
        contentType,
        format,
        nesting: limits.nesting,
        maxBytes: limits.requestBody,
        keepSpelling: true,
        csv: CALLERS_CSV,
        memory,
      });
      return body instanceof Promise ? body.then(keep, refuse) : keep(body);
    } catch (error) {
      refuse(error);
    }
  }

  /** The memory that `readBody` would take. */
  costOfBody(program: Program): number {
    const { body } = this.#request;
    const format = formatOfRequest(this.#contentType());
    if (format === 'file' || !isParsed(program, format)) return 0;
    return parsingCost(body, format === 'multipart' ? 'text' : format).peak;
  }

  protected keys(): string[] {
    return FIELDS;
  }

  #contentType(): string | undefined {
    return this.headers.get('content-type') as string | undefined;
  }

  /** Text, or a file if it is not text. */
  #raw(): string | FileValue {
    const { body } = this.#request;
    if (body.length === 0) return this.body === null ? '' : stringifyJson(this.body);
    try {
      return decodeText(body, this.#contentType());
    } catch (error) {
      if (error instanceof DataError) return this.file as FileValue;
      throw error;
    }
  }
}

function formatOfRequest(contentType: string | undefined): RequestFormat {
  if (contentType === undefined) return 'json';
  return formatOf(contentType) ?? (mediaTypeOf(contentType) === 'multipart/form-data' ? 'multipart' : 'file');
}

function isParsed({ reads, inputSchema }: Program, format: RequestFormat): boolean {
  return reads.body || ((reads.context || inputSchema !== undefined || !reads.raw) && !FIELDLESS.includes(format));
}

/** A body whose values the workflow would never see must not be ignored quietly. */
function checkGivesFields(format: RequestFormat, bytes: Uint8Array, readsBody: boolean): void {
  if (!readsBody && FIELDLESS.includes(format)) {
    const detail =
      "The workflow reads fields, and the request's Content-Type has none. Send application/json, application/xml, application/x-www-form-urlencoded or multipart/form-data.";
    throw new Failure('unsupported_format', detail);
  }
  if (bytes[0] === OPENING_BRACE && format === 'text') {
    throw new Failure(
      'malformed_body',
      'The request body looks like JSON, but its Content-Type is not application/json.',
    );
  }
}

function callersFault(error: unknown, code: 'invalid_input' | 'malformed_body', subject: string): unknown {
  if (!(error instanceof DataError)) return error;
  return new Failure(code, `${subject} cannot be read: ${error.message.replace(STEP_ADVICE, '')}.`);
}
