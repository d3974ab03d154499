import { DataError } from '../../data/data-error.ts';
import type { StoredBytes } from '../../data/files/bytes.ts';
import { digestOfFile } from '../../data/files/file-digest.ts';
import { FileValue } from '../../data/files/file-value.ts';
import type { Json } from '../../data/json.ts';
import type { ListFile } from '../../data/lists/list-file.ts';
import { memoryOf } from '../../engine/run/step-memory.ts';
import type { StepContext } from '../../engine/step-kind.ts';
import { Failure } from '../../failure/failure.ts';
import { type BatchCounts, Batches } from '../batches.ts';
import { BatchQueue } from './batch-queue.ts';
import type { Fetcher } from './fetcher.ts';
import { DEFAULT_BATCH_SIZE, type HttpFields } from './fields.ts';
import { contentTypeOf, fileNameOf } from './reply-file.ts';
import type { HttpRequest } from './request.ts';
import { type HttpResponse, unreadable } from './response.ts';

type Checkpoint = { counts: BatchCounts; digest: string; isDone: boolean };

/** Downloads one reply whole, and then hands its items to the `perBatch` steps. */
export async function readInBatches(
  request: HttpRequest,
  fields: HttpFields,
  fetcher: Fetcher,
  step: StepContext,
): Promise<Json> {
  // Before `resume`, or the first checkpoint would fold the download out of the journal.
  const response = await fetcher.fetch(request, step, refuseIncomplete);
  const batches = new Batches(step, fields.perBatch);
  const file = response.body;
  // A status that the step accepts, such as 404, has no rows.
  if (!(file instanceof FileValue) || response.status === 204 || response.status === 304) return batches.output();
  const digest = digestOfFile(file);
  const resumed = (await step.resume()) as Checkpoint | undefined;
  if (resumed) batches.resumeAt(resumed.counts);
  if (resumed?.isDone && resumed.digest === digest) return batches.output();

  const memory = memoryOf(step);
  const heed = (): void => {
    if (step.cancellation.reason) throw step.cancellation.reason;
  };
  // Reading the file is no effect, but a replay must wait for it.
  const read = async <T>(work: () => Promise<T>): Promise<T> =>
    step.prepare(() =>
      work().catch((error) => Promise.reject(error instanceof DataError ? unreadable(error, response.status) : error)),
    );
  let queue: BatchQueue | undefined;
  const nextBatch = async (): Promise<Json[]> => {
    if (!queue) {
      if (resumed && resumed.digest !== digest) otherFile(file.size, digest, step);
      const list = await openList(file, response, fields, step);
      if (!resumed) await list.check(file.size, heed);
      queue = new BatchQueue(list.parts(), batches.items, memory, step.limits.runData, heed);
    }
    return queue.next(fields.batchSize ?? DEFAULT_BATCH_SIZE);
  };
  const checkpoint = (isDone: boolean): void =>
    step.checkpoint((): Checkpoint => ({ counts: batches.counts, digest, isDone }));
  const letRest = file.bytes instanceof Uint8Array ? undefined : memory.files?.keepRunInMemory();
  try {
    for (let batch = await read(nextBatch); batch.length > 0; batch = await read(nextBatch)) {
      await batches.take(batch, 0, { response });
      checkpoint(false);
    }
    checkpoint(true);
    return batches.output();
  } finally {
    letRest?.();
    void queue?.close();
  }
}

/** These would pass for a whole export, and an empty one for an export with no rows. */
function refuseIncomplete(response: HttpResponse): HttpResponse {
  const { status } = response;
  if (status !== 202 && (status < 300 || status === 304 || status >= 400)) return response;
  const advice = status === 202 ? 'Wait for it with "retry: { on: [202] }", or poll in a step before this one.' : '';
  const detail = `The upstream answered with status ${status}, not with the rows. ${advice}`;
  throw new Failure('incomplete_read', detail.trim(), { upstreamStatus: status });
}

async function openList(
  file: FileValue,
  { arrival }: HttpResponse,
  { output = {} }: HttpFields,
  { limits, run }: StepContext,
): Promise<ListFile> {
  const { TextFile } = await import('../../data/lists/text-file.ts');
  const { ListFile } = await import('../../data/lists/list-file.ts');
  const text = await TextFile.open(file.bytes as Uint8Array | StoredBytes, {
    contentType: contentTypeOf(arrival.response),
    name: fileNameOf(arrival),
    charset: output.charset,
    maxBytes: Math.max(limits.fileSize, file.size),
  });
  return new ListFile(text, {
    format: output.format === 'file' ? undefined : output.format,
    csv: output.csv,
    nesting: limits.nesting,
    keepSpelling: run.keepSpelling,
    maxItemLength: limits.responseBody,
  });
}

/** A rerun has read another file than the one whose rows it counted. Interrupts the run. */
function otherFile(size: number, digest: string, step: StepContext): void {
  const detail = `"${step.trace.id}" has handed on rows of a file, but the upstream now gives other bytes.`;
  memoryOf(step).files?.lost(size, digest, detail).checkPresent();
}
