import type { HeaderFields } from '../engine/ports/upstream.ts';

/** The UI's cookie. Any other cookie of the bridge has a name that starts with this one. */
export const SESSION_COOKIE = 'bridge_session';

export function hideOwnCookies(headers: HeaderFields): void {
  if (headers.cookie === undefined) return;
  const all = [headers.cookie].flat().join('; ');
  if (!all.includes(SESSION_COOKIE)) return;
  const others = all.split(';').filter((pair) => !pair.trimStart().startsWith(SESSION_COOKIE));
  if (others.length > 0) headers.cookie = others.join(';').trimStart();
  else delete headers.cookie;
}

/** Browsers send a cookie with no name as its bare value, so `=bridge_session=…` would set ours too. */
export function setsOwnCookie(setCookie: string): boolean {
  return setCookie.replace(/^[\s=]+/, '').startsWith(SESSION_COOKIE);
}
