import type { OutgoingHttpHeaders } from 'node:http2';
import type { HeaderFields } from '../../engine/ports/upstream.ts';
import { Failure } from '../../failure/failure.ts';
import { isReservedMetadata, metadataFault } from '../../protobuf/metadata-rules.ts';

/** The HTTP/2 headers of a call. Throws a harmless Failure. */
export function callHeaders(path: string, given: HeaderFields): OutgoingHttpHeaders {
  const headers: OutgoingHttpHeaders = {
    ':method': 'POST',
    ':path': path,
    'content-type': 'application/grpc',
    'grpc-accept-encoding': 'identity,deflate,gzip',
    te: 'trailers',
  };
  for (const name in given) {
    const value = given[name];
    // These can only have come among headers that are passed on whole. One that is written out is a finding.
    if (value === undefined || isReservedMetadata(name)) continue;
    const fault = metadataFault(name, String(value));
    if (fault) throw new Failure('unusable_value', `The header "${name}" ${fault}.`, { harmless: true });
    headers[name] = value;
  }
  return headers;
}

/** The protocol allows eight digits. */
export function timeoutHeader(milliseconds: number): string {
  return milliseconds < 1e8 ? `${Math.max(1, Math.ceil(milliseconds))}m` : `${Math.ceil(milliseconds / 60_000)}M`;
}
