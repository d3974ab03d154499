import type { Json } from './json.ts';
import type { BodyFormat } from './media-type.ts';

/** Is asked before memory is used, and told when it is free again. */
export interface Meter {
  /** Gives a promise if the work must wait. Throws, or rejects, if it must not be done at all. */
  take(bytes: number): Promise<void> | undefined;
  give(bytes: number): void;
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

// Bytes in V8's heap, from parsing 8 MB of each shape on Node 20. `{}` costs twenty times its text.
const PER_CONTAINER = 56;
const PER_MEMBER = 12;
const PER_STRING = 12;
/** A key that has not been seen gets a hidden class, or a place in a dictionary. */
const PER_NEW_KEY = 160;
/** A double has a box of its own, and so has a number that is kept as written. */
const PER_FRACTION = 24;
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
    const kept = length + jsonStructure(bytes);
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

/** What a value holds, but no more than `most`, at which counting stops. */
export function valueCost(value: Json, most: number): number {
  let cost = 0;
  const add = (part: Json): void => {
    cost += PER_MEMBER;
    if (typeof part === 'string') cost += PER_STRING + part.length;
    if (typeof part !== 'object' || part === null || cost >= most) return;
    cost += PER_CONTAINER;
    for (const member of Array.isArray(part) ? part : Object.values(part)) if (cost < most) add(member);
  };
  add(value);
  return Math.min(cost, most);
}

/** Hashes of recent keys. */
const seenKeys = new Int32Array(4096);

function jsonStructure(bytes: Uint8Array): number {
  const { length } = bytes;
  let cost = 0;
  let hash = 0;
  seenKeys.fill(0);
  for (let at = 0; at < length; at++) {
    const byte = bytes[at];
    if (byte === QUOTE) {
      hash = 0;
      for (at++; at < length; at++) {
        const inner = bytes[at] as number;
        if (inner === QUOTE) break;
        if (inner === BACKSLASH) at++;
        hash = (Math.imul(hash, 31) + inner) | 0;
      }
      cost += PER_STRING;
    } else if (byte === COMMA) {
      cost += PER_MEMBER;
    } else if (byte === COLON) {
      const slot = hash & (seenKeys.length - 1);
      cost += seenKeys[slot] === hash ? -PER_STRING : PER_NEW_KEY;
      seenKeys[slot] = hash;
    } else if (byte === BRACE || byte === BRACKET) {
      cost += PER_CONTAINER;
    } else if (byte === POINT) {
      cost += PER_FRACTION;
    }
  }
  return Math.max(0, cost);
}

function histogram(bytes: Uint8Array): (characters: string) => number {
  const counts = new Uint32Array(256);
  for (let at = 0; at < bytes.length; at++) (counts[bytes[at] as number] as number)++;
  return (characters) => Buffer.from(characters).reduce((sum, byte) => sum + (counts[byte] as number), 0);
}
