import type { IncomingMessage } from 'node:http';
import { promisify } from 'node:util';
import { brotliDecompress, gunzip, inflate } from 'node:zlib';
import { formatSize } from '../../data/quantities.ts';
import { Failure } from '../../failure/failure.ts';

const decoders = new Map<string, (bytes: Buffer, options: { maxOutputLength: number }) => Promise<Buffer>>([
  ['gzip', promisify(gunzip)],
  ['x-gzip', promisify(gunzip)],
  ['deflate', promisify(inflate)],
  ['br', promisify(brotliDecompress)],
]);

export function bodyTooLarge(limit: number): Failure {
  return new Failure('body_too_large', `The request body passes limits.requestBody (${formatSize(limit)}).`);
}

/** The whole body, decompressed. The request's headers are brought into line with it. */
export function readBody(request: IncomingMessage, limit: number): Promise<Buffer> {
  const bytes = collect(request, limit);
  const encoding = request.headers['content-encoding']?.toLowerCase();
  if (!encoding || encoding === 'identity') return bytes;
  return bytes.then(async (packed) => {
    const body = await decompress(packed, encoding, limit);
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

async function decompress(packed: Buffer, encoding: string, limit: number): Promise<Buffer> {
  const decode = decoders.get(encoding);
  if (!decode) throw new Failure('unsupported_format', 'The Content-Encoding must be one of: gzip, deflate, br.');
  try {
    return await decode(packed, { maxOutputLength: limit });
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'ERR_BUFFER_TOO_LARGE') throw bodyTooLarge(limit);
    throw new Failure('malformed_body', `The request body is not valid ${encoding}, as its Content-Encoding says.`);
  }
}
