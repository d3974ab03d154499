import type { Json } from '../data/json.ts';
import { formatPath } from '../document/finding.ts';
import type { UpstreamResponse } from '../engine/ports/upstream.ts';
import { Failure } from '../failure/failure.ts';
import { Misfit } from '../protobuf/misfit.ts';
import type { RpcMethod } from '../protobuf/rpc-method.ts';
import { errorCodes, STATUS_BY_CODE } from '../protobuf/status-codes.ts';
import { bodyValue, toMessage } from './messages.ts';
import type { CannedExchange } from './test-format.ts';

/** A canned answer to a gRPC call, as it would be had a server sent it: with default values, and only if it could have. */
export function cannedRpcResponse(canned: CannedExchange['response'], method: RpcMethod): UpstreamResponse {
  const given = canned?.status ?? 200;
  const status = typeof given === 'number' ? given : STATUS_BY_CODE[given];
  const headers = { ...canned?.headers, 'content-type': 'application/json' };
  const written: Json = bodyValue({ headers, body: canned && toMessage(canned).body }) ?? {};
  if (status >= 400) {
    const code = typeof given === 'number' ? errorCodes.find((each) => STATUS_BY_CODE[each] === status) : given;
    const more = typeof written === 'string' ? { message: written } : (written as object);
    return { status, ...toMessage({ headers, body: { code: code ?? 'UNKNOWN', message: '', details: [], ...more } }) };
  }
  try {
    return { status: 200, headers, body: Buffer.from(method.asReceived(written)) };
  } catch (error) {
    if (!(error instanceof Misfit)) throw error;
    const detail = `No server could send the test's reply: ${formatPath(['body', ...error.path])} ${error.message}.`;
    throw new Failure('upstream_bad_body', detail);
  }
}
