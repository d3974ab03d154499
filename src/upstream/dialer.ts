import http from 'node:http';
import https from 'node:https';
import net, { type Socket } from 'node:net';
import tls, { type SecureContext } from 'node:tls';
import { LRUCache } from 'lru-cache';
import type { Failure } from '../failure/failure.ts';
import { proxyRefused, unreachable } from './failures.ts';
import { READ_SIZE } from './http1/llhttp.ts';
import { type Proxies, type ProxyServer, portOf, withoutBrackets } from './proxies.ts';
import { sharedLookup } from './shared-lookup.ts';
import { WireError } from './wire-error.ts';

/** Is given a socket's bytes, which are its own only until it returns. */
type Receive = (bytes: Buffer) => void;

/** Opens a socket, and returns how to give up on it. `done` is never called at once. */
export type Dial = (receive: Receive, done: (result: Socket | Failure) => void) => () => void;

/** How requests get to one origin. */
export interface Way {
  readonly dial: Dial;
  /** The Host header. */
  readonly host: string;
  /** The origin if a proxy forwards the requests, since it needs the whole URL. Otherwise empty. */
  readonly urlPrefix: string;
  readonly proxyAuthorization?: string;
}

/** With `h2`, `node:http2` reads the socket, and nothing is given to `Receive`. */
export type HttpVersion = 'http/1.1' | 'h2';

interface Peer {
  url: URL;
  /** The name that its certificate must have. Empty for an IP address, which is checked but not sent. */
  servername: string;
  what: 'upstream' | 'proxy';
}

const CONNECT_TIMEOUT = 10_000;
const TCP_KEEP_ALIVE = 60_000;
/** Node gives up on an address after 250 ms if the host has another, which a distant IPv4 address may need. */
const ADDRESS_TIMEOUT = 1000;

/** All sockets read into one buffer, which spares an allocation and a stream for each read. */
const readBuffer = Buffer.allocUnsafeSlow(READ_SIZE);

/** Opens sockets with one set of TLS settings, directly or through the proxy. */
export class Dialer {
  readonly #proxies: Proxies;
  readonly #secureContext: SecureContext | undefined;
  readonly #version: HttpVersion;
  readonly #lookup = sharedLookup();
  /** Resuming a TLS session spares most of a handshake. */
  readonly #sessions = new LRUCache<string, Buffer>({ max: 100 });
  #sharedContext: SecureContext | undefined;

  constructor(proxies: Proxies, secureContext?: SecureContext, version: HttpVersion = 'http/1.1') {
    this.#version = version;
    this.#proxies = proxies;
    this.#secureContext = secureContext;
  }

  wayTo(origin: string, givenHost?: string): Way {
    const url = new URL(origin);
    const { host } = url;
    const named = (givenHost === undefined ? undefined : URL.parse(`https://${givenHost}`)) ?? url;
    const upstream: Peer = { url, servername: servernameOf(named) || servernameOf(url), what: 'upstream' };
    const proxy = this.#proxies.serving(url);
    if (!proxy) return { host, urlPrefix: '', dial: this.#dialTo(upstream) };
    if (url.protocol === 'https:') {
      return { host, urlPrefix: '', dial: throughTunnel(proxy, url, (tunnel) => this.#dialTo(upstream, tunnel)) };
    }
    // No proxy forwards HTTP/2.
    if (this.#version === 'h2') return { host, urlPrefix: '', dial: throughTunnel(proxy, url, asItIs) };
    // Proxies commonly allow tunnels to port 443 only.
    const dial = this.#dialTo({ url: proxy.url, servername: servernameOf(proxy.url), what: 'proxy' });
    return { host, urlPrefix: origin, proxyAuthorization: proxy.authorization, dial };
  }

  #dialTo(peer: Peer, tunnel?: Socket): Dial {
    return (receive, done) => {
      const socket = this.#connect(peer, receive, tunnel).setNoDelay(true).setKeepAlive(true, TCP_KEEP_ALIVE);
      const timer = setTimeout(() => socket.destroy(new WireError('ETIMEDOUT')), CONNECT_TIMEOUT);
      const fail = (error: Error): void => {
        clearTimeout(timer);
        done(unreachable(error, peer.what));
      };
      socket.on('error', fail).once(socket instanceof tls.TLSSocket ? 'secureConnect' : 'connect', () => {
        clearTimeout(timer);
        done(socket.off('error', fail));
      });
      return () => {
        clearTimeout(timer);
        socket.destroy();
      };
    };
  }

  #connect({ url, servername, what }: Peer, receive: Receive, tunnel: Socket | undefined): Socket {
    const address = {
      host: withoutBrackets(url.hostname),
      port: Number(portOf(url)),
      lookup: this.#lookup,
      autoSelectFamilyAttemptTimeout: ADDRESS_TIMEOUT,
      onread: {
        buffer: readBuffer,
        callback(size: number): boolean {
          receive(readBuffer.subarray(0, size));
          return true;
        },
      },
    };
    const isHttp1 = this.#version === 'http/1.1';
    const options = isHttp1 ? address : { ...address, onread: undefined };
    if (url.protocol === 'http:') return net.connect(options);
    const key = `${what} ${url.host} ${servername}`;
    const secureContext = (what === 'upstream' && this.#secureContext) || this.#defaultContext();
    const session = this.#sessions.get(key);
    const socket = tls.connect({
      ...options,
      servername,
      secureContext,
      session,
      socket: tunnel,
      ALPNProtocols: [this.#version],
    });
    // Node ignores `onread` for TLS over another socket.
    if (tunnel && isHttp1) socket.on('data', receive);
    return socket.on('session', (next) => this.#sessions.set(key, next));
  }

  /** Node would make one for each socket, which is a tenth of the cost of connecting. */
  #defaultContext(): SecureContext {
    this.#sharedContext ??= tls.createSecureContext();
    return this.#sharedContext;
  }
}

function asItIs(tunnel: Socket): Dial {
  return (_receive, done) => {
    done(tunnel);
    return () => tunnel.destroy();
  };
}

function servernameOf({ hostname }: URL): string {
  return net.isIP(withoutBrackets(hostname)) ? '' : hostname;
}

function throughTunnel(proxy: ProxyServer, origin: URL, secure: (tunnel: Socket) => Dial): Dial {
  const host = `${origin.hostname}:${portOf(origin)}`;
  const headers = { host, ...(proxy.authorization && { 'proxy-authorization': proxy.authorization }) };
  // Left to itself, Node would check the proxy's certificate against the Host header.
  const servername = servernameOf(proxy.url);
  const { request } = proxy.url.protocol === 'https:' ? https : http;
  return (receive, done) => {
    let abandonHandshake: (() => void) | undefined;
    const timer = setTimeout(() => tunnel.destroy(new WireError('ETIMEDOUT')), CONNECT_TIMEOUT);
    const tunnel = request(proxy.url, { method: 'CONNECT', path: host, headers, servername, agent: false })
      .on('error', (error) => done(unreachable(error, 'proxy')))
      .on('close', () => clearTimeout(timer))
      .on('connect', ({ statusCode }, socket, head) => {
        clearTimeout(timer);
        if (statusCode === 200) {
          // An HTTP/2 server may speak first.
          if (head.length > 0) socket.unshift(head);
          abandonHandshake = secure(socket)(receive, done);
        } else {
          socket.destroy();
          done(proxyRefused(statusCode));
        }
      })
      .end();
    return () => (abandonHandshake ? abandonHandshake() : tunnel.destroy());
  };
}
