import { formatSize } from '../data/quantities.ts';
import { Failure } from '../failure/failure.ts';

const UNTRUSTED = "its TLS certificate is not signed by a trusted authority (see the connection's tls.ca)";
const CLIENT_CERTIFICATE_REFUSED = "it refused the TLS client certificate (see the connection's tls.cert)";
const CLOSED = 'the other side closed the connection';
const NO_ROUTE = 'there is no route to its host';

/** By error code. The errors' own messages name hosts and addresses, so only a workflow's author sees them. */
const CAUSES: Readonly<Record<string, string>> = {
  ECONNREFUSED: 'the connection was refused',
  ECONNRESET: 'the connection was reset',
  EPIPE: CLOSED,
  CLOSED,
  ETIMEDOUT: 'the connection timed out',
  EHOSTUNREACH: NO_ROUTE,
  ENETUNREACH: NO_ROUTE,
  ENOTFOUND: 'DNS does not know its host name',
  EAI_AGAIN: 'the DNS lookup of its host name failed',
  EMFILE: 'the bridge has too many open files',
  HEAD_TOO_LARGE: 'the headers of its reply are too large',
  CUT_OFF: 'its reply was cut off',
  NOT_HTTP: 'its reply is not valid HTTP',
  NOT_GRPC: 'it does not speak gRPC on that port, or only with TLS (grpcs://)',
  ERR_SSL_TLSV1_ALERT_NO_APPLICATION_PROTOCOL: 'it does not speak this version of HTTP',
  REFUSED_STREAM: 'it keeps turning the call away',
  BODY_CHANGED: 'the file that was being sent changed its size',
  ABANDONED: 'the bridge closed the connection',
  CERT_HAS_EXPIRED: 'its TLS certificate has expired',
  CERT_NOT_YET_VALID: 'its TLS certificate is not valid yet',
  ERR_TLS_CERT_ALTNAME_INVALID: 'its TLS certificate is for another host name',
  DEPTH_ZERO_SELF_SIGNED_CERT: UNTRUSTED,
  SELF_SIGNED_CERT_IN_CHAIN: UNTRUSTED,
  UNABLE_TO_VERIFY_LEAF_SIGNATURE: UNTRUSTED,
  UNABLE_TO_GET_ISSUER_CERT: UNTRUSTED,
  UNABLE_TO_GET_ISSUER_CERT_LOCALLY: UNTRUSTED,
  CERT_SIGNATURE_FAILURE: UNTRUSTED,
  ERR_SSL_WRONG_VERSION_NUMBER: 'it does not speak TLS on that port',
  ERR_SSL_PACKET_LENGTH_TOO_LONG: 'it does not speak TLS on that port',
  ERR_SSL_TLSV13_ALERT_CERTIFICATE_REQUIRED: "it requires a TLS client certificate (see the connection's tls.cert)",
  ERR_SSL_TLSV1_ALERT_UNKNOWN_CA: CLIENT_CERTIFICATE_REFUSED,
  ERR_SSL_SSLV3_ALERT_BAD_CERTIFICATE: CLIENT_CERTIFICATE_REFUSED,
};

export type NetworkError = Error & { code?: string };

function causeOf({ code, name }: NetworkError): string {
  const known = code === undefined ? undefined : CAUSES[code];
  if (known) return known;
  return /SSL|TLS|CERT/.test(code ?? '') ? `TLS failed with ${code}` : (code ?? name);
}

export function unreachable(error: NetworkError, what = 'upstream'): Failure {
  return new Failure('upstream_unreachable', `The ${what} cannot be reached: ${causeOf(error)}.`, {
    harmless: true,
    privateDetail: error.message,
  });
}

export function proxyRefused(status: number | undefined): Failure {
  return new Failure('upstream_unreachable', `The proxy refused to reach the upstream, with status ${status}.`, {
    harmless: true,
  });
}

export function connectionLost(error: NetworkError): Failure {
  return new Failure('upstream_connection_lost', `The upstream gave no complete reply: ${causeOf(error)}.`);
}

export function tooLarge(limit: number, upstreamStatus: number): Failure {
  const advice = upstreamStatus < 300 ? ' Read it with perBatch, or pass it on with "output.format: file".' : '';
  return new Failure(
    'upstream_too_large',
    `The upstream's reply passes limits.responseBody (${formatSize(limit)}).${advice}`,
    {
      upstreamStatus,
    },
  );
}

/** A cancellation's reason, for a call of which nothing was sent. A timeout says what the time went on. */
export function cancelledUnsent(reason: Failure, waitingFor?: string): Failure {
  const message =
    waitingFor && reason.code === 'timeout'
      ? `${reason.message} The request was still waiting for ${waitingFor}.`
      : reason.message;
  return new Failure(reason.code, message, { ...reason.facts, harmless: true });
}

/** The reason may be another step's failure, whose harmlessness says nothing about a call that has left. */
export function cancelledCall(reason: Failure, wasSent: boolean): Failure {
  if (!wasSent) return cancelledUnsent(reason, 'a connection to the upstream');
  return reason.facts.harmless ? reason.with({ harmless: false }) : reason;
}

/** For a call that was about to leave when its run's gate closed. */
export function gateClosed(wasSent: boolean): Failure {
  return new Failure('run_continues', "The run is no longer certain to be this instance's.", { harmless: !wasSent });
}
