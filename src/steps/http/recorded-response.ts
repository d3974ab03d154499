import { asBuffer, bufferOf, type StoredBytes } from '../../data/files/bytes.ts';
import type { Json, JsonObject } from '../../data/json.ts';
import type { Recordable, RequestParts } from '../../engine/journal/recordable.ts';
import type { HeaderFields } from '../../engine/ports/upstream.ts';
import { memoryOf } from '../../engine/run/step-memory.ts';
import type { StepContext } from '../../engine/step-kind.ts';
import { DeferredFile } from './deferred-file.ts';
import type { Arrival } from './exchange.ts';
import { type FileMark, readAgain } from './read-again.ts';
import type { HttpRequest, RequestMaker } from './request.ts';
import { type Follower, HttpResponse } from './response.ts';

type Head = { status: number; headers: JsonObject; attempts: number; movedTo: [origin: string, path: string] | null };

/** Of a reply that was in a temporary file. With `isStored` its bytes are in the journal. */
type FileHead = Head & { file?: FileMark & { isStored: boolean } };

export interface ResponseReader<T> extends Follower {
  readonly redirects: RequestMaker | undefined;
  /** The step may have no more use for its file, so that is read again only when it is opened. */
  readonly defersFile: boolean;
  request(): RequestParts;
  /** Decodes and judges a response, as if it had just arrived. */
  accept(arrival: Arrival): Promise<T>;
}

/** The journal keeps a response as it came, and never the request. What the step makes of it is worked out again. */
export function recordedResponse<T>(request: HttpRequest, step: StepContext, reader: ResponseReader<T>): Recordable<T> {
  const headOf = ({ arrival }: HttpResponse): Head => {
    const { origin, path } = arrival.request;
    const hasMoved = arrival.request.first !== undefined && (origin !== request.origin || path !== request.path);
    const { status, headers } = arrival.response;
    return {
      status,
      headers: headers as JsonObject,
      attempts: step.trace.attempts ?? 0,
      movedTo: hasMoved ? [origin, path] : null,
    };
  };
  const arrivalOf = (saved: Json, bytes: Uint8Array = new Uint8Array()): Arrival => {
    const { status, headers, attempts, movedTo } = saved as Head;
    const [origin, path] = movedTo ?? [];
    const answered = origin && path ? { ...request, origin, path, first: request.first ?? request } : request;
    Object.assign(step.trace, { status, attempts });
    const body = asBuffer(bytes);
    return { request: answered, response: { status, headers: headers as HeaderFields, body } };
  };
  return {
    request: reader.request,
    save() {
      const response = step.response as HttpResponse;
      const { body, file } = response.arrival.response;
      if (!file) return { value: headOf(response), bytes: body };
      const isStored = memoryOf(step).files?.fitsInJournal(file) ?? false;
      const head: FileHead = { ...headOf(response), file: { size: file.size, digest: file.digest, isStored } };
      return { value: head as JsonObject, bytes: isStored ? bufferOf(file) : undefined };
    },
    async restore({ value, bytes }) {
      const { file } = value as FileHead;
      const arrival = arrivalOf(value, bytes);
      if (file && !file.isStored) {
        const read = (): Promise<StoredBytes> => readAgain(file, request, reader.redirects, step);
        arrival.response.file = reader.defersFile ? new DeferredFile(file, read, step) : await read();
      }
      return reader.accept(file ? { ...arrival, isFile: true } : arrival);
    },
    saveFailed: () => (step.response instanceof HttpResponse ? headOf(step.response) : null),
    restoreFailed(saved) {
      step.response = new HttpResponse(arrivalOf(saved), reader);
    },
  };
}
