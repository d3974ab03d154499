import type { CallToolResult, JsonSchemaValidator } from '@modelcontextprotocol/server';
import { AjvJsonSchemaValidator } from '@modelcontextprotocol/server/validators/ajv';
import { DataError } from '../../data/data-error.ts';
import { bufferOf } from '../../data/files/bytes.ts';
import { hasJsonSyntax } from '../../data/json-syntax.ts';
import { stringifyJson } from '../../data/json-text.ts';
import { formatOf, mediaTypeOf } from '../../data/media-type.ts';
import { decodeText } from '../../data/text.ts';
import { headerText } from '../../engine/message/header-text.ts';
import type { Reply } from '../../engine/message/messages.ts';
import type { Plan } from '../../engine/plan.ts';
import { adviceOn } from './advice.ts';
import type { Tool } from './tool.ts';
import type { Verbatim } from './verbatim.ts';

type Content = CallToolResult['content'][number];

const validators = new WeakMap<Plan, JsonSchemaValidator<unknown>>();

/** The reply comes first in `content`. What REST would say in headers follows it, in words. */
export function toolResult(reply: Reply, tool: Tool | undefined, verbatim: Verbatim, nesting: number): CallToolResult {
  const { content, json } = readBody(reply, nesting);
  const structured = /^\s*\{/.test(json) ? json : `{"result":${json}}`;
  const notes = adviceOn(reply);
  const misfit = reply.status < 400 && tool ? findMisfit(tool, structured) : undefined;
  if (misfit)
    notes.push(`The call did not fail, so do not repeat it. But its reply does not fit outputSchema: ${misfit}`);
  const isError = reply.status >= 400 || misfit !== undefined;
  return {
    content: [content, ...notes.map((text): Content => ({ type: 'text', text }))],
    // A client throws away a whole result whose structuredContent does not fit the schema, even that of an error.
    ...(!(isError && tool?.outputSchema) && { structuredContent: verbatim.hold(structured) }),
    ...(isError && { isError }),
    _meta: { 'api-bridge/status': reply.status, 'api-bridge/runId': reply.headers['bridge-run-id'] },
  };
}

function readBody(reply: Reply, nesting: number): { content: Content; json: string } {
  const { headers } = reply;
  const body = typeof reply.body === 'string' ? reply.body : bufferOf(reply.body);
  if (body.length === 0) return { content: { type: 'text', text: 'null' }, json: 'null' };
  const contentType = headerText(headers, 'content-type');
  const format = formatOf(contentType);
  const text = typeof body === 'string' ? body : format || !contentType ? textOf(body, contentType) : undefined;
  if (text !== undefined) {
    const isJson = format === 'json' && hasJsonSyntax(Buffer.from(text), 2 * nesting);
    return { content: { type: 'text', text }, json: isJson ? text : JSON.stringify(text) };
  }
  const mimeType = mediaTypeOf(contentType) || 'application/octet-stream';
  const data = Buffer.from(body).toString('base64');
  const [kind] = mimeType.split('/');
  const content: Content =
    kind === 'image' || kind === 'audio'
      ? { type: kind, mimeType, data }
      : { type: 'resource', resource: { uri: `api-bridge:runs/${headers['bridge-run-id']}`, mimeType, blob: data } };
  return { content, json: JSON.stringify({ contentType: mimeType, size: body.length }) };
}

/** Undefined for bytes that are not the text that they claim to be. */
function textOf(bytes: Uint8Array, contentType: string | undefined): string | undefined {
  try {
    return decodeText(bytes, contentType);
  } catch (error) {
    if (error instanceof DataError) return undefined;
    throw error;
  }
}

/** Judges the result as the client will: with the SDK's validator, and over doubles. */
function findMisfit({ workflow: { plan }, outputSchema }: Tool, structured: string): string | undefined {
  if (!outputSchema) return undefined;
  const validate =
    validators.get(plan) ?? new AjvJsonSchemaValidator().getValidator(JSON.parse(stringifyJson(outputSchema)));
  validators.set(plan, validate);
  return validate(JSON.parse(structured)).errorMessage?.slice(0, 500);
}
