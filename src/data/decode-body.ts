import { archiveKindOf, nameInGzip, typeInArchive } from './archive.ts';
import type { CsvOptions } from './csv/table.ts';
import { DataError } from './data-error.ts';
import { decompress } from './decompress.ts';
import { asBuffer } from './files/bytes.ts';
import { NotData } from './files/is-file.ts';
import { parseForm } from './form.ts';
import type { Json } from './json.ts';
import { parseJson } from './json-text.ts';
import { type BodyFormat, charsetOf, formatOf, isMtom, mediaTypeOf, withCharset } from './media-type.ts';
import { type Meter, parsingCost } from './memory-cost.ts';
import { unwrapMtom } from './mtom.ts';
import { parseNdjson } from './ndjson.ts';
import { formatSize } from './quantities.ts';
import { decodeText } from './text.ts';
import { UnpacksTooLarge } from './unpacks-too-large.ts';
import { decodeXml } from './xml/convert.ts';
import type { XmlOptions } from './xml/mapping.ts';

export interface DecodeOptions {
  contentType?: string;
  /** Wins over `contentType`. */
  format?: BodyFormat;
  /** Wins over the charset of `contentType`. */
  charset?: string;
  /** The body's own file name. Its extension gives the format of what a gzip file holds. */
  nameOf?: () => string | undefined;
  nesting: number;
  /** Bounds the file in an archive. Past it the error is an UnpacksTooLarge. */
  maxBytes: number;
  /** Is told the size of the file in an archive, which is what the value then holds in memory. */
  onUnpacked?: (bytes: number) => void;
  /** Keeps `10.50` as written, for JSON on its way into XML. */
  keepSpelling?: boolean;
  /** Is asked for what unpacking and parsing take, and left with what the value holds. */
  memory?: Meter;
  xml?: XmlOptions;
  csv?: CsvOptions;
}

const ZIP_TYPES = ['application/zip', 'application/x-zip-compressed'];

/** The value of a body. Only XML, CSV, an archive and a wait for memory give a promise. Fails with a DataError, or as `memory` does. */
export function decodeBody(bytes: Uint8Array, options: DecodeOptions): Json | Promise<Json> {
  const archive = archiveKindOf(bytes);
  if (!archive) return decodeFile(bytes, options);
  return archive === 'zip' ? decodeZip(bytes, options) : decodeGzip(bytes, options);
}

function decodeFile(bytes: Uint8Array, options: DecodeOptions): Json | Promise<Json> {
  if (bytes.length === 0) return null;
  const { memory, contentType, charset } = options;
  const format = options.format ?? formatOf(contentType);
  if ((format === undefined || format === 'xml') && isMtom(contentType, format === 'xml')) {
    const xml = Buffer.from(unwrapMtom(bytes, contentType, charset));
    return decodeFile(xml, { ...options, contentType: 'application/xml; charset=utf-8', charset: undefined });
  }
  if (charset)
    return decodeFile(bytes, { ...options, contentType: withCharset(contentType, charset), charset: undefined });
  if (!memory) return parse(bytes, format, options);
  const { peak, kept } = memory.series?.next(bytes, format) ?? parsingCost(bytes, format);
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
  let text: string | undefined;
  try {
    text = decodeText(bytes, options.contentType);
    return /^\s*[{[]/.test(text) ? parseJson(text, options) : text;
  } catch (error) {
    if (!(error instanceof DataError)) throw error;
    const message = `no Content-Type names its format, and ${error.message}`;
    throw text === undefined ? new NotData(message) : new DataError(message);
  }
}

async function decodeCsv(text: string, { contentType, csv }: DecodeOptions): Promise<Json> {
  const { parseCsv } = await import('./csv/table.ts');
  return parseCsv(text, csv, contentType);
}

async function decodeZip(archive: Uint8Array, options: DecodeOptions): Promise<Json> {
  const { unzipOnlyFile } = await import('./zip.ts');
  const { name, bytes } = await unzipOnlyFile(archive, options.maxBytes, options.memory);
  return decodeUnpacked(bytes, [name], options);
}

async function decodeGzip(archive: Uint8Array, options: DecodeOptions): Promise<Json> {
  const { maxBytes, memory } = options;
  const packed = asBuffer(archive);
  const bytes = await decompress(packed, 'gzip', maxBytes, memory).catch((error) => {
    if (error instanceof UnpacksTooLarge)
      throw new UnpacksTooLarge(`the gzip file unpacks to more than limits.responseBody (${formatSize(maxBytes)})`);
    throw error instanceof DataError ? new DataError('the gzip file is cut off or damaged') : error;
  });
  if (bytes.toString('latin1', 257, 262) === 'ustar') throw new NotData('the gzip file holds a tar archive');
  return decodeUnpacked(bytes, [nameInGzip(archive), options.nameOf?.()], options);
}

function decodeUnpacked(bytes: Buffer, names: (string | undefined)[], options: DecodeOptions): Json | Promise<Json> {
  options.onUnpacked?.(bytes.length);
  return decodeFile(bytes, { ...options, contentType: typeInArchive(names, options.contentType) });
}
