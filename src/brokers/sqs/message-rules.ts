import { isUtf8 } from 'node:buffer';
import { createHash } from 'node:crypto';
import type { MessageAttributeValue } from '@aws-sdk/client-sqs';
import { Refusal } from '../broker.ts';

// What SQS accepts in a message, from its API reference for SendMessage. The size limit is left to SQS, as each queue
// has its own. SQS's errors can quote values and so are never shown; these checks can say which rule was broken.

export type Attributes = Record<string, MessageAttributeValue>;

export const MOST_ATTRIBUTES = 10;
const ATTRIBUTE_NAME = /^(?!aws\.|amazon\.)(?=.{1,256}$)[\w-]+(?:\.[\w-]+)*$/i;
const FORBIDDEN_CHARACTER = /[^\t\n\r\x20-\uD7FF\uE000-\uFFFD\u{10000}-\u{10FFFF}]/u;
const GROUP_ID = /^[!-~]{1,128}$/;

/** Throws a Refusal if SQS cannot carry the body. */
export function bodyText(body: Uint8Array): string {
  if (body.length === 0) throw new Refusal('SQS takes no empty body');
  const text = Buffer.from(body).toString();
  if (!isUtf8(body) || FORBIDDEN_CHARACTER.test(text)) {
    throw new Refusal('SQS takes only UTF-8 text with no control characters as a body');
  }
  return text;
}

/** SQS has no empty attribute, so an empty header is left out. Throws a Refusal if it cannot carry the others. */
export function attributesFor(headers: Readonly<Record<string, string>>): Attributes {
  const filled = Object.entries(headers).filter(([, text]) => text !== '');
  if (filled.length > MOST_ATTRIBUTES) {
    throw new Refusal(`SQS takes ${MOST_ATTRIBUTES} headers at most, counting the key, content type and trace context`);
  }
  if (!filled.every(([name]) => ATTRIBUTE_NAME.test(name))) {
    throw new Refusal(
      'SQS takes only header names of up to 256 letters, digits, "_", "-" and single inner dots, not starting with "AWS." or "Amazon."',
    );
  }
  if (filled.some(([, text]) => FORBIDDEN_CHARACTER.test(text))) {
    throw new Refusal('SQS takes no control characters in a header or key');
  }
  return Object.fromEntries(filled.map(([name, text]) => [name, textAttribute(text)]));
}

export function textAttribute(text: string): MessageAttributeValue {
  return { DataType: 'String', StringValue: text };
}

/** A key that cannot be a FIFO group id is replaced by its hash, which keeps its messages together just as well. */
export function groupIdFor(key: string): string {
  return GROUP_ID.test(key) ? key : createHash('sha256').update(key).digest('hex');
}

/** The same JSON, without the two characters that `JSON.stringify` writes as they are and SQS forbids. */
export function sendableJson(json: string): string {
  return json.replaceAll('\uFFFE', '\\ufffe').replaceAll('\uFFFF', '\\uffff');
}
