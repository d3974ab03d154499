import { extname } from 'node:path/posix';
import { formatOf, mediaTypeOf, TSV_TYPE } from './media-type.ts';

const TYPE_BY_EXTENSION = new Map([
  ['.json', 'application/json'],
  ['.xml', 'application/xml'],
  ['.csv', 'text/csv'],
  ['.tsv', TSV_TYPE],
  ['.ndjson', 'application/x-ndjson'],
  ['.jsonl', 'application/x-ndjson'],
  ['.txt', 'text/plain'],
]);
const GZIP_HEADER_LENGTH = 10;
const HAS_EXTRA_FIELD = 4;
const HAS_NAME = 8;

/** By its signature, since archives come under any Content-Type. That of a ZIP is `PK`, then 3 4, or 5 6 if it is empty. */
export function archiveKindOf(bytes: Uint8Array): 'zip' | 'gzip' | undefined {
  if (bytes[0] === 0x1f) return bytes[1] === 0x8b && bytes[2] === 8 ? 'gzip' : undefined;
  const isZip =
    bytes[0] === 0x50 && bytes[1] === 0x4b && (bytes[2] === 3 || bytes[2] === 5) && bytes[3] === bytes[2] + 1;
  return isZip ? 'zip' : undefined;
}

/** The name that the header of a gzip file gives its content, if it gives one (RFC 1952, 2.3). */
export function nameInGzip(bytes: Uint8Array): string | undefined {
  const flags = bytes[3] ?? 0;
  const extra = flags & HAS_EXTRA_FIELD ? 2 + (bytes[10] ?? 0) + 256 * (bytes[11] ?? 0) : 0;
  const name = bytes.subarray(GZIP_HEADER_LENGTH + extra, GZIP_HEADER_LENGTH + extra + 1024);
  return flags & HAS_NAME ? Buffer.from(name).toString('latin1').split('\0', 1)[0] : undefined;
}

/** The type of an archive's file: by the first of `names` with a known extension, else the archive's own if that names a format. */
export function typeInArchive(names: (string | undefined)[], outerType: string | undefined): string | undefined {
  const types = names.map((name = '') =>
    TYPE_BY_EXTENSION.get(extname(name.toLowerCase().replace(/\.gz(?:ip)?$/, ''))),
  );
  const named = types.find(Boolean);
  const labelled = formatOf(outerType) && outerType;
  // The label may say more than the name, such as the charset.
  return named === undefined || mediaTypeOf(labelled) === named ? labelled : named;
}
