import type { IncomingHttpHeaders } from 'node:http2';
import { unescape as percentDecode } from 'node:querystring';
import { DataError } from '../../data/data-error.ts';
import { decompress } from '../../data/decompress.ts';
import type { Json } from '../../data/json.ts';
import { stringifyJson } from '../../data/json-text.ts';
import type { Meter } from '../../data/memory-cost.ts';
import { UnpacksTooLarge } from '../../data/unpacks-too-large.ts';
import type { HeaderFields, UpstreamResponse } from '../../engine/ports/upstream.ts';
import { Failure } from '../../failure/failure.ts';
import type { RpcMethod } from '../../protobuf/rpc-method.ts';
import { type ErrorCode, errorCodes, STATUS_BY_CODE } from '../../protobuf/status-codes.ts';
import { tooLarge } from '../failures.ts';

/** A flag for compression, and the message's length. */
export const FRAME_HEAD = 5;

const JSON_TYPE = 'application/json';
const TRANSFER = /^(?::|content-|grpc-(?!status$))/;
/** For a proxy that answers in HTTP, as gRPC's own clients read it. */
const CODE_BY_HTTP_STATUS: Record<number, ErrorCode> = {
  400: 'INTERNAL',
  401: 'UNAUTHENTICATED',
  403: 'PERMISSION_DENIED',
  404: 'UNIMPLEMENTED',
  429: 'UNAVAILABLE',
  502: 'UNAVAILABLE',
  503: 'UNAVAILABLE',
  504: 'UNAVAILABLE',
};
/** Servers also say RESOURCE_EXHAUSTED when they have done the work, and its reply is too large for them to send. */
const REPLY_TOO_LARGE = /sen[dt] (?:a )?message|max(?:imum)?\W?send/i;

/** What came back for a call. `metadata` holds the headers and the trailers. */
export interface Answer {
  metadata: IncomingHttpHeaders;
  /** Undefined if nothing reads the message, so that nothing about it can fail a write. */
  frame: Buffer | undefined;
}

/** The HTTP status that an answer counts as. Undefined if it ended before its trailers. */
export function statusOf({
  ':status': http,
  'grpc-status': number,
  'grpc-message': text,
}: IncomingHttpHeaders): number | undefined {
  if (number === undefined) return Number(http) >= 400 ? Number(http) : undefined;
  if (number === '0') return 200;
  const code = codeNumbered(number);
  return code === 'RESOURCE_EXHAUSTED' && REPLY_TOO_LARGE.test(percentDecode(String(text)))
    ? 500
    : STATUS_BY_CODE[code];
}

/** The answer as the JSON response of an HTTP API, which is all that the steps, the journal and tests know of. */
export async function toResponse(
  answer: Answer,
  method: RpcMethod,
  size: number,
  memory: Meter | undefined,
): Promise<UpstreamResponse> {
  const status = statusOf(answer.metadata) as number;
  const headers: HeaderFields = { 'content-type': JSON_TYPE };
  for (const name in answer.metadata) if (!TRANSFER.test(name)) headers[name] = answer.metadata[name];
  try {
    const { metadata, frame } = answer;
    let json = '{}';
    if (status !== 200) json = errorIn(metadata, method, size);
    else if (frame) json = method.readResponse(await messageIn(frame, metadata, size, memory), { size });
    return { status, headers, contentType: JSON_TYPE, body: Buffer.from(json) };
  } catch (error) {
    if (error instanceof UnpacksTooLarge) throw tooLarge(size, status);
    if (!(error instanceof DataError)) throw error;
    throw new Failure('upstream_bad_body', `The upstream's message cannot be read: ${error.message}.`, {
      upstreamStatus: status,
    });
  }
}

function messageIn(
  frame: Buffer,
  metadata: IncomingHttpHeaders,
  size: number,
  memory: Meter | undefined,
): Uint8Array | Promise<Uint8Array> {
  if (frame.length < FRAME_HEAD || frame.readUInt32BE(1) !== frame.length - FRAME_HEAD)
    throw new DataError('the reply is not exactly one message');
  const message = frame.subarray(FRAME_HEAD);
  if (frame[0] === 0) return message;
  const encoding = metadata['grpc-encoding'];
  if (encoding !== 'gzip' && encoding !== 'deflate') throw new DataError('its compression is neither gzip nor deflate');
  return decompress(message, encoding, size, memory).catch((error) => {
    throw error instanceof Failure || error instanceof DataError ? error : new DataError(`it is not valid ${encoding}`);
  });
}

function errorIn(metadata: IncomingHttpHeaders, method: RpcMethod, size: number): string {
  const { ':status': http, 'grpc-status': number, 'grpc-message': text = '' } = metadata;
  if (number === undefined)
    return stringifyJson({
      code: CODE_BY_HTTP_STATUS[Number(http)] ?? 'UNKNOWN',
      message: `HTTP ${http}`,
      details: [],
    });
  let details: Json = [];
  try {
    details = method.readErrorDetails(Buffer.from(String(metadata['grpc-status-details-bin'] ?? ''), 'base64'), {
      size,
    });
  } catch (error) {
    // The code says enough by itself, so its details may be anything.
    if (!(error instanceof DataError)) throw error;
  }
  return stringifyJson({ code: codeNumbered(number), message: percentDecode(String(text)), details });
}

function codeNumbered(number: unknown): ErrorCode {
  return errorCodes[Number(number) - 1] ?? 'UNKNOWN';
}
