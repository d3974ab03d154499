import type { IncomingMessage } from 'node:http';
import { decompress, isContentCoding } from '../../data/decompress.ts';
import { formatSize } from '../../data/quantities.ts';
import { UnpacksTooLarge } from '../../data/unpacks-too-large.ts';
import { Failure } from '../../failure/failure.ts';

export function bodyTooLarge(limit: number): Failure {
  return new Failure('body_too_large', `The request body passes limits.requestBody (${formatSize(limit)}).`);
}

/** The whole body, decompressed. The request's Content-Encoding and Content-Length are changed to describe it. */
export function readBody(request: IncomingMessage, limit: number): Promise<Buffer> {
  const bytes = collect(request, limit);
  const encoding = request.headers['content-encoding']?.toLowerCase();
  if (!encoding || encoding === 'identity') return bytes;
  return bytes.then(async (packed) => {
    const body = await unpack(packed, encoding, limit);
    delete request.headers['content-encoding'];
    request.headers['content-length'] &&= String(body.length);
    return body;
  });
}

function collect(request: IncomingMessage, limit: number): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let size = 0;
    request.on('data', (chunk: Buffer) => {
      if (size > limit) return;
      size += chunk.length;
      if (size > limit) reject(bodyTooLarge(limit));
      else chunks.push(chunk);
    });
    request.on('end', () => resolve(chunks.length === 1 ? (chunks[0] as Buffer) : Buffer.concat(chunks)));
    request.on('error', () => reject(new Failure('malformed_body', 'The request body was cut off.')));
  });
}

async function unpack(packed: Buffer, encoding: string, limit: number): Promise<Buffer> {
  if (!isContentCoding(encoding)) {
    throw new Failure('unsupported_format', 'The Content-Encoding must be one of: gzip, deflate, br.');
  }
  try {
    return await decompress(packed, encoding, limit);
  } catch (error) {
    if (error instanceof UnpacksTooLarge) throw bodyTooLarge(limit);
    throw new Failure('malformed_body', `The request body is not valid ${encoding}, as its Content-Encoding says.`);
  }
}
