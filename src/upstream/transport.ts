import { createSecureContext, rootCertificates } from 'node:tls';
import { type Cancellation, untilCancelled } from '../base/cancellation.ts';
import type { TlsSettings } from '../config/sections/connections.ts';
import type { UpstreamRequest, UpstreamResponse } from '../engine/ports/upstream.ts';
import type { Failure } from '../failure/failure.ts';
import type { Health } from './breaker.ts';
import { type Credential, withQueryCredential } from './credentials.ts';
import { Dialer } from './dialer.ts';
import { Exchange, type WireRequest } from './exchange.ts';
import { cancelledUnsent } from './failures.ts';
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
  readonly #defaultHeaders: { name: string; value: string }[];
  #pools: Pools | undefined;

  constructor(options: TransportOptions) {
    this.#options = options;
    const byName = new Map([['user-agent', USER_AGENT]]);
    for (const [name, value] of Object.entries(options.headers ?? {})) byName.set(name.toLowerCase(), value);
    this.#defaultHeaders = Array.from(byName, ([name, value]) => ({ name, value }));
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
    this.#pools ??= this.#createPools();
    const pool = this.#pools.to(request.origin);
    const wire = this.#toWire(request, credential);
    const { forwarding } = pool.way;
    if (forwarding) {
      wire.path = request.origin + wire.path;
      if (!wire.headers.some((name, position) => name === 'host' && position % 2 === 0)) {
        wire.headers.push('host', forwarding.host);
      }
      if (forwarding.authorization) wire.headers.push('proxy-authorization', forwarding.authorization);
    }
    return new Exchange(request, wire, pool, this.#options.bodyLimit, cancellation, report).response;
  }

  #toWire({ method, path, headers: given, body }: UpstreamRequest, credential: Credential | undefined): WireRequest {
    const headers: WireRequest['headers'] = [];
    let taken: string | undefined;
    if (credential?.in === 'header') {
      taken = credential.name;
      headers.push(taken, credential.value);
    }
    for (const name in given) {
      const value = given[name];
      if (value !== undefined && name !== taken) headers.push(name, value);
    }
    for (const { name, value } of this.#defaultHeaders) {
      if (given[name] === undefined && name !== taken) headers.push(name, value);
    }
    return { method, path: credential?.in === 'query' ? withQueryCredential(path, credential) : path, headers, body };
  }

  /** Left until the first request, as loading the public authorities takes tens of milliseconds. */
  #createPools(): Pools {
    const { proxies, tls, trustsPublic } = this.#options;
    const ca = tls?.ca && trustsPublic ? [...rootCertificates, tls.ca] : tls?.ca;
    return new Pools(new Dialer(proxies, tls && createSecureContext({ ...tls, ca })));
  }
}
