import { archiveKindOf, nameInGzip, typeInArchive } from '../../data/archive.ts';
import { bufferOf, readWhole, type StoredBytes } from '../../data/files/bytes.ts';
import { nameInPath, parseDisposition } from '../../data/files/disposition.ts';
import { FileValue } from '../../data/files/file-value.ts';
import { isSurelyFile, OPENING_BYTES, opensAsJson } from '../../data/files/is-file.ts';
import { formatSize } from '../../data/quantities.ts';
import type { UpstreamResponse } from '../../engine/ports/upstream.ts';
import { memoryOf } from '../../engine/run/step-memory.ts';
import type { StepContext } from '../../engine/step-kind.ts';
import { Failure } from '../../failure/failure.ts';
import type { Arrival } from './exchange.ts';

export function contentTypeOf(response: UpstreamResponse): string | undefined {
  return response.contentType ?? [response.headers['content-type']].flat()[0];
}

export function fileNameOf({ request, response }: Arrival): string | undefined {
  const [disposition = ''] = [response.headers['content-disposition']].flat();
  return parseDisposition(disposition).filename || nameInPath(request.path);
}

export function fileOf(arrival: Arrival): FileValue {
  const { response } = arrival;
  return new FileValue(response.file ?? response.body, fileNameOf(arrival), contentTypeOf(response));
}

/** Brings a large body back into memory, unless it is a file. Rejects if it is data that is too large for that. */
export async function loadUnlessFile(
  bytes: StoredBytes,
  arrival: Arrival,
  step: StepContext,
): Promise<Buffer | undefined> {
  const opening = bufferOf(bytes, OPENING_BYTES);
  if (isSurelyFile(opening, contentTypeOf(arrival.response))) return undefined;
  const archive = archiveKindOf(opening);
  let names = archive === 'gzip' ? [nameInGzip(opening), fileNameOf(arrival)] : [];
  if (archive === 'zip') {
    const { nameOfOnlyFile } = await import('../../data/zip.ts');
    const name = await nameOfOnlyFile(bytes);
    if (name === undefined) return undefined;
    names = [name];
  }
  const { responseBody } = step.limits;
  if (bytes.size <= responseBody) {
    await memoryOf(step).take(bytes.size * (step.run.isJournalled ? 2 : 1));
    return readWhole(bytes);
  }
  if (!opensAsJson(opening) && typeInArchive(names, undefined) === undefined) return undefined;
  throw new Failure(
    'upstream_too_large',
    `The upstream's reply passes limits.responseBody (${formatSize(responseBody)}). Read it with perBatch, or pass it on with "output.format: file".`,
    { upstreamStatus: arrival.response.status },
  );
}
