import type { Method, Type } from 'protobufjs';
import type { Json, JsonObject } from '../data/json.ts';
import { parseJson } from '../data/json-text.ts';
import { type DecodeLimits, decodeMessage } from './decode.ts';
import { encodeMessage } from './encode.ts';

/** One method of a service. Its messages are JSON on our side, and protobuf on the wire. */
export class RpcMethod {
  /** Such as `shop.v1.Stock/Get`. */
  readonly name: string;
  readonly streams: boolean;
  readonly request: Type;
  readonly response: Type;
  readonly #errorDetails: Type;

  constructor(method: Method, errorDetails: Type) {
    this.name = `${method.parent?.fullName.slice(1)}/${method.name}`;
    this.streams = Boolean(method.requestStream || method.responseStream);
    this.request = method.resolvedRequestType as Type;
    this.response = method.resolvedResponseType as Type;
    this.#errorDetails = errorDetails;
  }

  /** Gives JSON text. Throws a DataError. */
  readResponse(bytes: Uint8Array, limits: DecodeLimits): string {
    return decodeMessage(this.response, bytes, limits);
  }

  /** What a step would get from a server that answered with `written`. Throws a Misfit. */
  asReceived(written: Json): string {
    return this.readResponse(encodeMessage(this.response, written), { size: Infinity });
  }

  /** The `details` of a `google.rpc.Status`. Throws a DataError. */
  readErrorDetails(bytes: Uint8Array, limits: DecodeLimits): Json {
    return (parseJson(decodeMessage(this.#errorDetails, bytes, limits)) as JsonObject).details as Json;
  }
}
