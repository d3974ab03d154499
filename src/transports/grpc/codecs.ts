import protobuf from 'protobufjs';
import { isJsonObject, type Json } from '../../data/json.ts';
import { parseJson } from '../../data/json-text.ts';
import { decodeText, strictDecoder } from '../../data/text.ts';
import { nearestName } from '../../document/nearest.ts';
import { Failure } from '../../failure/failure.ts';

/** How messages are written. Only the types of fields that the bridge's requests have are read from JSON. */
export interface Codec {
  readonly contentType: string;
  /** Throws a Failure. */
  decode<T>(type: protobuf.Type, bytes: Uint8Array): T;
  encode(type: protobuf.Type, message: object): Buffer;
  /** The message behind gRPC's prefix: a byte that says it is not compressed, and four for its length. */
  frame(type: protobuf.Type, message: object): Buffer;
}

const PREFIX = Buffer.alloc(5);
const OPENING_BRACE = 0x7b;
const JSON_SPACE = [0x09, 0x0a, 0x0d, 0x20];
const BASE64 = /^[\w+/-]*={0,2}$/;

/** protobufjs's own reader takes a string that is cut off or is not UTF-8, and gives what it can make of it. */
class StrictReader extends protobuf.BufferReader {
  override string(): string {
    return strictDecoder(undefined).decode(this.bytes());
  }
}

export const protobufCodec: Codec = {
  contentType: 'application/grpc+proto',
  decode<T>(type: protobuf.Type, bytes: Uint8Array): T {
    try {
      return type.decode(new StrictReader(bytes)) as T;
    } catch {
      throw new Failure('bad_request', `The message is neither a protobuf ${type.name} nor JSON that starts with {.`);
    }
  },
  encode: (type, message) => type.encode(message).finish() as Buffer,
  frame: (type, message) =>
    withLength(type.encode(message, protobuf.Writer.create().uint32(0).fixed32(0)).finish() as Buffer),
};

export const jsonCodec: Codec = {
  contentType: 'application/grpc+json',
  decode: <T>(type: protobuf.Type, bytes: Uint8Array) => readMessage(type, parseMessage(bytes), '') as T,
  encode(type, message) {
    const options = { bytes: String, enums: String, defaults: true, arrays: true };
    return Buffer.from(JSON.stringify(type.toObject(type.fromObject(message), options)));
  },
  frame: (type, message) => withLength(Buffer.concat([PREFIX, jsonCodec.encode(type, message)])),
};

function withLength(frame: Buffer): Buffer {
  frame.writeUInt32BE(frame.length - PREFIX.length, 1);
  return frame;
}

/** grpc-js hides a call's content type, so the message must tell. No field of ours has the tag `{`. */
export function codecOf(bytes: Uint8Array): Codec {
  let start = 0;
  while (JSON_SPACE.includes(bytes[start] ?? 0)) start++;
  // A line feed is also the tag of field 1, so after one only the whole text can tell.
  return bytes[start] === OPENING_BRACE && (start === 0 || isJson(bytes)) ? jsonCodec : protobufCodec;
}

function isJson(bytes: Uint8Array): boolean {
  try {
    return isJsonObject(parseMessage(bytes));
  } catch {
    return false;
  }
}

function parseMessage(bytes: Uint8Array): Json {
  try {
    return parseJson(decodeText(bytes));
  } catch (error) {
    throw new Failure('bad_request', `The message cannot be read: ${(error as Error).message}.`);
  }
}

/** Unlike `fromObject`, this refuses unknown fields and wrong types: a misspelt `query` must not drop a filter. */
function readMessage(type: protobuf.Type, json: Json, prefix: string): protobuf.Message {
  if (!isJsonObject(json)) throw wrong(prefix.slice(0, -1), 'an object');
  const fields: Record<string, unknown> = {};
  for (const [key, value] of Object.entries(json)) {
    const field = type.fieldsArray.find(({ name }) => name === protobuf.util.camelCase(key));
    if (!field) throw unknownField(type, prefix, key);
    if (value === null) continue;
    const place = prefix + key;
    if (!field.repeated) fields[field.name] = readValue(field, value, place);
    else if (!Array.isArray(value)) throw wrong(place, 'a list');
    else fields[field.name] = value.map((item, index) => readValue(field, item, `${place}[${index}]`));
  }
  return type.create(fields);
}

function readValue(field: protobuf.Field, value: Json, place: string): unknown {
  if (field.resolvedType instanceof protobuf.Type) return readMessage(field.resolvedType, value, `${place}.`);
  switch (field.type) {
    case 'string':
      if (typeof value === 'string' && value.isWellFormed()) return value;
      throw wrong(place, 'text');
    case 'bytes':
      if (typeof value === 'string' && BASE64.test(value)) return Buffer.from(value, 'base64');
      throw wrong(place, 'base64 text');
    case 'bool':
      if (typeof value === 'boolean') return value;
      throw wrong(place, 'true or false');
    default: {
      const number = typeof value === 'string' && /^-?\d+$/.test(value) ? Number(value) : value;
      if (typeof number === 'number' && (number | 0) === number) return number;
      throw wrong(place, 'a 32-bit integer');
    }
  }
}

function unknownField(type: protobuf.Type, prefix: string, key: string): Failure {
  const nearest = nearestName(key, Object.keys(type.fields));
  const hint = nearest ? ` Did you mean \`${nearest}\`?` : '';
  return new Failure('bad_request', `\`${prefix}${key.slice(0, 64)}\` is not a field of ${type.name}.${hint}`);
}

function wrong(place: string, expected: string): Failure {
  return new Failure('bad_request', `\`${place}\` must be ${expected}.`);
}
