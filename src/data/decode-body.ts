import { extname } from 'node:path/posix';
import type { CsvOptions } from './csv.ts';
import { DataError } from './data-error.ts';
import { parseForm } from './form.ts';
import type { Json } from './json.ts';
import { parseJson } from './json-text.ts';
import { type BodyFormat, charsetOf, formatOf, mediaTypeOf, TSV_TYPE } from './media-type.ts';
import { type Meter, parsingCost } from './memory-cost.ts';
import { parseNdjson } from './ndjson.ts';
import { decodeText } from './text.ts';
import { decodeXml } from './xml/convert.ts';
import type { XmlOptions } from './xml/mapping.ts';

export interface DecodeOptions {
  contentType?: string;
  /** Wins over `contentType`. */
  format?: BodyFormat;
  nesting: number;
  /** Bounds the file in a ZIP archive. Past it the error is an UnpacksTooLarge. */
  maxBytes: number;
  /** Is told the size of the file in a ZIP archive, which is what the value then holds in memory. */
  onUnpacked?: (bytes: number) => void;
  /** Keeps `10.50` as written, for JSON on its way into XML. */
  keepSpelling?: boolean;
  /** Is asked for what unpacking and parsing take, and left with what the value holds. */
  memory?: Meter;
  xml?: XmlOptions;
  csv?: CsvOptions;
}

const ZIP_TYPES = ['application/zip', 'application/x-zip-compressed'];
const TYPE_BY_EXTENSION = new Map([
  ['.json', 'application/json'],
  ['.xml', 'application/xml'],
  ['.csv', 'text/csv'],
  ['.tsv', TSV_TYPE],
  ['.ndjson', 'application/x-ndjson'],
  ['.jsonl', 'application/x-ndjson'],
  ['.txt', 'text/plain'],
]);

/** The value of a body. Only XML, CSV, ZIP and a wait for memory give a promise. Fails with a DataError, or as `memory` does. */
export function decodeBody(bytes: Uint8Array, options: DecodeOptions): Json | Promise<Json> {
  return isZip(bytes) ? decodeZip(bytes, options) : decodeFile(bytes, options);
}

function decodeFile(bytes: Uint8Array, options: DecodeOptions): Json | Promise<Json> {
  if (bytes.length === 0) return null;
  const { memory } = options;
  const format = options.format ?? formatOf(options.contentType);
  if (!memory) return parse(bytes, format, options);
  const { peak, kept } = parsingCost(bytes, format);
  const settle = (value: Json): Json => {
    memory.give(peak - kept);
    return value;
  };
  const wait = memory.take(peak);
  const value = wait ? wait.then(() => parse(bytes, format, options)) : parse(bytes, format, options);
  return value instanceof Promise ? value.then(settle) : settle(value);
}

function parse(bytes: Uint8Array, format: BodyFormat | undefined, options: DecodeOptions): Json | Promise<Json> {
  const { contentType, nesting } = options;
  switch (format) {
    case 'json':
      return parseJson(decodeText(bytes, contentType), options);
    case 'xml':
      return decodeXml(bytes, { ...options.xml, contentType, nesting });
    case 'csv':
      return decodeCsv(decodeText(bytes, contentType), options);
    case 'ndjson':
      return parseNdjson(decodeText(bytes, contentType), options);
    case 'form':
      return parseForm(decodeText(bytes, contentType), nesting, charsetOf(contentType));
    case 'text':
      return decodeText(bytes, contentType);
    case undefined:
      return decodeUnlabelled(bytes, options);
  }
}

/** What opens as a JSON object or list must be one, so that a cut-off reply is never passed on as text. */
function decodeUnlabelled(bytes: Uint8Array, options: DecodeOptions): Json {
  if (ZIP_TYPES.includes(mediaTypeOf(options.contentType))) throw new DataError('it is not a ZIP archive');
  try {
    const text = decodeText(bytes, options.contentType);
    return /^\s*[{[]/.test(text) ? parseJson(text, options) : text;
  } catch (error) {
    throw error instanceof DataError ? new DataError(`no Content-Type names its format, and ${error.message}`) : error;
  }
}

async function decodeCsv(text: string, { contentType, csv }: DecodeOptions): Promise<Json> {
  const { parseCsv } = await import('./csv.ts');
  const implied = mediaTypeOf(contentType) === TSV_TYPE ? '\t' : undefined;
  return parseCsv(text, { ...csv, separator: csv?.separator ?? implied });
}

/** By its signature, since archives come under any Content-Type: `PK`, then 3 4, or 5 6 if it is empty. */
function isZip(bytes: Uint8Array): boolean {
  return bytes[0] === 0x50 && bytes[1] === 0x4b && (bytes[2] === 3 || bytes[2] === 5) && bytes[3] === bytes[2] + 1;
}

async function decodeZip(archive: Uint8Array, options: DecodeOptions): Promise<Json> {
  const { unzipOnlyFile } = await import('./zip.ts');
  const { name, bytes } = await unzipOnlyFile(archive, options.maxBytes, options.memory);
  options.onUnpacked?.(bytes.length);
  const outerType = formatOf(options.contentType) && options.contentType;
  return decodeFile(bytes, {
    ...options,
    contentType: TYPE_BY_EXTENSION.get(extname(name).toLowerCase()) ?? outerType,
  });
}
