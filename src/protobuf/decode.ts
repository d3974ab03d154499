import type { Reader, Type } from 'protobufjs';
import { DataError } from '../data/data-error.ts';
import { UnpacksTooLarge } from '../data/unpacks-too-large.ts';
import { DEEPEST, type Layout, layoutOf, type Slot, typeAt, WIRE } from './layout.ts';
import { protobuf } from './library.ts';
import type { Scalar } from './scalars.ts';
import { hasOwnJson, wellKnownTypes } from './well-known.ts';

export interface DecodeLimits {
  /** Of the JSON text. Two bytes on the wire can stand for a whole message of default values. */
  size: number;
}

/** What has come for each field: JSON text, or the bytes of a message that a later part may still add to. */
type Found = Map<Slot, (string | Uint8Array)[]>;

/**
 * Reads a message as text in protobuf's JSON mapping, or throws a DataError. The library's `decode` does not look at
 * wire types, and so would read nonsense from a server whose .proto differs from ours.
 */
export function decodeMessage(type: Type, bytes: Uint8Array, limits: DecodeLimits): string {
  try {
    return new Decoder(limits).message(type, bytes);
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
    const members: string[] = [];
    for (const slot of slots) {
      const json = this.#value(slot, found);
      if (json !== undefined) members.push(this.#counted(`${JSON.stringify(slot.jsonName)}:`) + json);
    }
    return `{${members.join()}}`;
  }

  #value(slot: Slot, found: Found): string | undefined {
    const parts = found.get(slot) ?? [];
    if (slot.mapKey) return this.#map(slot, slot.mapKey, parts as Uint8Array[]);
    if (slot.isList) return `[${parts.join()}]`;
    if (parts.length === 0 && slot.isRequired) throw new DataError(`it lacks the required field "${slot.jsonName}"`);
    return parts.length === 0 && slot.hasPresence ? undefined : this.#single(slot, parts);
  }

  /** Of several values the last one counts, and several messages are merged. */
  #single({ scalar, message }: Slot, parts: (string | Uint8Array)[]): string {
    if (scalar) return (parts.at(-1) as string | undefined) ?? this.#counted(scalar.zero);
    return this.message(
      message as Type,
      parts.length === 1 ? (parts[0] as Uint8Array) : Buffer.concat(parts as Uint8Array[]),
    );
  }

  #map(slot: Slot, keyType: Scalar, entries: Uint8Array[]): string {
    const value: Slot = { ...slot, mapKey: undefined, oneof: undefined };
    const key: Slot = { ...value, scalar: keyType, message: undefined };
    const byId = new Map([
      [1, key],
      [2, value],
    ]);
    const members = new Map<string, string>();
    for (const entry of entries) {
      const found = this.#scan({ byId }, entry);
      const name = this.#single(key, found.get(key) ?? []);
      members.set(name.startsWith('"') ? name : `"${name}"`, this.#single(value, found.get(value) ?? []));
    }
    return `{${Array.from(members, ([name, json]) => `${name}:${json}`).join()}}`;
  }

  /** One of a type that the .proto files lack keeps its bytes, so that a write which has been made does not fail. */
  #any(any: Type, bytes: Uint8Array): string {
    const [url, content] = layoutOf(any).slots as [Slot, Slot];
    const found = this.#scan(
      {
        byId: new Map([
          [1, url],
          [2, { ...content, scalar: undefined }],
        ]),
      },
      bytes,
    );
    if (found.size === 0) return '{}';
    const name = this.#single(url, found.get(url) ?? []);
    const packed =
      ([...found].find(([slot]) => slot !== url)?.[1].at(-1) as Uint8Array | undefined) ?? new Uint8Array();
    const type = typeAt(JSON.parse(name), any);
    const json = type ? this.message(type, packed) : this.#counted(`"${Buffer.from(packed).toString('base64')}"`);
    if (!type || hasOwnJson(layoutOf(type).wellKnown)) return `{"@type":${name},"value":${json}}`;
    return `{"@type":${name}${json === '{}' ? '' : ','}${json.slice(1)}`;
  }

  #scan({ byId }: Pick<Layout, 'byId'>, bytes: Uint8Array): Found {
    const reader = protobuf().Reader.create(bytes);
    const found: Found = new Map();
    while (reader.pos < reader.len) {
      const tag = reader.uint32();
      if (tag >>> 3 === 0) throw new RangeError('No field has the number 0.');
      const slot = byId.get(tag >>> 3);
      // A newer server may have more fields.
      if (!slot) reader.skipType(tag & 7);
      else this.#take(slot, tag & 7, reader, partsOf(slot, found));
    }
    return found;
  }

  #take(slot: Slot, wire: number, reader: Reader, parts: (string | Uint8Array)[]): void {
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
function partsOf(slot: Slot, found: Found): (string | Uint8Array)[] {
  let parts = found.get(slot);
  if (parts) return parts;
  if (slot.oneof !== undefined) for (const other of found.keys()) if (other.oneof === slot.oneof) found.delete(other);
  parts = [];
  found.set(slot, parts);
  return parts;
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
