import { z } from 'zod';
import { canonicalText, isJsonObject, type Json } from '../../data/json.ts';
import { stringifyJson } from '../../data/json-text.ts';
import { formatOf } from '../../data/media-type.ts';
import { UnparsedJson } from '../../data/unparsed-json.ts';
import type { Scope, Value } from '../../values/value.ts';
import { value } from '../fields.ts';
import { MessageBody } from './message-body.ts';
import type { Reply } from './messages.ts';
import {
  compileTextFields,
  type FieldChecks,
  headerPlace,
  lowerCaseKeys,
  type TextFields,
  writtenContentType,
} from './text-fields.ts';

export const responseFields = z.strictObject({
  status: value().optional().describe('The HTTP status.'),
  headers: value().optional().describe('Headers by name; a list repeats one. An XML Content-Type makes the body XML.'),
  body: value().optional().describe('The body.'),
});

/** A reply before its body is written out: a calling workflow takes the body as it is. */
export interface Answer {
  status: number;
  headers: TextFields;
  body: Json | undefined;
  /** Writes the body under a Content-Type of the workflow's own. */
  writer?: MessageBody;
}

export interface ReplyTemplate {
  readonly needsSpelling: boolean;
  evaluate(scope: Scope, defaultStatus: number): Answer;
}

export function compileReply(fields: z.output<typeof responseFields>, checks: FieldChecks): ReplyTemplate {
  const { status } = fields;
  const writer = fields.body && new MessageBody(fields.body);
  const headers =
    fields.headers &&
    compileTextFields(fields.headers, { ...headerPlace, takesLists: true }, ['response', 'headers'], checks);
  if (status?.isConstant && toStatus(status.source) === undefined) {
    checks.report({
      code: 'invalid_value',
      path: ['response', 'status'],
      message: '"status" must be a number from 200 to 599.',
    });
  }
  const contentType = writtenContentType(fields.headers);
  return {
    needsSpelling: contentType === null || formatOf(contentType) === 'xml',
    evaluate(scope, defaultStatus) {
      const given = headers ? lowerCaseKeys(headers(scope)) : {};
      const body = writer?.evaluate(scope, given['content-type']?.toString());
      return { status: (status && evaluateStatus(status, scope)) ?? defaultStatus, headers: given, body, writer };
    },
  };
}

function evaluateStatus(status: Value, scope: Scope): number | undefined {
  const result = status.evaluate(scope);
  if (result === undefined) return undefined;
  const code = toStatus(result);
  if (code === undefined) throw status.refuse('is not an HTTP status from 200 to 599');
  return code;
}

function toStatus(result: Json): number | undefined {
  const text = canonicalText(result) ?? '';
  return /^[2-5]\d\d$/.test(text) ? Number(text) : undefined;
}

export function writeAnswer({ status, headers, body, writer }: Answer): Reply {
  if (body === undefined) return { status, headers, body: '' };
  const declared = headers['content-type']?.toString();
  if (declared === undefined || !writer) {
    headers['content-type'] = 'application/json';
    return { status, headers, body: writeJson(body) };
  }
  const encoded = writer.encode(body, declared);
  // Without a charset, clients read a text type as Latin-1.
  headers['content-type'] = /^text\/[^;]*$/i.test(declared) ? `${declared}; charset=utf-8` : encoded.contentType;
  return { status, headers, body: encoded.body };
}

/** Upstream documents that were never parsed go in as their own bytes. */
function writeJson(body: Json): string | Uint8Array {
  if (body instanceof UnparsedJson) return body.bytes;
  if (!isJsonObject(body) || !Object.values(body).some((field) => field instanceof UnparsedJson))
    return stringifyJson(body);
  const chunks: Uint8Array[] = [];
  let text = '{';
  let separator = '';
  for (const key in body) {
    const field = body[key];
    text += `${separator}${JSON.stringify(key)}:`;
    separator = ',';
    if (field instanceof UnparsedJson) {
      chunks.push(Buffer.from(text), field.bytes);
      text = '';
    } else {
      text += stringifyJson(field);
    }
  }
  chunks.push(Buffer.from(`${text}}`));
  return Buffer.concat(chunks);
}
