import { DataError } from '../../data/data-error.ts';
import { decodeBody } from '../../data/decode-body.ts';
import { parseQuery } from '../../data/form.ts';
import type { Json, JsonObject } from '../../data/json.ts';
import { stringifyJson } from '../../data/json-text.ts';
import { type BodyFormat, formatOf } from '../../data/media-type.ts';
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

const FIELDS = ['method', 'path', 'params', 'query', 'headers', 'body', 'raw'];
const OPENING_BRACE = 0x7b;

/** What a workflow reads as `request`. */
export class RequestView extends ListedView {
  readonly headers: HeadersView;
  readonly params: Readonly<Record<string, string>>;
  /** Null if there is none. */
  body: Json = null;
  /** The body's values are all text, as a form's are. */
  bodyIsText = false;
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
    const format = parsedFormat(contentType);
    if (!isParsed(program, format)) return;
    checkFormat(format, bytes, wantsFields && !reads.raw, reads.body);
    if (!format) return;
    this.bodyIsText = format === 'form';
    const keep = (body: Json): void => {
      this.body = body;
    };
    const refuse = (error: unknown): never => {
      throw callersFault(error, 'malformed_body', 'The request body');
    };
    try {
      const body = decodeBody(bytes, {
        contentType,
        format,
        nesting: limits.nesting,
        maxBytes: limits.requestBody,
        keepSpelling: true,
        memory,
      });
      return body instanceof Promise ? body.then(keep, refuse) : keep(body);
    } catch (error) {
      refuse(error);
    }
  }

  /** The memory that `readBody` would take. */
  costOfBody(program: Program): number {
    const format = parsedFormat(this.#contentType());
    return format && isParsed(program, format) ? parsingCost(this.#request.body, format).peak : 0;
  }

  protected keys(): string[] {
    return FIELDS;
  }

  #contentType(): string | undefined {
    return this.headers.get('content-type') as string | undefined;
  }

  #raw(): string {
    const { body } = this.#request;
    if (body.length === 0) return this.body === null ? '' : stringifyJson(this.body);
    try {
      return decodeText(body, this.#contentType());
    } catch (error) {
      throw callersFault(error, 'malformed_body', 'The request body');
    }
  }
}

function parsedFormat(contentType: string | undefined): BodyFormat | undefined {
  const declared = contentType === undefined ? 'json' : formatOf(contentType);
  return declared === 'csv' || declared === 'ndjson' ? undefined : declared;
}

function isParsed({ reads, inputSchema }: Program, format: BodyFormat | undefined): boolean {
  return reads.context || inputSchema !== undefined || reads.body || (!reads.raw && format !== undefined);
}

/** A body whose values the workflow would never see must not be ignored quietly. */
function checkFormat(
  format: BodyFormat | undefined,
  bytes: Uint8Array,
  wantsFields: boolean,
  wantsBody: boolean,
): void {
  if (!format && (wantsFields || wantsBody)) {
    const detail =
      "The request's Content-Type cannot be read. Send application/json, application/xml, application/x-www-form-urlencoded or text/plain.";
    throw new Failure('unsupported_format', detail);
  }
  if (bytes[0] === OPENING_BRACE && format === 'text' && wantsFields) {
    throw new Failure(
      'malformed_body',
      'The request body looks like JSON, but its Content-Type is not application/json.',
    );
  }
}

function callersFault(error: unknown, code: 'invalid_input' | 'malformed_body', subject: string): unknown {
  return error instanceof DataError ? new Failure(code, `${subject} cannot be read: ${error.message}.`) : error;
}
