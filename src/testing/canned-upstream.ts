import { type Cancellation, sleep } from '../base/cancellation.ts';
import type { Clock } from '../base/clock.ts';
import { definedFields } from '../base/defined-fields.ts';
import { sizeOf } from '../data/files/bytes.ts';
import type { JsonObject } from '../data/json.ts';
import type { Upstream, UpstreamRequest, UpstreamResponse } from '../engine/ports/upstream.ts';
import { Failure } from '../failure/failure.ts';
import { cannedRpcResponse } from './canned-rpc.ts';
import { onlyNamed } from './compare.ts';
import type { Comparison, ExpectedCalls } from './expected-calls.ts';
import {
  asSentIn,
  bodyInBase64,
  bodyLike,
  expectedBody,
  headerValues,
  queryValue,
  splitQuery,
  toMessage,
} from './messages.ts';
import type { CannedExchange } from './test-format.ts';

export const NO_CANNED_REPLY = 'No canned reply matches this call.';

/** Base URLs by connection. */
export type BaseUrls = Readonly<Record<string, string>>;

/** Configured base URLs as tests see them: whatever the environment, a tenant or a token reply would fill in is made up. */
export function testBaseUrls(connections: [name: string, settings: { baseUrl?: unknown }][]): BaseUrls {
  return Object.fromEntries(
    connections.map(([name, { baseUrl = '{tenant}' }]) => [name, testBaseUrl(name, String(baseUrl))]),
  );
}

function testBaseUrl(connection: string, configured: string): string {
  const host = `${connection.replace(/[^a-z\d]+/gi, '-').toLowerCase()}.test`;
  return configured
    .replace(/^grpc(?=s?:)/i, 'http')
    .replace(/^\$?\{[^}]*\}/, `https://${host}`)
    .replace(/:\$\{[^}]*\}/, '')
    .replace(/\$\{[^}]*\}/g, 'test');
}

/** Answers from a test's `upstreams`, and opens no socket. */
export class CannedUpstream implements Upstream {
  readonly #calls: ExpectedCalls<CannedExchange>;
  readonly #baseUrls: BaseUrls;
  readonly #clock: Clock;

  constructor(calls: ExpectedCalls<CannedExchange>, baseUrls: BaseUrls, clock: Clock) {
    this.#calls = calls;
    this.#baseUrls = baseUrls;
    this.#clock = clock;
  }

  baseUrl(connection: string): string {
    return this.#baseUrls[connection] as string;
  }

  async send(request: UpstreamRequest, cancellation: Cancellation): Promise<UpstreamResponse> {
    if (cancellation.reason) throw cancellation.reason.with({ harmless: true });
    const entry = this.#calls.take(
      (candidate) => this.#compare(candidate.request, request),
      () => describeRequest(request),
    );
    if (!entry) throw new Failure('upstream_unreachable', NO_CANNED_REPLY, { harmless: true });
    const { response, error } = entry;
    if (error === 'refused') {
      throw new Failure('upstream_unreachable', 'The test refuses this connection.', { harmless: true });
    }
    if (error === 'reset') throw new Failure('upstream_connection_lost', 'The test resets this connection.');
    await sleep(error === 'hang' ? Infinity : (response?.delay ?? 0), this.#clock, cancellation);
    if (request.rpc) return cannedRpcResponse(response, request.rpc.method);
    const status = response?.status ?? 200;
    if (typeof status === 'string') throw new Failure('upstream_bad_body', `${status} can only answer a grpc step.`);
    return { status, ...toMessage(response ?? { headers: {} }) };
  }

  #compare(wanted: CannedExchange['request'], request: UpstreamRequest): Comparison {
    const [url, queryInUrl] = splitQuery(wanted.url);
    const [path, sentQuery = ''] = splitQuery(request.path);
    const query = queryInUrl === undefined ? wanted.query : Object.assign(queryValue(queryInUrl) ?? {}, wanted.query);
    const { method = request.rpc ? 'POST' : 'GET', headers, body, base64 } = wanted;
    return [
      definedFields({ method, url, query, headers, body: body && asSentIn(request, body), base64 }),
      definedFields({
        method: request.method,
        url: url.startsWith('/') ? this.#pathLike(url, path, request) : request.origin + path,
        query: query && queryValue(sentQuery),
        headers: headers && onlyNamed(headers, headerValues(request.headers)),
        body: body === undefined ? undefined : bodyLike(body, request),
        base64: base64 === undefined ? undefined : bodyInBase64(request),
      }),
    ];
  }

  /** A test may give the whole path, or as its step does, the part after the connection's base URL. */
  #pathLike(wanted: string, path: string, { connection }: UpstreamRequest): string {
    const base = connection === undefined ? '' : new URL(this.baseUrl(connection)).pathname.replace(/\/$/, '');
    return path.startsWith(`${base}/`) && !wanted.startsWith(`${base}/`) ? path.slice(base.length) : path;
  }
}

/** A request as an entry of `upstreams` would expect it. */
export function describeRequest(request: UpstreamRequest): JsonObject {
  const [path, query] = splitQuery(request.path);
  const headers = headerValues(request.headers);
  return definedFields({
    method: request.method,
    url: request.origin + path,
    query: query === undefined ? undefined : queryValue(query),
    headers: Object.keys(headers).length > 0 ? headers : undefined,
    ...(sizeOf(request.body ?? '') > 0 && expectedBody(request)),
  });
}
