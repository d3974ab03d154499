import { getOwn, type Json, type JsonObject, scalarText } from '../../data/json.ts';
import { jsonRequest, type RunRequest } from '../../engine/message/messages.ts';
import type { HeaderFields } from '../../engine/ports/upstream.ts';
import { Failure } from '../../failure/failure.ts';
import { KEY_ARGUMENT, type Tool } from './tool.ts';

/** These speak of the MCP message, not of the request that it carries. */
const ENVELOPE_HEADER = /^(?:mcp-.*|content-.*|accept(?:-encoding|-charset)?|last-event-id|transfer-encoding)$/;

/** The request that a REST caller would have sent: each argument goes where the workflow looks for it. */
export function toolRequest({ workflow, takesKey }: Tool, given: JsonObject, sent: HeaderFields): RunRequest {
  const { route, inputs } = workflow.plan;
  const body = { ...given };
  const takeOut = (name: string): Json | undefined => {
    if (!inputs.some((input) => input.source === 'body' && input.name === name)) delete body[name];
    return getOwn(given, name) ?? undefined;
  };

  const params: [string, string][] = [];
  const segments = route?.segments.map((segment) => {
    if ('literal' in segment) return segment.literal;
    const name = segment.parameter;
    const text = asText(name, takeOut(name) ?? '');
    if (text === '') throw new Failure('missing_input', `The argument "${name}" is missing or empty.`);
    params.push([name, text]);
    return encodeURIComponent(text);
  });
  const query = new URLSearchParams();
  for (const { source, name } of inputs) {
    if (source === 'query') for (const item of [takeOut(name) ?? []].flat()) query.append(name, asText(name, item));
  }
  const headers = Object.fromEntries(Object.entries(sent).filter(([name]) => !ENVELOPE_HEADER.test(name)));
  const key = takesKey ? takeOut(KEY_ARGUMENT) : undefined;
  if (key !== undefined) headers['idempotency-key'] = asText(KEY_ARGUMENT, key);

  const request = jsonRequest(body);
  return {
    method: route?.method ?? 'POST',
    path: `/${(segments ?? ['execute', workflow.name]).join('/')}`,
    params: Object.fromEntries(params),
    query: query.toString(),
    headers: { ...headers, ...request.headers },
    body: request.body,
  };
}

function asText(name: string, value: Json): string {
  const text = scalarText(value);
  if (text?.isWellFormed()) return text;
  throw new Failure('invalid_input', `The argument "${name}" must be text, a number or a boolean.`);
}
