/** What can go wrong on a socket besides the system's own errors. `failures.ts` has the words for each. */
type WireErrorCode =
  | 'CLOSED'
  | 'CUT_OFF'
  | 'NOT_HTTP'
  | 'NOT_GRPC'
  | 'REFUSED_STREAM'
  | 'HEAD_TOO_LARGE'
  | 'BODY_CHANGED'
  | 'ABANDONED'
  | 'ETIMEDOUT';

export class WireError extends Error {
  readonly code: WireErrorCode;

  constructor(code: WireErrorCode) {
    super(code);
    this.code = code;
  }
}
