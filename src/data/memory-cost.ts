import { ALWAYS_FITS } from './exact-number.ts';
import { FileValue } from './files/file-value.ts';
import type { Json } from './json.ts';
import type { BodyFormat } from './media-type.ts';

/** Is asked before memory is used, and told when it is free again. */
export interface Meter {
  /** Gives a promise if the work must wait. Throws, or rejects, if it must not be done at all. */
  take(bytes: number): Promise<void> | undefined;
  give(bytes: number): void;
  /** Set where one body follows another from the same source. */
  readonly series?: CostSeries;
}

/** What parsing a body takes, beside the body's own bytes. */
export interface ParsingCost {
  /** While it is parsed. */
  peak: number;
  /** For as long as its value is held. */
  kept: number;
}

/** Up to this size, looking at a body would cost more time than it is worth. */
const SMALL_BODY = 2048;
const SMALL_BODY_FACTOR = 4;
const PAGES_PER_LOOK = 16;

// Bytes in V8's heap, from parsing 8 MB of each shape on Node 20. `{}` costs twenty times its text.
const PER_CONTAINER = 56;
const PER_FILLED_OBJECT = 32;
const PER_MEMBER = 8;
const PER_STRING = 20;
const LONGEST_SHARED = 11;
/** A key that has not been seen gets a hidden class, or a place in a dictionary. */
const PER_NEW_KEY = 160;
const PER_DOUBLE = 16;
const PER_EXACT_NUMBER = 56;
const PER_ROW = 64;
const PER_FIELD = 24;
// XML is held three times over on its way: as libxml2's tree, as a value on its thread, and as JSON.
const XML_PER_BYTE = 10;
const XML_PER_TAG = 190;
const XML_PER_ATTRIBUTE = 100;
const XML_KEPT_SHARE = 1 / 6;

const QUOTE = 0x22;
const COMMA = 0x2c;
const POINT = 0x2e;
const ZERO = 0x30;
const COLON = 0x3a;
const BRACKET = 0x5b;
const BACKSLASH = 0x5c;
const BRACE = 0x7b;

/** Estimates from the body's punctuation, since its length says little. With no `format`, it may be JSON. */
export function parsingCost(bytes: Uint8Array, format: BodyFormat | undefined): ParsingCost {
  const { length } = bytes;
  if (length <= SMALL_BODY) return { peak: length * SMALL_BODY_FACTOR, kept: length * SMALL_BODY_FACTOR };
  if (format === 'text') return { peak: length * 2, kept: length * 2 };
  if (format === 'json' || format === 'ndjson' || format === undefined) {
    // What has no format may turn out to be text.
    const kept = Math.max(jsonCost(bytes), format ? 0 : length);
    return { peak: kept + length, kept };
  }
  const count = histogram(bytes);
  if (format === 'xml') {
    const peak = length * XML_PER_BYTE + count('<') * XML_PER_TAG + count('=') * XML_PER_ATTRIBUTE;
    return { peak, kept: Math.ceil(peak * XML_KEPT_SHARE) };
  }
  const structure = format === 'csv' ? count('\n') * PER_ROW + count(',;\t|') * PER_FIELD : count('&[') * PER_NEW_KEY;
  return { peak: (length + structure) * 2, kept: length + structure };
}

/**
 * Estimates for the pages of one source. Looking through a page takes nearly as long as parsing it, so most are taken
 * to cost as much for each byte as the last one that was looked through.
 */
export class CostSeries {
  #model: (ParsingCost & { length: number; format: BodyFormat | undefined; uses: number }) | undefined;

  next(bytes: Uint8Array, format: BodyFormat | undefined): ParsingCost {
    const { length } = bytes;
    const model = this.#model;
    const scale = length / (model?.length ?? 1);
    if (model && model.format === format && scale > 0.8 && scale < 1.25 && ++model.uses < PAGES_PER_LOOK)
      return { peak: Math.ceil(model.peak * scale), kept: Math.ceil(model.kept * scale) };
    const cost = parsingCost(bytes, format);
    if (length > SMALL_BODY) this.#model = { peak: cost.peak, kept: cost.kept, length, format, uses: 0 };
    return cost;
  }
}

/** What a value holds, but no more than `most`, at which counting stops. */
export function valueCost(value: Json, most: number): number {
  let cost = 0;
  const add = (part: Json): void => {
    cost += PER_MEMBER;
    if (typeof part === 'string') cost += PER_STRING + part.length;
    if (part instanceof FileValue && part.bytes instanceof Uint8Array) cost += part.size;
    if (typeof part !== 'object' || part === null || cost >= most) return;
    cost += PER_CONTAINER;
    for (const member of Array.isArray(part) ? part : Object.values(part)) if (cost < most) add(member);
  };
  add(value);
  return Math.min(cost, most);
}

/** Hashes of recent keys and short strings, each of which V8 keeps only once. */
const seen = new Int32Array(4096);

function isNew(hash: number): boolean {
  const slot = hash & (seen.length - 1);
  const wasSeen = seen[slot] === hash;
  seen[slot] = hash;
  return !wasSeen;
}

function jsonCost(bytes: Uint8Array): number {
  const { length } = bytes;
  let cost = 0;
  seen.fill(0);
  for (let at = 0; at < length; at++) {
    const byte = bytes[at] as number;
    const start = at;
    if (byte === QUOTE) {
      let hash = 0;
      let bits = 0;
      for (at++; at < length && bytes[at] !== QUOTE; at++) {
        const inner = bytes[at] as number;
        if (inner === BACKSLASH) at++;
        bits |= inner;
        hash = (Math.imul(hash, 31) + inner) | 0;
      }
      // One character beyond Latin-1 makes all of a string two bytes wide.
      const size = PER_STRING + (at - start) * (bits > 0x7f ? 2 : 1);
      if (bytes[at + 1] === COLON) cost += isNew(hash) ? size + PER_NEW_KEY : 0;
      else if (at - start > LONGEST_SHARED || isNew(hash)) cost += size;
    } else if (isDigit(byte)) {
      let hasPoint = false;
      for (; isDigit(bytes[at + 1] as number) || bytes[at + 1] === POINT; at++) hasPoint ||= bytes[at + 1] === POINT;
      if (at - start >= ALWAYS_FITS || (hasPoint && bytes[at] === ZERO)) cost += PER_EXACT_NUMBER + at - start;
      else if (hasPoint || at - start >= 9) cost += PER_DOUBLE;
    } else if (byte === COMMA) {
      cost += PER_MEMBER;
    } else if (byte === BRACE || byte === BRACKET) {
      cost += byte === BRACE && bytes[at + 1] === QUOTE ? PER_FILLED_OBJECT : PER_CONTAINER;
    }
  }
  return cost;
}

function isDigit(byte: number): boolean {
  return byte >= ZERO && byte <= ZERO + 9;
}

function histogram(bytes: Uint8Array): (characters: string) => number {
  const counts = new Uint32Array(256);
  for (let at = 0; at < bytes.length; at++) (counts[bytes[at] as number] as number)++;
  return (characters) => Buffer.from(characters).reduce((sum, byte) => sum + (counts[byte] as number), 0);
}
