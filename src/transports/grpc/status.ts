import { Metadata, type StatusObject, status } from '@grpc/grpc-js';
import type { Finding } from '../../document/finding.ts';
import type { Failure } from '../../failure/failure.ts';

const codeByHttpStatus: Record<number, status> = {
  400: status.INVALID_ARGUMENT,
  401: status.UNAUTHENTICATED,
  403: status.PERMISSION_DENIED,
  404: status.NOT_FOUND,
  405: status.NOT_FOUND,
  409: status.FAILED_PRECONDITION,
  412: status.ABORTED,
  413: status.RESOURCE_EXHAUSTED,
  415: status.INVALID_ARGUMENT,
  422: status.INVALID_ARGUMENT,
  429: status.RESOURCE_EXHAUSTED,
  503: status.UNAVAILABLE,
  504: status.DEADLINE_EXCEEDED,
};

/** Clients commonly refuse more than 8 KiB of trailers, in which the text is percent-encoded. */
const MOST_DETAIL_BYTES = 2400;

export function toStatus(failure: Failure): StatusObject {
  const metadata = new Metadata();
  metadata.set('bridge-code', failure.code);
  const { retryAfter, members } = failure.facts;
  if (retryAfter !== undefined) metadata.set('retry-after', String(Math.ceil(retryAfter)));
  const findings = (members?.findings ?? []) as Finding[];
  const lines = [failure.message, ...findings.map(describeFinding)];
  return { code: codeByHttpStatus[failure.status] ?? status.INTERNAL, details: shortened(lines.join('\n')), metadata };
}

function describeFinding({ line, column, code, path, message }: Finding): string {
  return `line ${line}, column ${column}${path ? ` (${path})` : ''}: ${code}: ${message}`;
}

function shortened(text: string): string {
  const bytes = Buffer.from(text);
  return bytes.toString('utf8', 0, MOST_DETAIL_BYTES) + (bytes.length > MOST_DETAIL_BYTES ? '…' : '');
}
