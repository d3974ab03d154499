import { parseSetCookie } from 'cookie';
import type { HeaderFields } from '../../engine/ports/upstream.ts';
import type { Address } from './links.ts';

interface Cookie {
  origin: string;
  path: string;
  name: string;
  value: string;
}

const asSent = { decode: (value: string): string => value };

/** The cookies that one chain of redirects has set. Each goes back only to the origin that set it. */
export class RedirectCookies {
  readonly #lines: string[] = [];
  #cookies: Cookie[] = [];

  note({ origin }: Address, headers: HeaderFields, now: number): void {
    for (const line of [headers['set-cookie'] ?? []].flat()) {
      this.#lines.push(line);
      const { name, value = '', path: given, maxAge, expires } = parseSetCookie(line, asSent);
      const path = given?.startsWith('/') ? given : '/';
      const isGone = maxAge === undefined ? expires !== undefined && expires.getTime() <= now : maxAge <= 0;
      this.#cookies = this.#cookies.filter((old) => old.origin !== origin || old.path !== path || old.name !== name);
      if (name && !isGone) this.#cookies.push({ origin, path, name, value });
    }
  }

  /** The value of a Cookie header; undefined if there is nothing to send. */
  for({ origin, path }: Address): string | undefined {
    const folder = `${path.split('?', 1)[0]}/`;
    const pairs = this.#cookies
      .filter((cookie) => cookie.origin === origin && folder.startsWith(cookie.path.replace(/\/?$/, '/')))
      .sort((a, b) => b.path.length - a.path.length)
      .map(({ name, value }) => `${name}=${value}`);
    return pairs.join('; ') || undefined;
  }

  /** Puts the redirects' Set-Cookie lines before those of the final response. */
  addTo(headers: HeaderFields): void {
    if (this.#lines.length > 0) headers['set-cookie'] = this.#lines.concat(headers['set-cookie'] ?? []);
  }
}
