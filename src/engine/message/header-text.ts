import { getOwn } from '../../data/json.ts';
import type { HeaderFields } from '../ports/upstream.ts';

const HOLDS_URLS = new Set(['location', 'content-location', 'operation-location', 'link']);

/** A header's text, with repeats joined as HTTP joins them. `name` is in lower case. */
export function headerText(headers: HeaderFields, name: string): string | undefined {
  const value = getOwn(headers, name);
  return Array.isArray(value) ? value.join(', ') : value;
}

/** As `headerText`, with any URL in it fit to be requested. */
export function readableHeader(headers: HeaderFields, name: string): string | undefined {
  const text = headerText(headers, name);
  return text !== undefined && HOLDS_URLS.has(name) ? escapeRawBytes(text) : text;
}

/** Each character of a header is one byte, so a URL in raw UTF-8 must not be encoded as UTF-8 again. */
export function escapeRawBytes(url: string): string {
  return url.replace(/[\x80-\xff]/g, (byte) => `%${byte.charCodeAt(0).toString(16).toUpperCase()}`);
}
