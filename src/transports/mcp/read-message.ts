import { type JSONRPCErrorResponse, ProtocolErrorCode } from '@modelcontextprotocol/server';
import { DataError } from '../../data/data-error.ts';
import { isJsonObject, type JsonObject } from '../../data/json.ts';
import { parseJson, stringifyJson } from '../../data/json-text.ts';
import { decodeText } from '../../data/text.ts';

/** The message and its `params` lie around a tool's arguments. */
const ENVELOPE_DEPTH = 2;

/** One JSON-RPC message, in which a tool's arguments keep every digit; or the answer that refuses it. */
export function readMessage(
  bytes: Uint8Array,
  nesting: number,
): { message: JsonObject; refusal?: undefined } | { refusal: JSONRPCErrorResponse } {
  try {
    const exact = parseJson(decodeText(bytes, undefined), { nesting: nesting + ENVELOPE_DEPTH, keepSpelling: true });
    // A batch would be any number of runs for one turn of a key's rate limit. MCP has dropped batches, too.
    if (!isJsonObject(exact))
      return { refusal: errorAnswer(ProtocolErrorCode.InvalidRequest, 'Send one JSON-RPC message, as an object.') };
    return { message: withPlainEnvelope(exact) };
  } catch (error) {
    if (!(error instanceof DataError)) throw error;
    return { refusal: errorAnswer(ProtocolErrorCode.ParseError, `The message cannot be read: ${error.message}.`) };
  }
}

export function errorAnswer(code: number, message: string, id?: unknown): JSONRPCErrorResponse {
  return {
    jsonrpc: '2.0',
    id: typeof id === 'string' || typeof id === 'number' ? id : undefined,
    error: { code, message },
  };
}

/** The SDK checks and repeats the rest of a message, and knows only doubles. */
function withPlainEnvelope(exact: JsonObject): JsonObject {
  const { arguments: given, ...others } = isJsonObject(exact.params) ? exact.params : {};
  if (given === undefined) return JSON.parse(stringifyJson(exact));
  const plain = JSON.parse(stringifyJson({ ...exact, params: others }));
  if (given !== null) plain.params.arguments = given;
  return plain;
}
