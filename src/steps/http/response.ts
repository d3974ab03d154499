import { isUtf8 } from 'node:buffer';
import { DataError } from '../../data/data-error.ts';
import { decodeBody } from '../../data/decode-body.ts';
import type { StoredBytes } from '../../data/files/bytes.ts';
import { FileValue } from '../../data/files/file-value.ts';
import { isSurelyFile, NotData } from '../../data/files/is-file.ts';
import type { Json } from '../../data/json.ts';
import { hasJsonSyntax } from '../../data/json-syntax.ts';
import { isPlainJson } from '../../data/media-type.ts';
import { parseRetryAfter } from '../../data/retry-after.ts';
import { WrongCharset } from '../../data/text.ts';
import { UnpacksTooLarge } from '../../data/unpacks-too-large.ts';
import { UnparsedJson } from '../../data/unparsed-json.ts';
import { readableHeader } from '../../engine/message/header-text.ts';
import type { Reply } from '../../engine/message/messages.ts';
import type { UpstreamResponse } from '../../engine/ports/upstream.ts';
import { memoryOf } from '../../engine/run/step-memory.ts';
import { HeadersView } from '../../engine/scope/headers-view.ts';
import { ListedView } from '../../engine/scope/views.ts';
import type { Awaitable, StepContext, StepResponse } from '../../engine/step-kind.ts';
import { Failure } from '../../failure/failure.ts';
import type { Readable } from '../../values/value.ts';
import type { Arrival } from './exchange.ts';
import type { HttpFields } from './fields.ts';
import { contentTypeOf, fileNameOf, fileOf, loadUnlessFile } from './reply-file.ts';
import type { HttpRequest } from './request.ts';

const PASSED_ON = ['content-type', 'content-disposition', 'etag', 'last-modified'];

export interface Follower {
  follow(current: HttpRequest, ...link: Parameters<StepResponse['follow']>): Promise<StepResponse>;
}

/** What a step's own conditions read as `response`. */
export class HttpResponse extends ListedView implements StepResponse {
  readonly status: number;
  readonly request: HttpRequest;
  /** Set while the body is known to be valid JSON, but has not been parsed. */
  unparsed: UnparsedJson | undefined;
  size: number;
  readonly arrival: Arrival;
  readonly #raw: UpstreamResponse;
  readonly #follower: Follower;
  #body: Json = null;

  constructor(arrival: Arrival, follower: Follower) {
    super();
    const { request, response } = arrival;
    this.arrival = arrival;
    this.status = response.status;
    this.request = request;
    this.size = response.body.length;
    this.#raw = response;
    this.#follower = follower;
  }

  /** Null until `decode` or `leaveUnparsed` has run. */
  get body(): Json {
    return this.unparsed ? this.unparsed.value : this.#body;
  }

  /** The body, for `error.body`. A file is left out, as a failure may be recorded as JSON. */
  get data(): Json {
    return this.body instanceof FileValue ? null : this.body;
  }

  get url(): string {
    return this.request.origin + this.request.path;
  }

  get headers(): HeadersView {
    return new HeadersView(this.#raw.headers);
  }

  /** Holds on to the request alone, so that a queued link does not keep this body in memory. */
  get follow(): StepResponse['follow'] {
    return this.#follower.follow.bind(this.#follower, this.request);
  }

  get(key: string): Readable | undefined {
    return key === 'body' || key === 'status' || key === 'headers' ? this[key] : undefined;
  }

  header(name: string): string | undefined {
    return readableHeader(this.#raw.headers, name);
  }

  /** Only checks the body, and parses it if it is ever read. False unless it is valid, plain JSON. */
  leaveUnparsed(nesting: number): boolean {
    const { contentType, body } = this.#raw;
    if (!isPlainJson(contentType) || !hasJsonSyntax(body, nesting) || !isUtf8(body)) return false;
    this.unparsed = new UnparsedJson(body);
    return true;
  }

  /** Parses the body. An error status says enough by itself, so its body may be anything. */
  decode(output: HttpFields['output'], step: StepContext, mayBeAnything: boolean): Awaitable<this> {
    const raw = this.#raw;
    const contentType = contentTypeOf(raw);
    const isFault = this.status >= 400;
    const format = isFault || output?.format === 'file' ? undefined : output?.format;
    const mayBeFile = !isFault && !format;
    const parse = (bytes: Buffer): Awaitable<Json> =>
      decodeBody(bytes, {
        contentType,
        format,
        charset: output?.charset,
        nameOf: () => fileNameOf(this.arrival),
        nesting: step.limits.nesting,
        maxBytes: step.limits.responseBody,
        keepSpelling: step.run.keepSpelling,
        memory: memoryOf(step),
        xml: output?.xml,
        csv: output?.csv,
        onUnpacked: (size) => {
          this.size = size;
        },
      });
    const keep = (body: Json): this => {
      this.#body = body;
      return this;
    };
    const refuse = (error: unknown): this => {
      if (!(error instanceof DataError)) throw error;
      if (error instanceof NotData && mayBeFile) return this.takeAsFile();
      if (isFault || mayBeAnything) return keep(raw.body.toString());
      throw unreadable(error, this.status);
    };
    if (raw.file) return this.#decodeStored(raw.file, step, parse).then(keep, refuse);
    if (mayBeFile && !output?.charset && isSurelyFile(raw.body, contentType)) return this.takeAsFile();
    try {
      const body = parse(raw.body);
      return body instanceof Promise ? body.then(keep, refuse) : keep(body);
    } catch (error) {
      return refuse(error);
    }
  }

  takeAsFile(): this {
    this.#body = fileOf(this.arrival);
    this.size = this.#raw.body.length;
    return this;
  }

  /** A large body that turns out to be data is then held in memory, like any other. */
  async #decodeStored(file: StoredBytes, step: StepContext, parse: (bytes: Buffer) => Awaitable<Json>): Promise<Json> {
    const bytes = await loadUnlessFile(file, this.arrival, step);
    if (!bytes) return fileOf(this.arrival);
    this.size = bytes.length;
    const body = await parse(bytes);
    Object.assign(this.#raw, { body: bytes, file: undefined });
    file.release();
    return body;
  }

  /** The upstream's status, its bytes and the headers that describe them. A redirect that was not followed needs its Location too. */
  asReply(): Reply {
    const { status, headers, body, file } = this.#raw;
    const passed =
      status >= 300 && status < 400
        ? [...PASSED_ON, 'location']
        : status === 206
          ? [...PASSED_ON, 'content-range']
          : PASSED_ON;
    return {
      status,
      headers: Object.fromEntries(passed.filter((name) => headers[name]).map((name) => [name, headers[name]])),
      body: file ?? body,
    };
  }

  /** The wait that Retry-After asks for, in milliseconds; undefined if there is none that makes sense. */
  retryAfter(now: number): number | undefined {
    return parseRetryAfter(this.header('retry-after'), now);
  }

  protected keys(): string[] {
    return ['status', 'headers', 'body'];
  }
}

export function unreadable(error: DataError, upstreamStatus: number): Failure {
  const advice = error instanceof WrongCharset ? '; name its character set in output.charset' : '';
  const code = error instanceof UnpacksTooLarge ? 'upstream_too_large' : 'upstream_bad_body';
  return new Failure(code, `The upstream's body cannot be read: ${error.message}${advice}.`, { upstreamStatus });
}
