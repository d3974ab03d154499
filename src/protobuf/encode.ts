import type { Type, Writer } from 'protobufjs';
import { describeType, isJsonObject, type Json, type JsonObject } from '../data/json.ts';
import { nearestName } from '../document/nearest.ts';
import { DEEPEST, layoutOf, type Slot, typeAt, WIRE } from './layout.ts';
import { protobuf } from './library.ts';
import { below, Misfit } from './misfit.ts';
import type { Scalar } from './scalars.ts';
import { hasOwnJson, wellKnownTypes } from './well-known.ts';

/**
 * Writes a value in protobuf's JSON mapping as a message, or throws a Misfit. The library's `fromObject` would drop a
 * field that it does not know, and make 0 of a number that it cannot read. With `isPart`, required fields may be missing.
 */
export function encodeMessage(type: Type, value: Json, isPart = false): Uint8Array {
  const writer = protobuf().Writer.create();
  new Encoder(writer, isPart).message(type, value);
  return writer.finish();
}

class Encoder {
  readonly #writer: Writer;
  readonly #isPart: boolean;
  #depth = 0;

  constructor(writer: Writer, isPart: boolean) {
    this.#writer = writer;
    this.#isPart = isPart;
  }

  message(type: Type, value: Json): void {
    if (++this.#depth > DEEPEST) throw new Misfit(`nests more than ${DEEPEST} messages deep`);
    const { byId, wellKnown } = layoutOf(type);
    const fields = wellKnownTypes.get(wellKnown)?.toFields(value);
    if (fields) for (const [id, item] of Object.entries(fields)) this.#field(byId.get(Number(id)) as Slot, item);
    else if (wellKnown === 'Any') this.#any(type, asObject(value));
    else this.#fields(type, asObject(value));
    this.#depth--;
  }

  #fields(type: Type, given: JsonObject): void {
    const { slots, byName } = layoutOf(type);
    const taken = new Map<Slot | string, string>();
    for (const [name, value] of Object.entries(given)) {
      const slot = byName.get(name);
      try {
        if (!slot) {
          const suggestion = nearestName(name, byName.keys());
          throw new Misfit(`is no field of ${type.fullName.slice(1)}`, { isUnknownField: true, suggestion });
        }
        if (value === null && (!slot.takesNull || slot.isList || slot.mapKey)) continue;
        const rival = taken.get(slot.oneof ?? slot);
        if (rival !== undefined) throw new Misfit(`cannot be given beside "${rival}", since only one would be sent`);
        taken.set(slot.oneof ?? slot, name);
        this.#field(slot, value);
      } catch (error) {
        throw below(name, error);
      }
    }
    const missing = !this.#isPart && slots.find((slot) => slot.isRequired && !taken.has(slot));
    if (missing) throw new Misfit(`lacks the required field "${missing.jsonName}"`);
  }

  #field(slot: Slot, value: Json): void {
    if (slot.mapKey) this.#map(slot, slot.mapKey, asObject(value));
    else if (!slot.isList) this.#one(slot, slot.id, value);
    else if (Array.isArray(value)) this.#list(slot, value);
    else throw new Misfit(`must be a list, not ${describeType(value)}`);
  }

  #list(slot: Slot, items: readonly Json[]): void {
    const packed = slot.isPacked && items.length > 0 ? slot.scalar : undefined;
    if (packed) this.#tag(slot.id, WIRE.delimited).fork();
    for (const [index, item] of items.entries()) {
      try {
        if (packed) packed.write(this.#writer, item);
        else this.#one(slot, slot.id, item);
      } catch (error) {
        throw below(index, error);
      }
    }
    if (packed) this.#writer.ldelim();
  }

  #map(slot: Slot, keyType: Scalar, entries: JsonObject): void {
    for (const [key, value] of Object.entries(entries)) {
      this.#tag(slot.id, WIRE.delimited).fork();
      try {
        const isBoolean = keyType.kind === 'boolean' && (key === 'true' || key === 'false');
        keyType.write(this.#tag(1, keyType.wire), isBoolean ? key === 'true' : key);
      } catch (error) {
        throw new Misfit(`has a key that ${(error as Misfit).message}`);
      }
      try {
        this.#one(slot, 2, value);
      } catch (error) {
        throw below(key, error);
      }
      this.#writer.ldelim();
    }
  }

  #one({ scalar, message, isGroup }: Slot, id: number, value: Json): void {
    if (scalar) {
      scalar.write(this.#tag(id, scalar.wire), value);
    } else if (isGroup) {
      this.#tag(id, WIRE.groupStart);
      this.message(message as Type, value);
      this.#tag(id, WIRE.groupEnd);
    } else {
      this.#nested(id, message as Type, value);
    }
  }

  #nested(id: number, type: Type, value: Json): void {
    this.#tag(id, WIRE.delimited).fork();
    this.message(type, value);
    this.#writer.ldelim();
  }

  #any(any: Type, { '@type': url, ...fields }: JsonObject): void {
    if (url === undefined && (this.#isPart || Object.keys(fields).length === 0)) return;
    const type = typeof url === 'string' && url.includes('/') ? typeAt(url, any) : undefined;
    if (!type)
      throw new Misfit('needs an "@type" such as type.googleapis.com/shop.v1.Item, of a message in the .proto files');
    this.#tag(1, WIRE.delimited).string(url as string);
    if (!hasOwnJson(layoutOf(type).wellKnown)) this.#nested(2, type, fields);
    else if (Object.keys(fields).join() === 'value') this.#nested(2, type, fields.value as Json);
    else if (!this.#isPart) throw new Misfit('must have "@type" and "value", and nothing else');
  }

  #tag(id: number, wire: number): Writer {
    return this.#writer.uint32(id * 8 + wire);
  }
}

function asObject(value: Json): JsonObject {
  if (isJsonObject(value)) return value;
  throw new Misfit(`must be an object, not ${describeType(value)}`);
}
