import { asBuffer } from '../../data/files/bytes.ts';
import type { Json } from '../../data/json.ts';
import { parseOwnJson, stringifyJson } from '../../data/json-text.ts';
import type { JournalRow } from '../ports/journal.ts';
import type { Entry, Payload } from './entries.ts';
import type { SecretMask } from './secret-mask.ts';

const LINE_FEED = 0x0a;
const NO_BYTES = new Uint8Array();

/**
 * A row is a line of JSON with the entry's facts and, if it has a payload, a line with its value and then its bytes.
 * The entry is left without its payload, which a long run must not keep in memory.
 */
export function moveToRow(entry: Entry, mask: SecretMask): JournalRow {
  const { position, payload } = entry;
  if (!payload) return { position, data: Buffer.from(`${JSON.stringify(entry)}\n`) };
  entry.payload = undefined;
  const { value, bytes = NO_BYTES } = payload;
  const lines = `${JSON.stringify(entry)}\n${mask.hide(stringifyJson(value))}\n`;
  const data = Buffer.allocUnsafe(Buffer.byteLength(lines) + bytes.length);
  data.set(bytes, data.write(lines));
  return { position, data };
}

/** The entry without its payload, which is read only if the run gets to it. */
export function factsOf({ position, data }: JournalRow): Entry {
  return Object.assign(JSON.parse(asBuffer(data).toString('utf8', 0, data.indexOf(LINE_FEED))), { position });
}

export function payloadOf({ data }: JournalRow, mask: SecretMask): Payload | undefined {
  const start = data.indexOf(LINE_FEED) + 1;
  const end = data.indexOf(LINE_FEED, start);
  if (end === -1) return undefined;
  const text = asBuffer(data).toString('utf8', start, end);
  const value: Json = parseOwnJson(mask.reveal(text));
  return { value, bytes: end + 1 < data.length ? data.subarray(end + 1) : NO_BYTES };
}
