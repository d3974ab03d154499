import { isJsonObject, type Json } from '../../data/json.ts';
import type { RpcMethod } from '../../protobuf/rpc-method.ts';
import { STATUS_BY_CODE } from '../../protobuf/status-codes.ts';
import { CompiledValue, constant } from '../../values/compiled-value.ts';
import { child } from '../../values/paths.ts';
import type { Condition, Readable } from '../../values/value.ts';
import type { HttpFields, Protocol } from '../http/fields.ts';
import type { Codes, GrpcFields } from './fields.ts';
import { encodeOrRefuse } from './message.ts';

/** The http step that does a grpc step's work. Without a `method`, it can only be checked. */
export function asHttpFields(fields: GrpcFields, method: RpcMethod | undefined): HttpFields {
  const { target, input: { message, headers } = {}, acceptStatus = [], retry, paginate } = fields;
  const url = `/${method?.name ?? ''}`;
  const body = new CompiledValue(message?.source ?? {}, ['input', 'message'], {
    evaluate: (scope) => message?.evaluate(scope) ?? {},
    reads: message?.reads ?? [],
  });
  const protocol: Protocol = {
    rpcFor: (content) => method && { method, message: encodeOrRefuse(method, content, message ?? body) },
    refusal: (response) =>
      isAmong(acceptStatus, response) ? undefined : `The upstream answered ${codeOf(response) ?? 'with an error'}.`,
  };
  return {
    ...fields,
    target: {
      connection: target.connection,
      url: new CompiledValue(url, ['target', 'method'], { ...constant(url), parts: [url] }),
      method: 'POST',
      redirects: 'manual',
    },
    input: { headers, body, format: 'json' },
    acceptStatus: acceptStatus.map(toStatus),
    retry: retry && { ...retry, on: Array.isArray(retry.on) ? retryOn(retry.on) : retry.on },
    paginate: paginate && { ...paginate, in: 'body' },
    protocol,
  };
}

/** Several codes share a status, so one that is named is told by its name. */
function retryOn(codes: Codes): number[] | Condition {
  const statuses = codes.map(toStatus);
  // In this form, the http step sees that only refused calls are tried again, which is safe with no key.
  if (statuses.every((status) => status === STATUS_BY_CODE.RESOURCE_EXHAUSTED)) return statuses;
  return { reads: [], holds: (scope) => isAmong(codes, scope.read('response') as Readable) };
}

function isAmong(codes: Codes, response: Readable): boolean {
  const status = child(response, 'status');
  // A reply that is no error may have a field named `code`, too.
  return status !== 200 && codes.some((code) => code === status || code === codeOf(response));
}

function codeOf(response: Readable): Json | undefined {
  const body = child(response, 'body');
  return isJsonObject(body) && typeof body.code === 'string' ? body.code : undefined;
}

function toStatus(code: Codes[number]): number {
  return typeof code === 'number' ? code : STATUS_BY_CODE[code];
}
