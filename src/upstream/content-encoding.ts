import { codingsOf, decompress, isContentCoding } from '../data/decompress.ts';
import type { Meter } from '../data/memory-cost.ts';
import { UnpacksTooLarge } from '../data/unpacks-too-large.ts';
import type { UpstreamResponse } from '../engine/ports/upstream.ts';
import { Failure } from '../failure/failure.ts';
import { tooLarge } from './failures.ts';

/** The response with its Content-Encoding undone, and without the headers that described the encoded bytes. */
export async function decodeResponse(
  response: UpstreamResponse,
  limit: number,
  memory?: Meter,
): Promise<UpstreamResponse> {
  const { 'content-encoding': encoding, 'content-length': _, ...headers } = response.headers;
  const { status } = response;
  let { body } = response;
  for (const coding of codingsOf(String(encoding))) {
    if (!isContentCoding(coding)) throw badBody('has a Content-Encoding other than gzip, deflate or br', status);
    try {
      const packedSize = body.length;
      body = await decompress(body, coding, limit, memory);
      memory?.give(packedSize);
    } catch (error) {
      if (error instanceof Failure) throw error;
      if (error instanceof UnpacksTooLarge) throw tooLarge(limit, status);
      throw badBody(`is cut off or is not valid ${coding}`, status);
    }
  }
  return { status, headers, body };
}

function badBody(complaint: string, upstreamStatus: number): Failure {
  return new Failure('upstream_bad_body', `The upstream's reply ${complaint}.`, { upstreamStatus });
}
