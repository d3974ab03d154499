import { createSecureContext, rootCertificates } from 'node:tls';
import { type Cancellation, untilCancelled } from '../base/cancellation.ts';
import type { TlsSettings } from '../config/sections/connections.ts';
import { joinCookies } from '../data/cookies.ts';
import type { Rpc, UpstreamRequest, UpstreamResponse } from '../engine/ports/upstream.ts';
import type { Failure } from '../failure/failure.ts';
import type { Health } from './breaker.ts';
import { type Credential, withQueryCredential } from './credentials.ts';
import { Dialer, type HttpVersion } from './dialer.ts';
import { Exchange } from './exchange.ts';
import { cancelledUnsent } from './failures.ts';
import { Channels } from './grpc/channels.ts';
import { callHeaders } from './grpc/metadata.ts';
import { RpcExchange } from './grpc/rpc-exchange.ts';
import { FixedHeader, WireRequest } from './http1/wire-request.ts';
import { Pools } from './pools.ts';
import type { Proxies } from './proxies.ts';

export interface TransportOptions {
  proxies: Proxies;
  bodyLimit: number;
  /** Sent unless the request has one of the same name. */
  headers?: Readonly<Record<string, string>>;
  tls?: TlsSettings;
  /** Whether the public authorities are trusted beside `tls.ca`. */
  trustsPublic?: boolean;
}

/** Some APIs, such as GitHub's, refuse a request with no User-Agent. */
const USER_AGENT = 'api-bridge';

/** Sends requests with one set of default headers and TLS settings. */
export class Transport {
  readonly #options: TransportOptions;
  readonly #defaultHeaders: FixedHeader[];
  #pools: Pools | undefined;
  #channels: Channels | undefined;

  constructor(options: TransportOptions) {
    this.#options = options;
    const headers = Object.entries({ 'user-agent': USER_AGENT, ...options.headers });
    const byName = new Map(headers.map(([name, value]) => [name.toLowerCase(), new FixedHeader(name, value)]));
    this.#defaultHeaders = [...byName.values()];
  }

  send(
    request: UpstreamRequest,
    cancellation: Cancellation,
    credential?: Credential,
    report?: (health: Health) => void,
  ): Promise<UpstreamResponse> {
    const { gate, whileQueued = cancellation } = request;
    if (!gate || cancellation.reason) return this.#sendNow(request, cancellation, credential, report);
    return untilCancelled(gate.pass(), whileQueued).then(
      () => this.#sendNow(request, cancellation, credential, report),
      (reason: Failure) => {
        report?.('unknown');
        throw cancelledUnsent(reason, 'the store');
      },
    );
  }

  close(): void {
    this.#pools?.close();
    this.#channels?.close();
  }

  #sendNow(
    request: UpstreamRequest,
    cancellation: Cancellation,
    credential?: Credential,
    report?: (health: Health) => void,
  ): Promise<UpstreamResponse> {
    if (cancellation.reason) {
      report?.('unknown');
      return Promise.reject(cancelledUnsent(cancellation.reason));
    }
    let wire: WireRequest;
    try {
      if (request.rpc) return this.#call(request, request.rpc, cancellation, credential, report);
      wire = this.#toWire(request, credential);
    } catch (refusal) {
      report?.('unknown');
      return Promise.reject(refusal);
    }
    request.onSend?.(pathOf(request.path, credential), this.#headersOf(request, credential));
    this.#pools ??= new Pools(this.#createDialer('http/1.1'));
    const pool = this.#pools.to(request.origin, wire.host);
    if (pool.way.proxyAuthorization) wire.add('proxy-authorization', pool.way.proxyAuthorization);
    return new Exchange(request, wire, pool, this.#options.bodyLimit, cancellation, report).response;
  }

  #call(
    request: UpstreamRequest,
    rpc: Rpc,
    cancellation: Cancellation,
    credential: Credential | undefined,
    report: ((health: Health) => void) | undefined,
  ): Promise<UpstreamResponse> {
    const { bodyLimit } = this.#options;
    const headers = callHeaders(request.path, this.#headersOf(request, credential));
    request.onSend?.(request.path, this.#headersOf(request, credential));
    this.#channels ??= new Channels(this.#createDialer('h2'));
    return new RpcExchange({ request, rpc, headers, channels: this.#channels, bodyLimit, cancellation, report })
      .response;
  }

  #toWire(request: UpstreamRequest, credential: Credential | undefined): WireRequest {
    if (request.addsCookies) return this.#toWireWithCookies(request, credential);
    const { method, path, headers: given, spellings, body } = request;
    const wire = new WireRequest(method, pathOf(path, credential), body);
    let taken: string | undefined;
    if (credential?.in === 'header') {
      taken = credential.name;
      wire.add(taken, credential.value, credential.spelling);
    }
    for (const name in given) {
      const value = given[name];
      if (value !== undefined && name !== taken) wire.add(name, value, spellings?.get(name));
    }
    for (const header of this.#defaultHeaders) {
      if (given[header.name] === undefined && header.name !== taken) wire.addFixed(header);
    }
    return wire;
  }

  /** The cookies that redirects have set join the connection's own, which stay as they are configured. */
  #toWireWithCookies(request: UpstreamRequest, credential: Credential | undefined): WireRequest {
    const isCredential = credential?.in === 'header' && credential.name === 'cookie';
    const own = isCredential ? credential : this.#defaultHeaders.find(({ name }) => name === 'cookie');
    const set = String(request.headers.cookie);
    const headers = { ...request.headers, cookie: own ? joinCookies(own.value, set) : set };
    return this.#toWire({ ...request, headers, addsCookies: false }, isCredential ? undefined : credential);
  }

  /** What `#toWire` writes, as fields. */
  #headersOf({ headers }: UpstreamRequest, credential: Credential | undefined): UpstreamRequest['headers'] {
    const all: UpstreamRequest['headers'] = {};
    for (const { name, value } of this.#defaultHeaders) all[name] = value;
    Object.assign(all, headers);
    if (credential?.in === 'header') all[credential.name] = credential.value;
    return all;
  }

  /** Left until the first request, as loading the public authorities takes tens of milliseconds. */
  #createDialer(protocol: HttpVersion): Dialer {
    const { proxies, tls, trustsPublic } = this.#options;
    const ca = tls?.ca && trustsPublic ? [...rootCertificates, tls.ca] : tls?.ca;
    return new Dialer(proxies, tls && createSecureContext({ ...tls, ca }), protocol);
  }
}

function pathOf(path: string, credential: Credential | undefined): string {
  return credential?.in === 'query' ? withQueryCredential(path, credential) : path;
}
