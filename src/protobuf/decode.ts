import type { Reader, Type } from 'protobufjs';
import { DataError } from '../data/data-error.ts';
import { asBuffer } from '../data/files/bytes.ts';
import { UnpacksTooLarge } from '../data/unpacks-too-large.ts';
import { DEEPEST, type Layout, layoutOf, type Slot, typeAt, WIRE } from './layout.ts';
import { protobuf } from './library.ts';
import type { Scalar } from './scalars.ts';
import { hasOwnJson, wellKnownTypes } from './well-known.ts';

export interface DecodeLimits {
  /** Of the JSON text. Two bytes on the wire can stand for a whole message of default values. */
  size: number;
}

/** JSON text, or the bytes of a message that a later part may still add to. */
type Part = string | Uint8Array;
/** What has come for each field, by its `index`. */
type Found = (Part[] | undefined)[];

type Fields = Pick<Layout, 'slots' | 'byId'>;

const NONE: readonly Part[] = [];
const NO_BYTES = Buffer.alloc(0);

/**
 * Reads a message as text in protobuf's JSON mapping, or throws a DataError. The library's `decode` does not look at
 * wire types, and so would read nonsense from a server whose .proto differs from ours.
 */
export function decodeMessage(type: Type, bytes: Uint8Array, limits: DecodeLimits): string {
  try {
    return new Decoder(limits).message(type, asBuffer(bytes));
  } catch (error) {
    if (error instanceof DataError) throw error;
    throw new DataError(`it is no ${type.fullName.slice(1)}, or holds text that is not UTF-8`);
  }
}

class Decoder {
  #room: number;
  #depth = 0;

  constructor({ size }: DecodeLimits) {
    this.#room = size;
  }

  message(type: Type, bytes: Uint8Array): string {
    if (++this.#depth > DEEPEST) throw new DataError(`it nests more than ${DEEPEST} messages deep`);
    const layout = layoutOf(type);
    const json = layout.wellKnown === 'Any' ? this.#any(type, bytes) : this.#fields(layout, this.#scan(layout, bytes));
    this.#depth--;
    return json;
  }

  #fields({ slots, byId, wellKnown }: Layout, found: Found): string {
    const special = wellKnownTypes.get(wellKnown);
    if (special) return special.fromFields((id) => this.#value(byId.get(id) as Slot, found));
    let members = '';
    for (const slot of slots) {
      const json = this.#value(slot, found);
      if (json !== undefined) members += (members && ',') + this.#counted(slot.label) + json;
    }
    return `{${members}}`;
  }

  #value(slot: Slot, found: Found): string | undefined {
    const parts = found[slot.index] ?? NONE;
    if (slot.mapKey) return this.#map(slot, slot.mapKey, parts as Uint8Array[]);
    if (slot.isList) return `[${parts.join()}]`;
    if (parts.length === 0 && slot.isRequired) throw new DataError(`it lacks the required field "${slot.jsonName}"`);
    return parts.length === 0 && slot.hasPresence ? undefined : this.#single(slot, parts);
  }

  /** Of several values the last one counts, and several messages are merged. */
  #single({ scalar, message }: Slot, parts: readonly Part[]): string {
    if (scalar) return (parts.at(-1) as string | undefined) ?? this.#counted(scalar.zero);
    return this.message(
      message as Type,
      parts.length === 1 ? (parts[0] as Uint8Array) : Buffer.concat(parts as Uint8Array[]),
    );
  }

  #map(slot: Slot, keyType: Scalar, entries: Uint8Array[]): string {
    if (entries.length === 0) return '{}';
    const value: Slot = { ...slot, index: 1, mapKey: undefined };
    const key: Slot = { ...value, index: 0, scalar: keyType, message: undefined };
    const layout = pairOf(key, value);
    const members = new Map<string, string>();
    for (const entry of entries) {
      const [keys = NONE, values = NONE] = this.#scan(layout, entry);
      const name = this.#single(key, keys);
      members.set(name.startsWith('"') ? name : `"${name}"`, this.#single(value, values));
    }
    return `{${Array.from(members, ([name, json]) => `${name}:${json}`).join()}}`;
  }

  /** One of a type that the .proto files lack keeps its bytes, so that a write which has been made does not fail. */
  #any(any: Type, bytes: Uint8Array): string {
    const [url, content] = layoutOf(any).slots as [Slot, Slot];
    const [urls, contents] = this.#scan(pairOf(url, { ...content, scalar: undefined }), bytes);
    if (!urls && !contents) return '{}';
    const name = this.#single(url, urls ?? NONE);
    const packed = (contents?.at(-1) ?? NO_BYTES) as Buffer;
    const type = typeAt(JSON.parse(name), any);
    const json = type ? this.message(type, packed) : this.#counted(`"${packed.toString('base64')}"`);
    if (!type || hasOwnJson(layoutOf(type).wellKnown)) return `{"@type":${name},"value":${json}}`;
    return `{"@type":${name}${json === '{}' ? '' : ','}${json.slice(1)}`;
  }

  #scan({ slots, byId }: Fields, bytes: Uint8Array): Found {
    const reader = new (protobuf().BufferReader)(bytes);
    const found: Found = new Array(slots.length);
    while (reader.pos < reader.len) {
      const tag = reader.uint32();
      if (tag >>> 3 === 0) throw new RangeError('No field has the number 0.');
      const slot = byId.get(tag >>> 3);
      // A newer server may have more fields.
      if (!slot) reader.skipType(tag & 7);
      else this.#take(slot, tag & 7, reader, found[slot.index] ?? begin(slot, slots, found));
    }
    return found;
  }

  #take(slot: Slot, wire: number, reader: Reader, parts: Part[]): void {
    const scalar = slot.mapKey ? undefined : slot.scalar;
    if (wire === (scalar?.wire ?? (slot.isGroup ? WIRE.groupStart : WIRE.delimited))) {
      const part = scalar ? scalar.read(reader) : slot.isGroup ? groupAt(reader) : reader.bytes();
      this.#counted(typeof part === 'string' ? part : '{}');
      parts.push(slot.isList && typeof part !== 'string' ? this.message(slot.message as Type, part) : part);
    } else if (scalar && slot.isList && wire === WIRE.delimited) {
      const packed = protobuf().Reader.create(reader.bytes());
      while (packed.pos < packed.len) parts.push(this.#counted(scalar.read(packed)));
    } else {
      throw new DataError(`its field "${slot.jsonName}" has another type than the .proto file says`);
    }
  }

  #counted(json: string): string {
    this.#room -= json.length + 1;
    if (this.#room < 0) throw new UnpacksTooLarge('as JSON, it passes limits.responseBody');
    return json;
  }
}

/** The last field of a oneof to come replaces the others. */
function begin(slot: Slot, slots: readonly Slot[], found: Found): Part[] {
  if (slot.oneof !== undefined)
    for (const other of slots) if (other.oneof === slot.oneof) found[other.index] = undefined;
  const parts: Part[] = [];
  found[slot.index] = parts;
  return parts;
}

/** A map's entry, or an Any. */
function pairOf(first: Slot, second: Slot): Fields {
  return {
    slots: [first, second],
    byId: new Map([
      [1, first],
      [2, second],
    ]),
  };
}

function groupAt(reader: Reader): Uint8Array {
  const start = reader.pos;
  for (;;) {
    const end = reader.pos;
    const wire = reader.uint32() & 7;
    if (wire === WIRE.groupEnd) return reader.buf.subarray(start, end);
    reader.skipType(wire);
  }
}
