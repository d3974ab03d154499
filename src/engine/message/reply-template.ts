import { z } from 'zod';
import { attachmentNamed } from '../../data/files/disposition.ts';
import { FileValue, UNNAMED } from '../../data/files/file-value.ts';
import { canonicalText, type Json } from '../../data/json.ts';
import { stringifyJson } from '../../data/json-text.ts';
import type { Scope, Value } from '../../values/value.ts';
import { value } from '../fields.ts';
import { MessageBody, typeOfFile } from './message-body.ts';
import type { Reply } from './messages.ts';
import { compilePassedOn, type UnparsedLookup } from './passed-on-body.ts';
import { compileTextFields, type FieldChecks, headerPlace, lowerCaseKeys, type TextFields } from './text-fields.ts';

export const responseFields = z.strictObject({
  status: value().optional().describe('The HTTP status.'),
  headers: value()
    .optional()
    .describe('Headers by name; a list repeats one. A Content-Type picks the format of the body.'),
  body: value().optional().describe('The body.'),
});

/** A reply before its body is written out: a calling workflow takes the body as it is. */
export interface Answer {
  status: number;
  headers: TextFields;
  body: Json | undefined;
  /** Writes the body under a Content-Type of the workflow's own. */
  writer?: MessageBody;
  /** In place of `body`: JSON that is already written out. */
  written?: Uint8Array;
}

export interface ReplyTemplate {
  readonly needsSpelling: boolean;
  /** `unparsedOf` is only for a JSON reply that goes to the caller. */
  evaluate(scope: Scope, defaultStatus: number, unparsedOf?: UnparsedLookup): Answer;
}

export function compileReply(fields: z.output<typeof responseFields>, checks: FieldChecks): ReplyTemplate {
  const { status } = fields;
  const writer =
    fields.body &&
    new MessageBody(fields.body, { headers: fields.headers, isReply: true }, ['response', 'body'], checks);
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
  const writePassedOn = fields.body && compilePassedOn(fields.body);
  return {
    needsSpelling: writer?.needsSpelling ?? false,
    evaluate(scope, defaultStatus, unparsedOf) {
      const given = headers ? lowerCaseKeys(headers(scope)) : {};
      const written = unparsedOf && writePassedOn?.(scope, unparsedOf);
      const body = written ? null : writer?.evaluate(scope, given['content-type']?.toString());
      return {
        status: (status && evaluateStatus(status, scope)) ?? defaultStatus,
        headers: given,
        body,
        writer,
        written,
      };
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

export function writeAnswer({ status, headers, body, writer, written }: Answer): Reply {
  if (body === undefined) return { status, headers, body: '' };
  const declared = headers['content-type']?.toString();
  if (body instanceof FileValue) {
    headers['content-type'] = typeOfFile(body, declared);
    if (body.name !== UNNAMED) headers['content-disposition'] ??= attachmentNamed(body.name);
    return { status, headers, body: body.bytes };
  }
  if (declared === undefined || !writer) {
    headers['content-type'] = 'application/json';
    return { status, headers, body: written ?? stringifyJson(body) };
  }
  const encoded = writer.encode(body, declared);
  // Without a charset, clients read a text type as Latin-1.
  headers['content-type'] = /^text\/[^;]*$/i.test(encoded.contentType)
    ? `${declared}; charset=utf-8`
    : encoded.contentType;
  return { status, headers, body: encoded.body };
}
