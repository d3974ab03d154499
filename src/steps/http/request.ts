import { encodeBody } from '../../data/encode-body.ts';
import { fingerprintOf } from '../../data/files/bytes.ts';
import { writeMultipart } from '../../data/files/multipart-write.ts';
import type { Json, JsonObject } from '../../data/json.ts';
import { setOwn } from '../../data/json.ts';
import type { RequestParts } from '../../engine/journal/recordable.ts';
import { MessageBody } from '../../engine/message/message-body.ts';
import {
  compileTextFields,
  findFault,
  headerPlace,
  lowerCaseKeys,
  type TextFields,
} from '../../engine/message/text-fields.ts';
import type { HeaderFields, LargeReply, UpstreamRequest } from '../../engine/ports/upstream.ts';
import type { Awaitable, StepCompiler, StepContext } from '../../engine/step-kind.ts';
import { Failure } from '../../failure/failure.ts';
import type { Scope } from '../../values/value.ts';
import { compileForwarding, type HeaderForwarder } from '../forwarded-headers.ts';
import { type HttpFields, isRead, onlyOutputsBody, wantsFile } from './fields.ts';
import { checkKeyIsUnused, compileKey, type KeyMaker } from './idempotency-key.ts';
import { type Address, OriginPolicy, resolveLink } from './links.ts';
import type { RetryPolicy } from './retry.ts';
import { compileUrl, type UrlTemplate } from './url-template.ts';
import { appendQuery, queryPlace, replaceQuery } from './url-text.ts';

export interface HttpRequest extends UpstreamRequest {
  /** The step's own origin, if it has one. */
  readonly home: string | undefined;
  /** The body before it was written out. */
  readonly content: Json | undefined;
  /** The step's headers go only to the origin of its first request. Undefined on that request itself. */
  readonly first: HttpRequest | undefined;
}

/** Makes a step's requests: the first from its fields, and later ones from links. */
export class RequestMaker {
  readonly needsSpelling: boolean;
  readonly #fields: HttpFields;
  readonly #retry: RetryPolicy | undefined;
  readonly #isRead: boolean;
  readonly #policy: OriginPolicy;
  readonly #url: UrlTemplate;
  readonly #query: ((scope: Scope) => TextFields) | undefined;
  readonly #headers: ((scope: Scope) => TextFields) | undefined;
  /** Undefined if the headers' names are only known at run time. */
  readonly #spellings: ReadonlyMap<string, string> | undefined;
  readonly #forward: HeaderForwarder | undefined;
  readonly #body: MessageBody | undefined;
  readonly #key: KeyMaker | undefined;
  /** Headers that can differ while the request stays the same: a derived key, and whatever is made from a secret. */
  readonly #incidentalHeaders: Set<string>;
  readonly #large: LargeReply | undefined;
  readonly #mayDropReply: boolean;
  #base: { text: string; address: Address } | undefined;

  constructor(fields: HttpFields, retry: RetryPolicy | undefined, compiler: StepCompiler) {
    this.#retry = retry;
    const { target, input = {} } = fields;
    this.#fields = fields;
    this.#isRead = isRead(fields);
    // The cache outlives any run, and so its temporary files.
    if (!fields.cache) this.#large = wantsFile(fields) ? 'file' : fields.output?.format ? undefined : 'fileUnlessData';
    this.#mayDropReply = !this.#isRead && onlyOutputsBody(fields);
    this.#policy = new OriginPolicy(target.allowOrigins ?? [], compiler);
    this.#url = compileUrl(target, input.params, this.#policy, compiler);
    this.#query = input.query && compileTextFields(input.query, queryPlace, ['input', 'query'], compiler);
    this.#headers = input.headers && compileTextFields(input.headers, headerPlace, ['input', 'headers'], compiler);
    this.#spellings = input.headers?.fields && spellingsOf([...input.headers.fields.keys()]);
    this.#forward = compileForwarding(target.connection, input.headers, compiler);
    this.#body =
      input.body &&
      new MessageBody(
        input.body,
        { format: input.format, headers: input.headers, formLists: input.form?.lists },
        ['input', 'body'],
        compiler,
      );
    this.#key = compileKey(fields, compiler);
    const fromSecrets = [...(input.headers?.fields ?? [])].filter(([, { reads }]) =>
      reads.some(({ root, keys }) => root === 'secrets' || (root === 'tenant' && keys[0] === 'secrets')),
    );
    this.#incidentalHeaders = new Set(fromSecrets.map(([name]) => name.toLowerCase()));
    if (fields.idempotencyKey?.source === true) this.#incidentalHeaders.add('idempotency-key');
    this.needsSpelling = this.#body?.needsSpelling ?? input.format === 'xml';
  }

  /** `overrides` are a script's values for the URL's placeholders. */
  make(step: StepContext, overrides?: JsonObject): Awaitable<HttpRequest> {
    const { connection } = this.#fields.target;
    const base = connection === undefined ? undefined : step.prepare(() => this.#baseUrl(connection, step));
    return base instanceof Promise
      ? base.then((text) => this.#make(step, text, overrides))
      : this.#make(step, base, overrides);
  }

  /** The request for a link that the answer to `current` gave: a plain GET, unless a redirect asks for the same again. */
  toLink(current: HttpRequest, link: string, repeatBody = false): HttpRequest {
    const first = current.first ?? current;
    const { origin, path } = this.#policy.check(resolveLink(link, current), current.home);
    const { 'content-type': _type, 'idempotency-key': key, ...others } = first.headers;
    const headers = origin === first.origin ? others : {};
    if (!repeatBody)
      return {
        ...current,
        origin,
        path,
        headers,
        first,
        method: 'GET',
        isRead: true,
        whileQueued: undefined,
        gate: undefined,
        body: undefined,
        content: undefined,
      };
    const bodyHeaders = { 'content-type': current.headers['content-type'], 'idempotency-key': key };
    for (const [name, text] of Object.entries(bodyHeaders)) if (text !== undefined) headers[name] = text;
    return { ...current, origin, path, headers, first };
  }

  /** The request for one of a script's `nextLinks`. */
  async forScript(current: HttpRequest, { url, ...values }: JsonObject, step: StepContext): Promise<HttpRequest> {
    if (current.rpc) throw new Failure('script_error', 'nextLinks cannot follow a grpc step. Use its "paginate".');
    if (url === undefined && !this.#isRead) {
      throw new Failure(
        'script_error',
        'nextLinks would send a write again. Follow a `url`, or mark the http step readOnly.',
      );
    }
    if (url !== undefined && typeof url !== 'string')
      throw new Failure('unusable_value', '"url" in nextLinks is not text.');
    const request = url === undefined ? await this.make(step, values) : this.toLink(current, url);
    const query: TextFields = {};
    for (const [key, given] of Object.entries(values)) {
      if (url === undefined && this.#url.placeholders.has(key)) continue;
      const fault = queryPlace.keyFault?.(key) ?? findFault(given, queryPlace);
      if (fault)
        throw new Failure('unusable_value', `A value in nextLinks ${fault}.`, {
          privateDetail: `Its key is "${key}".`,
        });
      setOwn(query, key, Array.isArray(given) ? given.map(String) : String(given));
    }
    return Object.keys(query).length === 0 ? request : { ...request, path: replaceQuery(request.path, query) };
  }

  /**
   * What a journal compares to recognise a request. A connection may move to another host, and still be the same
   * upstream.
   */
  partsOf({ method, connection, origin, home, path, headers, body = '' }: HttpRequest): RequestParts {
    const lines = Object.keys(headers)
      .filter((name) => !this.#incidentalHeaders.has(name))
      .sort()
      .map((name) => `${name}: ${headers[name]}`);
    return [method, (origin === home && connection) || origin, path, ...lines, '', fingerprintOf(body)];
  }

  /** The same request with another body. */
  withContent(request: HttpRequest, content: Json): HttpRequest {
    const type = request.headers['content-type'] as string | undefined;
    // Paging can put its cursor in a body that the step does not otherwise have.
    const { format = 'json' } = this.#fields.input ?? {};
    const encoded =
      this.#body?.encode(content, type) ??
      (format === 'multipart' ? writeMultipart(content, type) : encodeBody(content, format));
    return {
      ...request,
      content,
      body: encoded.body,
      rpc: this.#fields.protocol?.rpcFor(content),
      headers: { ...request.headers, 'content-type': encoded.contentType },
    };
  }

  #baseUrl(connection: string, step: StepContext): Awaitable<string> {
    const get = (): Awaitable<string> => step.ports.upstream.baseUrl(connection, step.cancellation);
    const base = get();
    return base instanceof Promise && this.#retry ? this.#retry.before(get, base, step) : base;
  }

  #make(step: StepContext, baseUrl: string | undefined, overrides: JsonObject | undefined): HttpRequest {
    const { target, acceptStatus } = this.#fields;
    const { origin, path, home } = this.#url.resolve(
      step,
      baseUrl === undefined ? undefined : this.#parseBase(baseUrl),
      overrides,
    );
    const written = this.#headers?.(step);
    const headers: HeaderFields = written ? lowerCaseKeys(written) : {};
    if (origin === home) this.#forward?.(headers, step);
    const request: HttpRequest = {
      connection: target.connection,
      origin,
      path: this.#query ? appendQuery(path, this.#query(step)) : path,
      method: target.method,
      headers,
      spellings: written && (this.#spellings ?? spellingsOf(Object.keys(written))),
      body: undefined,
      isRead: this.#isRead,
      // A write fills these two in on a copy, which is quick only if it adds no name.
      whileQueued: undefined,
      gate: undefined,
      acceptStatus,
      large: this.#mayDropReply && step.isNeverRead && !step.trace.inspection ? 'dropped' : this.#large,
      rpc: undefined,
      home,
      content: undefined,
      first: undefined,
    };
    const content = this.#body?.evaluate(step, headers['content-type'] as string | undefined);
    const whole = content === undefined ? request : this.withContent(request, content);
    if (this.#key) whole.headers['idempotency-key'] = this.#key(step, () => this.partsOf(whole));
    if (!this.#isRead) checkKeyIsUnused(whole, this.#fields.idempotencyKey, step);
    return whole;
  }

  /** A base URL changes only with a token reply, so it is parsed once. */
  #parseBase(text: string): Address {
    if (this.#base?.text !== text) this.#base = { text, address: resolveLink(text, undefined) };
    return this.#base.address;
  }
}

function spellingsOf(names: string[]): ReadonlyMap<string, string> {
  return new Map(names.map((name) => [name.toLowerCase(), name]));
}
