import { DataError } from '../data/data-error.ts';
import { codingsOf, isContentCoding, unpacked } from '../data/decompress.ts';
import type { StoredBytes } from '../data/files/bytes.ts';
import { NO_BYTES } from '../data/files/bytes.ts';
import type { UpstreamResponse } from '../engine/ports/upstream.ts';
import { Failure } from '../failure/failure.ts';
import type { Download } from './download.ts';

/**
 * The response with its Content-Encoding undone, and without the headers that described the encoded bytes. What it
 * unpacks to is a download of its own, so the same limits apply, and a large file never stands whole in memory.
 */
export async function decodeResponse(response: UpstreamResponse, download: Download): Promise<UpstreamResponse> {
  const { 'content-encoding': encoding, 'content-length': _, ...headers } = response.headers;
  const { status } = response;
  if (download.isUnwanted) return { status, headers, body: NO_BYTES };
  let content: Buffer | StoredBytes = response.file ?? response.body;
  let packed = download;
  for (const coding of codingsOf(String(encoding))) {
    const plain = packed.another();
    try {
      if (!isContentCoding(coding)) throw badBody('has a Content-Encoding other than gzip, deflate or br', status);
      await plain.begin(response, 0);
      for await (const piece of unpacked(content, coding)) {
        if (download.cancellation.reason) throw download.cancellation.reason.with({ harmless: false });
        await plain.add(piece);
      }
      content = await plain.finish();
    } catch (error) {
      plain.discard();
      throw error instanceof DataError ? badBody(`is cut off or is not valid ${coding}`, status) : error;
    } finally {
      packed.discard();
    }
    packed = plain;
  }
  return content instanceof Uint8Array
    ? { status, headers, body: content }
    : { status, headers, body: NO_BYTES, file: content };
}

function badBody(complaint: string, upstreamStatus: number): Failure {
  return new Failure('upstream_bad_body', `The upstream's reply ${complaint}.`, { upstreamStatus });
}
