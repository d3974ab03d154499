import type { IncomingMessage } from 'node:http';
import type { CallMemory } from '../../base/call-memory.ts';
import { decompress, isContentCoding } from '../../data/decompress.ts';
import { formatSize } from '../../data/quantities.ts';
import { UnpacksTooLarge } from '../../data/unpacks-too-large.ts';
import type { HeaderFields } from '../../engine/ports/upstream.ts';
import { Failure } from '../../failure/failure.ts';
import { readPaced } from './paced-transfer.ts';

export function bodyTooLarge(limit: number): Failure {
  return new Failure('body_too_large', `The request body passes limits.requestBody (${formatSize(limit)}).`);
}

/** The whole body, decompressed. */
export async function readBody(request: IncomingMessage, limit: number, memory: CallMemory): Promise<Buffer> {
  let size = 0;
  const chunks = await readPaced(request, ({ length }) => {
    size += length;
    if (size > limit) throw bodyTooLarge(limit);
    memory.take(length);
  });
  const bytes = chunks.length === 1 ? (chunks[0] as Buffer) : Buffer.concat(chunks);
  const encoding = request.headers['content-encoding']?.toLowerCase();
  if (!encoding || encoding === 'identity') return bytes;
  const body = await unpack(bytes, encoding, limit, memory);
  describeUnpacked(request.headers, body);
  return body;
}

/** Makes a request's Content-Encoding and Content-Length fit its body as it is now. */
export function describeUnpacked(headers: HeaderFields, body: Uint8Array): void {
  delete headers['content-encoding'];
  headers['content-length'] &&= String(body.length);
}

async function unpack(packed: Buffer, encoding: string, limit: number, memory: CallMemory): Promise<Buffer> {
  if (!isContentCoding(encoding)) {
    throw new Failure('unsupported_format', 'The Content-Encoding must be one of: gzip, deflate, br.');
  }
  try {
    return await decompress(packed, encoding, limit, memory);
  } catch (error) {
    if (error instanceof Failure) throw error;
    if (error instanceof UnpacksTooLarge) throw bodyTooLarge(limit);
    throw new Failure('malformed_body', `The request body is not valid ${encoding}, as its Content-Encoding says.`);
  }
}
