const RESERVED =
  /^(?:grpc-(?:timeout|encoding|accept-encoding|status|message.*)|content-(?:type|length|encoding)|te|host|connection|keep-alive|proxy-connection|transfer-encoding|upgrade|http2-settings)$/;

/** Whether gRPC itself sets the header, or HTTP/2 forbids it. `name` is in lower case. */
export function isReservedMetadata(name: string): boolean {
  return RESERVED.test(name);
}

/** Why a header cannot be gRPC metadata, if it cannot. Servers drop such a one without a word. */
export function metadataFault(name: string, value = ''): string | undefined {
  if (isReservedMetadata(name)) return 'is set by gRPC itself';
  if (!/^[\da-z_.-]+$/.test(name)) return 'has a name that gRPC does not allow';
  if (name.endsWith('-bin'))
    return /^[\da-zA-Z+/=,]*$/.test(value) ? undefined : 'must be base64, as its name ends in -bin';
  return /^[ -~]*$/.test(value) ? undefined : 'must be printable ASCII for gRPC';
}
