import { isUtf8 } from 'node:buffer';
import { createHash, createHmac, type Hash, type Hmac, randomUUID, timingSafeEqual } from 'node:crypto';
import { DataError } from '../../data/data-error.ts';
import { bufferOf, piecesOf } from '../../data/files/bytes.ts';
import { digestOfFile } from '../../data/files/file-digest.ts';
import { FileValue } from '../../data/files/file-value.ts';
import type { Json } from '../../data/json.ts';
import { parseJson, stringifyJson } from '../../data/json-text.ts';
import { checkWrittenSize, spendMemory, spendWork } from '../budget.ts';
import type { Operand } from '../cel/operand.ts';
import { ExpressionError } from '../errors.ts';
import { asText, type BuiltInFunction } from './built-in.ts';
import { textChange } from './text.ts';

const DIGEST_ENCODINGS = ['hex', 'base64', 'base64url'] as const;

export function asBytes(value: Operand): Buffer {
  if (value instanceof FileValue) {
    spendMemory(2 * value.size);
    return bufferOf(value.bytes);
  }
  const bytes = value instanceof Uint8Array ? Buffer.from(value) : Buffer.from(asText(value));
  spendMemory(2 * bytes.length);
  return bytes;
}

/** A file is read piece by piece, so it may be of any size that the expression has time for. */
function digestWith(hash: Hash | Hmac, content: Operand, encoding: Operand): string {
  for (const piece of content instanceof FileValue ? piecesOf(content.bytes) : [asBytes(content)]) {
    spendWork(piece.length >> 6);
    hash.update(piece);
  }
  return hash.digest(digestEncoding(encoding));
}

function sha256(content: Operand, encoding: Operand = 'hex'): string {
  if (content instanceof FileValue) return Buffer.from(digestOfFile(content), 'hex').toString(digestEncoding(encoding));
  return digestWith(createHash('sha256'), content, encoding);
}

export function bytesToText(bytes: Buffer): string {
  if (isUtf8(bytes)) return bytes.toString();
  throw new ExpressionError('the bytes are not UTF-8 text');
}

function bytesCoder(name: string, encoding: BufferEncoding, summary: string): BuiltInFunction {
  return {
    name,
    summary,
    parameters: ['text'],
    takesOperands: true,
    readsBytes: true,
    call: (text) => asBytes(text).toString(encoding),
  };
}

/** Node skips what it cannot read, so the result is checked by writing it back. */
function decodeBase64(text: string): Buffer {
  const bytes = Buffer.from(text, 'base64');
  const expected = text
    .replace(/\s/g, '')
    .replace(/={1,2}$/, '')
    .replaceAll('+', '-')
    .replaceAll('/', '_');
  if (bytes.toString('base64url') !== expected) throw new ExpressionError('the text is not base64');
  return bytes;
}

function decodeHex(text: string): Buffer {
  const bytes = Buffer.from(text, 'hex');
  if (bytes.length * 2 !== text.length) throw new ExpressionError('the text is not hexadecimal');
  return bytes;
}

/** What is not UTF-8, such as a key, stays bytes. Those cannot leave an expression, so they never pass for text. */
function bytesDecoder(name: string, coding: string, decode: (text: string) => Buffer): BuiltInFunction {
  return {
    name,
    summary: `The UTF-8 text that ${coding} stands for, or else its bytes, such as a binary key.`,
    parameters: ['text'],
    takesOperands: true,
    call(text) {
      const bytes = decode(asText(text));
      spendMemory(bytes.length);
      return isUtf8(bytes) ? bytes.toString() : bytes;
    },
  };
}

function hmac(bits: 1 | 256 | 512): BuiltInFunction {
  return {
    name: `hmacSha${bits}`,
    summary: `The HMAC-SHA${bits} signature, in \`hex\` (the default), \`base64\` or \`base64url\`.`,
    parameters: ['key', 'text', 'encoding?'],
    takesOperands: true,
    yields: bits !== 256,
    readsBytes: true,
    call: (key, text, encoding = 'hex') => digestWith(createHmac(`sha${bits}`, asBytes(key)), text, encoding),
  };
}

function decodeUrl(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    throw new ExpressionError('the text has a broken % escape');
  }
}

function digestEncoding(name: Operand): (typeof DIGEST_ENCODINGS)[number] {
  const encoding = DIGEST_ENCODINGS.find((known) => known === name);
  if (encoding === undefined) throw new ExpressionError(`the encoding must be one of: ${DIGEST_ENCODINGS.join(', ')}`);
  return encoding;
}

/** Digests have one length, so not even the length of a secret shows in the time taken. */
function fingerprint(text: Json): Buffer {
  return createHash('sha256').update(asText(text), 'utf16le').digest();
}

function writeJson(value: Json): string {
  checkWrittenSize(value);
  const text = stringifyJson(value);
  spendMemory(text.length);
  return text;
}

export const codingFunctions: readonly BuiltInFunction[] = [
  { name: 'toJson', summary: 'The value as JSON text.', parameters: ['value'], call: writeJson },
  {
    name: 'text',
    summary: 'Text as it is, and any other value, null too, as JSON text.',
    parameters: ['value'],
    call: (value: Json) => (typeof value === 'string' ? value : writeJson(value)),
  },
  {
    name: 'fromJson',
    summary:
      'The value that JSON text stands for, with every digit kept. Other text gives `otherwise`, or is an error.',
    parameters: ['text', 'otherwise?'],
    call(value: Json, otherwise?: Json): Json {
      const text = asText(value);
      spendMemory(2 * text.length);
      try {
        return parseJson(text, { keepSpelling: true });
      } catch (error) {
        if (!(error instanceof DataError)) throw error;
        if (otherwise === undefined) throw new ExpressionError(error.message);
        return otherwise;
      }
    },
  },
  bytesCoder('base64', 'base64', 'Text (as UTF-8), bytes or a file in base64.'),
  bytesDecoder('fromBase64', 'base64 or base64url', decodeBase64),
  bytesCoder('hex', 'hex', 'Text (as UTF-8), bytes or a file in hexadecimal.'),
  { ...bytesDecoder('fromHex', 'hexadecimal', decodeHex), yields: true },
  textChange(
    'urlEncode',
    'Escapes text for a URL that is sent as data. A step escapes its own URL and query.',
    encodeURIComponent,
  ),
  textChange('urlDecode', 'Undoes % escapes.', decodeUrl),
  {
    name: 'sha256',
    summary: 'The SHA-256 digest, in `hex` (the default), `base64` or `base64url`.',
    parameters: ['text', 'encoding?'],
    takesOperands: true,
    readsBytes: true,
    call: sha256,
  },
  hmac(1),
  hmac(256),
  hmac(512),
  {
    name: 'secureEquals',
    summary: 'Whether two texts are equal, in a time that does not show where they differ. Use it for signatures.',
    parameters: ['a', 'b'],
    call: (a: Json, b: Json) => timingSafeEqual(fingerprint(a), fingerprint(b)),
  },
  { name: 'uuid', summary: 'A random UUID.', parameters: [], volatile: true, call: () => randomUUID() },
];
