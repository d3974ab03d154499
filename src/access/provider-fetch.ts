import { cancelledBy } from '../base/abort-signal.ts';
import type { Upstream } from '../engine/ports/upstream.ts';
import { Failure } from '../failure/failure.ts';

interface FetchOptions {
  method: string;
  headers: Headers | Record<string, string>;
  body?: unknown;
  signal?: AbortSignal;
}

export type ProviderFetch = (url: string, options: FetchOptions) => Promise<Response>;

/** A `fetch` for the OIDC libraries that goes the way of every other call, proxies included. */
export function providerFetch(upstream: Pick<Upstream, 'send'>): ProviderFetch {
  return async (url, { method, headers, body, signal }) => {
    const { origin, pathname, search } = new URL(url);
    const request = {
      connection: undefined,
      origin,
      path: pathname + search,
      method,
      headers: Object.fromEntries(new Headers(headers)),
      // The only body is the token request's form.
      body: body?.toString(),
      isRead: method === 'GET',
      acceptStatus: undefined,
    };
    const timeout = new Failure('timeout', 'The provider did not answer in time.');
    const reply = await upstream.send(request, cancelledBy(signal, timeout)).catch((cause) => {
      // The libraries know a network error by this type.
      throw new TypeError('fetch failed', { cause });
    });
    const replyHeaders = Object.entries(reply.headers).map(([name, value]): [string, string] => [name, String(value)]);
    const replyBody = reply.body.length === 0 ? null : new Uint8Array(reply.body);
    return new Response(replyBody, { status: reply.status, headers: replyHeaders });
  };
}
