import http from 'node:http';
import https from 'node:https';
import type { Socket } from 'node:net';
import type { SecureContext } from 'node:tls';
import { buildConnector } from 'undici';
import type { Failure } from '../failure/failure.ts';
import { proxyRefused, unreachable } from './failures.ts';
import { type Proxies, type ProxyServer, portOf } from './proxies.ts';
import { sharedLookup } from './shared-lookup.ts';

/** Opens a socket, and returns how to give up on it. */
export type Dial = (target: buildConnector.Options, done: (result: Socket | Failure) => void) => () => void;

/** How requests get to one origin. */
export interface Way {
  /** Whom HTTP is spoken to: the origin itself, or a proxy that forwards plain requests. */
  readonly peer: URL;
  readonly dial: Dial;
  /** For a forwarding proxy, which needs the whole URL in each request. */
  readonly forwarding?: { readonly host: string; readonly authorization: string | undefined };
}

/** undici's connector returns its socket, though its types do not say so. package.json therefore pins its version. */
type Connector = (target: buildConnector.Options, done: buildConnector.Callback) => Socket;

const TIMEOUTS = {
  timeout: 10_000,
  // Node gives up on an address after 250 ms if the host has another, which a distant IPv4 address may need.
  autoSelectFamilyAttemptTimeout: 1000,
};

/** Opens sockets with one set of TLS settings, directly or through the proxy. */
export class Dialer {
  readonly #proxies: Proxies;
  readonly #toOrigin: Dial;
  readonly #toProxy = directly(undefined, 'proxy');

  constructor(proxies: Proxies, secureContext?: SecureContext) {
    this.#proxies = proxies;
    this.#toOrigin = directly(secureContext, 'upstream');
  }

  wayTo(origin: string): Way {
    const url = new URL(origin);
    const proxy = this.#proxies.serving(url);
    if (!proxy) return { peer: url, dial: this.#toOrigin };
    if (url.protocol === 'https:') return { peer: url, dial: throughTunnel(proxy, url, this.#toOrigin) };
    // Proxies commonly allow tunnels to port 443 only.
    return { peer: proxy.url, dial: this.#toProxy, forwarding: { host: url.host, authorization: proxy.authorization } };
  }
}

function directly(secureContext: SecureContext | undefined, what: string): Dial {
  const connect = buildConnector({ secureContext, lookup: sharedLookup(), ...TIMEOUTS }) as Connector;
  return (target, done) => {
    const socket = connect(target, (...[error]) => done(error ? unreachable(error, what) : socket));
    // With an error, so that the connector stops its timer.
    return () => socket.destroy(new Error('abandoned'));
  };
}

function throughTunnel(proxy: ProxyServer, origin: URL, secure: Dial): Dial {
  const host = `${origin.hostname}:${portOf(origin)}`;
  const headers = { host, ...(proxy.authorization && { 'proxy-authorization': proxy.authorization }) };
  // Left to itself, Node would check the proxy's certificate against the Host header.
  const servername = /^[\d.]+$|^\[/.test(proxy.url.hostname) ? '' : proxy.url.hostname;
  const { request } = proxy.url.protocol === 'https:' ? https : http;
  return (target, done) => {
    let abandonHandshake: (() => void) | undefined;
    const tunnel = request(proxy.url, { method: 'CONNECT', path: host, headers, servername, agent: false })
      .on('error', (error) => done(unreachable(error, 'proxy')))
      .on('connect', ({ statusCode }, httpSocket) => {
        if (statusCode === 200) {
          abandonHandshake = secure({ ...target, httpSocket }, done);
        } else {
          httpSocket.destroy();
          done(proxyRefused(statusCode));
        }
      })
      .end();
    return () => (abandonHandshake ? abandonHandshake() : tunnel.destroy());
  };
}
