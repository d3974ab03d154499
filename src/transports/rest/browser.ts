import { parseCookie, stringifySetCookie } from 'cookie';
import { SESSION_COOKIE } from '../../access/cookies.ts';
import { SESSION_LIFETIME_MS } from '../../access/sessions.ts';
import { headerText } from '../../engine/message/header-text.ts';
import { Failure } from '../../failure/failure.ts';
import type { HttpCall } from './http-call.ts';

export function readCookie({ headers }: HttpCall, name: string): string | undefined {
  return headers.cookie === undefined ? undefined : parseCookie([headers.cookie].flat().join('; '))[name];
}

/** A Set-Cookie value that starts the session `id`, or with no `id` ends one. */
export function sessionCookie(call: HttpCall, id?: string): string {
  const maxAge = id === undefined ? 0 : SESSION_LIFETIME_MS / 1000;
  const attributes = { path: '/', httpOnly: true, sameSite: 'strict', secure: isHttps(call), maxAge } as const;
  return stringifySetCookie(SESSION_COOKIE, id ?? '', attributes);
}

export function isHttps(call: HttpCall): boolean {
  return call.secure || forwarded(call, 'proto') === 'https' || String(call.headers.origin).startsWith('https:');
}

/** The bridge's origin as the browser sees it. A page on another origin cannot set these headers. */
export function ownOrigin(call: HttpCall): string {
  const url = URL.parse(`${isHttps(call) ? 'https' : 'http'}://${forwarded(call, 'host') ?? call.headers.host}`);
  if (!url) throw new Failure('bad_request', 'The Host header is not valid.');
  return url.origin;
}

/** SameSite lets other ports and sibling domains through, so a change must also come from the bridge's own pages. */
export function requireOwnOrigin(call: HttpCall): void {
  if (call.headers.origin === ownOrigin(call)) return;
  throw new Failure('forbidden', "With the UI's cookie, a change needs an Origin header that matches the Host.");
}

function forwarded({ headers }: HttpCall, name: 'host' | 'proto'): string | undefined {
  return headerText(headers, `x-forwarded-${name}`)?.split(',')[0]?.trim();
}
