import { metadataFault } from '../../protobuf/metadata-rules.ts';
import type { ConnectionSettings } from './connections.ts';

export function isGrpcUrl(text: string): boolean {
  return /^(?:grpc:\/\/[^\s/?#{}@]+:\d+|grpcs:\/\/[^\s/?#{}@]+)\/?$/i.test(text) && URL.canParse(withHttpScheme(text));
}

/** gRPC runs over HTTP, and only an http or https URL has an origin. */
export function withHttpScheme(baseUrl: string): string {
  return baseUrl.replace(/^grpc(?=s?:)/i, 'http');
}

/** Settings that do not go with gRPC, or not without it. `hasProto` is that of the configuration's connection. */
export function grpcFaults(
  { baseUrl = '', auth, headers = {}, tls }: Partial<ConnectionSettings>,
  hasProto: boolean,
): [field: string, message: string][] {
  if (!hasProto) return isGrpcUrl(baseUrl) ? [['baseUrl', 'is for gRPC, so the connection needs a "proto"']] : [];
  const faults: [string, string][] = [];
  if (/^https?:/i.test(baseUrl))
    faults.push(['baseUrl', 'must begin with grpc:// or grpcs://, since the connection has a "proto"']);
  if (tls && /^grpc:/i.test(baseUrl) && auth?.type !== 'oauth2')
    faults.push(['tls', 'has no effect on grpc://; use grpcs://']);
  if (auth?.type === 'apiKey' && auth.query !== undefined)
    faults.push(['auth', 'cannot use a query, which gRPC lacks']);
  for (const [name, value] of Object.entries(headers)) {
    const fault = metadataFault(name.toLowerCase(), value);
    if (fault) faults.push(['headers', `has "${name}", which ${fault}`]);
  }
  return faults;
}
