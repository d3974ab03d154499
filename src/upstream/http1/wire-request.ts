import { type Body, sizeOf } from '../../data/files/bytes.ts';
import { Failure } from '../../failure/failure.ts';

export type WireBody = Body | undefined;

const TOKEN = /^[\w!#$%&'*+.^`|~-]+$/;
const NOT_IN_PATH = /[^\x21-\xff]/;
const NOT_IN_VALUE = /[^\t\x20-\x7e\x80-\xff]/;
const WITH_CONTENT = new Set(['POST', 'PUT', 'PATCH', 'QUERY', 'PROPFIND', 'PROPPATCH']);
/** These describe the message or the socket, so they are never simply copied into the head. */
const FRAMING = new Set([
  'host',
  'content-length',
  'connection',
  'transfer-encoding',
  'keep-alive',
  'upgrade',
  'expect',
]);

/** A header that many requests send, checked and written out once. */
export class FixedHeader {
  /** In lower case. */
  readonly name: string;
  readonly spelling: string;
  readonly value: string;
  /** Undefined if each request must look at it: to frame itself by it, or to fail because of it. */
  readonly line: string | undefined;

  constructor(spelling: string, value: string) {
    this.name = spelling.toLowerCase();
    this.spelling = spelling;
    this.value = value;
    const isPlain = TOKEN.test(spelling) && !NOT_IN_VALUE.test(value) && !FRAMING.has(this.name);
    this.line = isPlain ? `${spelling}: ${value}\r\n` : undefined;
  }
}

/** A request as it goes on the wire. It throws a harmless Failure at anything that could break out of its place. */
export class WireRequest {
  readonly method: string;
  readonly body: WireBody;
  /** A Host header that was given, in place of the origin's. */
  host: string | undefined;
  /** The socket must not be used again. */
  isLast: boolean;
  readonly #path: string;
  readonly #size: number;
  #lines = '';

  constructor(method: string, path: string, body: WireBody) {
    if (!TOKEN.test(method) || method === 'CONNECT') throw cannotSend('invalid request method');
    if (!path.startsWith('/') || NOT_IN_PATH.test(path)) throw cannotSend('invalid request path');
    this.method = method;
    this.body = body;
    this.#path = path;
    this.#size = body === undefined ? 0 : sizeOf(body);
    // Some servers answer HEAD with a body, or take a body that they did not expect for the next request.
    this.isLast = method === 'HEAD' || (this.#size > 0 && !WITH_CONTENT.has(method));
  }

  /** `name` is in lower case. */
  add(name: string, value: string | readonly string[], spelling = name): void {
    if (typeof value !== 'string') {
      for (const each of value) this.add(name, each, spelling);
      return;
    }
    if (!TOKEN.test(spelling)) throw cannotSend('invalid header key');
    if (NOT_IN_VALUE.test(value)) throw cannotSend(`invalid ${name} header`);
    if (FRAMING.has(name)) this.#frameBy(name, value);
    else this.#lines += `${spelling}: ${value}\r\n`;
  }

  addFixed({ name, value, spelling, line }: FixedHeader): void {
    if (line === undefined) this.add(name, value, spelling);
    else this.#lines += line;
  }

  /** `origin` is empty but for a forwarding proxy, which needs the whole URL. */
  head(origin: string, defaultHost: string): string {
    const length = this.#size > 0 || WITH_CONTENT.has(this.method) ? `content-length: ${this.#size}\r\n` : '';
    const connection = this.isLast ? 'connection: close\r\n' : 'connection: keep-alive\r\n';
    const start = `${this.method} ${origin}${this.#path} HTTP/1.1\r\nhost: ${this.host ?? defaultHost}\r\n`;
    return `${start}${connection}${this.#lines}${length}\r\n`;
  }

  #frameBy(name: string, value: string): void {
    if (name === 'host' && this.host === undefined) this.host = value;
    else if (name === 'connection') this.isLast ||= /\bclose\b/i.test(value);
    else if (name !== 'content-length') throw cannotSend(`invalid ${name} header`);
    else if (this.#size > 0 && value !== String(this.#size))
      throw cannotSend('its content-length is not that of its body');
  }
}

function cannotSend(cause: string): Failure {
  return new Failure('unusable_value', `The request cannot be sent: ${cause}.`, { harmless: true });
}
