/** The wait that a Retry-After header asks for, in milliseconds; undefined if there is none that makes sense. */
export function parseRetryAfter(header: string | undefined, now: number): number | undefined {
  const text = header?.trim() ?? '';
  // Every HTTP date names its weekday; `Date.parse` alone would also read "-1" as one. The oldest form has no zone.
  const date = /^[A-Z][a-z]{2}/.test(text) ? Date.parse(text.endsWith('GMT') ? text : `${text} GMT`) : Number.NaN;
  const wait = /^\d+(?:\.\d+)?$/.test(text) ? Number(text) * 1000 : date - now;
  return wait >= 0 ? wait : undefined;
}
