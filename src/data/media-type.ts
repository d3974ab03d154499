import { parse } from 'content-type';

export type BodyFormat = 'json' | 'xml' | 'csv' | 'ndjson' | 'text' | 'form';

export const TSV_TYPE = 'text/tab-separated-values';

const FORMATS = new Map<string, BodyFormat>([
  ['application/json', 'json'],
  ['text/json', 'json'],
  ['application/xml', 'xml'],
  ['text/xml', 'xml'],
  ['text/csv', 'csv'],
  ['application/csv', 'csv'],
  [TSV_TYPE, 'csv'],
  ['application/x-ndjson', 'ndjson'],
  ['application/ndjson', 'ndjson'],
  ['application/jsonl', 'ndjson'],
  ['application/jsonlines', 'ndjson'],
  ['application/x-jsonlines', 'ndjson'],
  ['application/x-www-form-urlencoded', 'form'],
]);

/** JSON in UTF-8, in one of its usual spellings: most bodies, which are thus spared parsing their type. */
export function isPlainJson(contentType: string | undefined): boolean {
  return contentType === 'application/json' || /^application\/json; ?charset=utf-8$/i.test(contentType ?? '');
}

/** The format that a Content-Type names, if it names one. */
export function formatOf(contentType: string | undefined): BodyFormat | undefined {
  if (isPlainJson(contentType)) return 'json';
  const type = mediaTypeOf(contentType);
  if (type.endsWith('+json')) return 'json';
  if (type.endsWith('+xml')) return 'xml';
  return FORMATS.get(type) ?? (type.startsWith('text/') ? 'text' : undefined);
}

/** In lower case and without parameters; empty if there is none. */
export function mediaTypeOf(contentType: string | undefined): string {
  return contentType === undefined ? '' : parse(contentType, { parameters: false }).type;
}

export function boundaryOf(contentType: string | undefined): string | undefined {
  return contentType === undefined ? undefined : parse(contentType).parameters.boundary;
}

export function charsetOf(contentType: string | undefined): string | undefined {
  return (
    (contentType?.includes(';') && !isPlainJson(contentType) && parse(contentType).parameters.charset) || undefined
  );
}

/** The same media type with this charset, and no other parameter. */
export function withCharset(contentType: string | undefined, charset: string): string {
  return `${mediaTypeOf(contentType) || 'application/octet-stream'}; charset=${charset}`;
}

/** XML in the first of several parts, as SOAP services send it. Where XML is expected, the type need not say so. */
export function isMtom(contentType: string | undefined, expectsXml: boolean): contentType is string {
  if (mediaTypeOf(contentType) !== 'multipart/related') return false;
  return expectsXml || /application\/xop\+xml/i.test(contentType as string);
}
