import { hash } from 'node:crypto';
import { format, parse } from 'content-type';
import { DataError } from '../data-error.ts';
import { describeType, isJsonObject, type Json, scalarText } from '../json.ts';
import { stringifyJson } from '../json-text.ts';
import { pathText } from '../path-text.ts';
import type { Bytes } from './bytes.ts';
import { digestOfFile } from './file-digest.ts';
import { FileValue } from './file-value.ts';
import { joinBytes } from './joined-bytes.ts';

interface Part {
  head: string;
  content: string | FileValue;
}

/**
 * Writes an object as a multipart body. The boundary is a digest of the parts, so no part can hold it, and the same
 * object gives the same bytes on every attempt. Throws a DataError.
 */
export function writeMultipart(value: Json, declaredType: string | undefined): { body: Bytes; contentType: string } {
  if (!isJsonObject(value))
    throw new DataError(`a multipart body is made from an object, and this is ${describeType(value)}`);
  const parts = Object.entries(value).flatMap(([name, field]) =>
    (Array.isArray(field) ? field : [field]).map((item) => partOf(name, item)),
  );
  const contents = parts.map(({ head, content }) => [
    head,
    typeof content === 'string' ? content : digestOfFile(content),
  ]);
  const boundary = hash('sha256', JSON.stringify(contents)).slice(0, 40);
  const pieces = parts.flatMap(({ head, content }): Bytes[] => [
    Buffer.from(`--${boundary}\r\n${head}\r\n\r\n`),
    typeof content === 'string' ? Buffer.from(content) : content.bytes,
    Buffer.from('\r\n'),
  ]);
  const { type, parameters } = parse(isMultipart(declaredType) ? declaredType : 'multipart/form-data');
  return {
    body: joinBytes([...pieces, Buffer.from(`--${boundary}--\r\n`)]),
    contentType: format({ type, parameters: { ...parameters, boundary } }),
  };
}

export function isMultipart(contentType: string | undefined): contentType is string {
  return contentType !== undefined && /^\s*multipart\/\w/i.test(contentType);
}

function partOf(name: string, item: Json): Part {
  const head = `Content-Disposition: form-data; name="${quotable(name)}"`;
  if (item instanceof FileValue)
    return { head: `${head}; filename="${quotable(item.name)}"\r\nContent-Type: ${item.contentType}`, content: item };
  // Many APIs take an empty field as an order to clear it, so null does not quietly become one.
  if (item === null) throw new DataError(`${pathText([name])} is null, which a part cannot hold`);
  const text = scalarText(item);
  if (text === undefined) return { head: `${head}\r\nContent-Type: application/json`, content: stringifyJson(item) };
  if (!text.isWellFormed())
    throw new DataError(`${pathText([name])} has half of a surrogate pair, which UTF-8 cannot hold`);
  return { head, content: text };
}

/** As browsers write a name. Readers disagree on what a backslash means, so that is escaped too. */
function quotable(name: string): string {
  return name.replace(/["\\]|[^ -~\x80-\uffff]/g, encodeURIComponent);
}
