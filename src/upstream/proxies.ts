import { BlockList, isIP } from 'node:net';
import { unescape as percentDecode } from 'node:querystring';
import type { Environment } from '../config/substitute.ts';
import { StartError } from '../failure/start-error.ts';

export interface ProxyServer {
  /** Without a user name or password. */
  readonly url: URL;
  readonly authorization: string | undefined;
}

/** Which proxy serves an origin, by `HTTPS_PROXY`, `HTTP_PROXY` and `NO_PROXY`. As in curl, lower case wins. */
export class Proxies {
  readonly #https: ProxyServer | undefined;
  readonly #http: ProxyServer | undefined;
  readonly #exceptions: ((host: string, port: string) => boolean)[];

  constructor(env: Environment) {
    this.#https = readProxy('HTTPS_PROXY', env);
    this.#http = readProxy('HTTP_PROXY', env);
    const exceptions = (env.no_proxy || env.NO_PROXY || '').toLowerCase().match(/[^\s,]+/g) ?? [];
    this.#exceptions = exceptions.map(readException);
  }

  serving(origin: URL): ProxyServer | undefined {
    const proxy = origin.protocol === 'https:' ? this.#https : this.#http;
    const host = withoutBrackets(origin.hostname);
    return proxy && !this.#exceptions.some((covers) => covers(host, portOf(origin))) ? proxy : undefined;
  }
}

export function portOf(url: URL): string {
  return url.port || (url.protocol === 'https:' ? '443' : '80');
}

export function withoutBrackets(host: string): string {
  return host.replace(/^\[(.*)\]$/, '$1');
}

function readProxy(variable: string, env: Environment): ProxyServer | undefined {
  const text = (env[variable.toLowerCase()] || env[variable])?.trim();
  if (!text) return undefined;
  const url = URL.parse(text.includes('://') ? text : `http://${text}`);
  if (!url || !/^https?:$/.test(url.protocol)) {
    throw new StartError(`${variable} must be an http or https URL, such as http://proxy.example.com:3128.`);
  }
  const login = Buffer.from(`${percentDecode(url.username)}:${percentDecode(url.password)}`);
  return { url: new URL(url.origin), authorization: url.username ? `Basic ${login.toString('base64')}` : undefined };
}

/** An entry of `NO_PROXY`: `*`, a domain with its subdomains or an address (either with a port, if any), or a CIDR range. */
function readException(entry: string): (host: string, port: string) => boolean {
  if (entry === '*') return () => true;
  const [, network = '', bits] = /^(.+)\/(\d+)$/.exec(entry) ?? [];
  if (isIP(network) && Number(bits) <= (isIP(network) === 4 ? 32 : 128)) {
    const range = new BlockList();
    range.addSubnet(network, Number(bits), familyOf(network));
    return (host) => isIP(host) !== 0 && range.check(host, familyOf(host));
  }
  const [, name = entry, onlyPort] = (isIP(entry) ? null : /^(.+):(\d+)$/.exec(entry)) ?? [];
  const domain = withoutBrackets(name).replace(/^\*?\./, '');
  return (host, port) => (onlyPort ?? port) === port && (host === domain || host.endsWith(`.${domain}`));
}

function familyOf(address: string): 'ipv4' | 'ipv6' {
  return isIP(address) === 4 ? 'ipv4' : 'ipv6';
}
