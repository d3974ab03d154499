import { getOwn, setOwn } from '../../data/json.ts';
import type { HeaderFields } from '../../engine/ports/upstream.ts';

export interface Pair {
  name: string;
  value: string;
}

export function toPairs(headers: HeaderFields): Pair[] {
  const pairs: Pair[] = [];
  for (const name in headers) {
    const value = headers[name];
    if (typeof value === 'string') pairs.push({ name, value });
    else for (const item of value ?? []) pairs.push({ name, value: item });
  }
  return pairs;
}

/** As an HTTP server gives them: repeats are joined, but for `set-cookie`. */
export function toHeaders(pairs: readonly Pair[]): HeaderFields {
  const headers: HeaderFields = {};
  const cookies: string[] = [];
  for (const pair of pairs) {
    const name = pair.name.toLowerCase();
    const earlier = getOwn(headers, name);
    if (name === 'set-cookie') cookies.push(pair.value);
    else if (earlier === undefined) setOwn<HeaderFields[string]>(headers, name, pair.value);
    else setOwn<HeaderFields[string]>(headers, name, `${earlier}${name === 'cookie' ? '; ' : ', '}${pair.value}`);
  }
  if (cookies.length > 0) headers['set-cookie'] = cookies;
  return headers;
}

export function toQuery(pairs: readonly Pair[]): string {
  return pairs.map(({ name, value }) => `${encodeURIComponent(name)}=${encodeURIComponent(value)}`).join('&');
}
