import type protobuf from 'protobufjs';
import { asBuffer, NO_BYTES, type StreamedBytes } from '../../data/files/bytes.ts';
import { Failure } from '../../failure/failure.ts';
import { type Codec, jsonCodec } from './codecs.ts';

/** A response whose body is a file on disk. With `bodySize`, the client takes the body in further messages. */
export type StreamedResponse = { body: StreamedBytes; bodySize?: number };

const LARGEST_MESSAGE = 2 ** 32 - 1;
const LENGTH_DELIMITED = 2;

/** The bytes of such a response, read from the disk as they are sent. Throws if no message could hold it. */
export function framesOf(codec: Codec, type: protobuf.Type, response: StreamedResponse): AsyncIterable<Uint8Array> {
  const { body, ...rest } = response;
  if (rest.bodySize !== undefined && codec !== jsonCodec) return inMessages(codec, type, rest, body);
  if (codec === jsonCodec) {
    const { body: _, bodySize: _size, ...fields } = JSON.parse(codec.encode(type, rest).toString());
    const opening = Buffer.from(`${JSON.stringify(fields).slice(0, -1)},"body":"`);
    return inOneMessage(opening, inBase64(body), 4 * Math.ceil(body.size / 3), Buffer.from('"}'));
  }
  return inOneMessage(upToBody(type, rest, body.size), body.openBorrowed(), body.size, NO_BYTES);
}

/** A protobuf message whose last field is its body, without the bytes of that. */
function upToBody(type: protobuf.Type, fields: object, bodySize: number): Uint8Array {
  const tag = ((type.fields.body as protobuf.Field).id << 3) | LENGTH_DELIMITED;
  return type.encode(fields).uint32(tag).uint64(bodySize).finish();
}

async function* inMessages(
  codec: Codec,
  type: protobuf.Type,
  first: object,
  body: StreamedBytes,
): AsyncGenerator<Uint8Array> {
  yield codec.frame(type, first);
  for await (const piece of body.openBorrowed()) {
    const opening = upToBody(type, {}, piece.length);
    yield* inOneMessage(opening, [piece], piece.length, NO_BYTES);
  }
}

function inOneMessage(
  opening: Uint8Array,
  content: AsyncIterable<Uint8Array> | Iterable<Uint8Array>,
  contentSize: number,
  closing: Uint8Array,
): AsyncIterable<Uint8Array> {
  const size = opening.length + contentSize + closing.length;
  if (size > LARGEST_MESSAGE)
    throw new Failure('reply_not_kept', 'The run has ended, but its reply is a file too large for a gRPC message.');
  const prefix = Buffer.alloc(5);
  prefix.writeUInt32BE(size, 1);
  return (async function* () {
    yield Buffer.concat([prefix, opening]);
    yield* content;
    yield closing;
  })();
}

/** Three bytes make four characters, so what a piece has beyond a multiple of three waits for the next. */
async function* inBase64(body: StreamedBytes): AsyncGenerator<Uint8Array> {
  let left = Buffer.alloc(0);
  for await (const piece of body.openBorrowed()) {
    const bytes = Buffer.concat([left, asBuffer(piece)]);
    const end = bytes.length - (bytes.length % 3);
    yield Buffer.from(bytes.toString('base64', 0, end), 'latin1');
    left = bytes.subarray(end);
  }
  yield Buffer.from(left.toString('base64'), 'latin1');
}
