const QUOTE = 0x22;
const PLUS = 0x2b;
const COMMA = 0x2c;
const MINUS = 0x2d;
const DOT = 0x2e;
const ZERO = 0x30;
const COLON = 0x3a;
const OPEN_LIST = 0x5b;
const BACKSLASH = 0x5c;
const CLOSE_LIST = 0x5d;
const OPEN_OBJECT = 0x7b;
const CLOSE_OBJECT = 0x7d;
const LOWER_E = 0x65;
const UPPER_E = 0x45;

const ESCAPE = /^(?:["\\/bfnrt]|u[\da-fA-F]{4})/;
const WORDS = ['true', 'false', 'null'];

/**
 * Whether `bytes` are one JSON value, nested at most `nesting` deep. It builds nothing, which makes it several times
 * quicker than parsing. Whether the bytes inside strings are valid UTF-8 is for the caller to check.
 */
export function hasJsonSyntax(bytes: Uint8Array, nesting: number): boolean {
  return findJsonFault(bytes, nesting) === undefined;
}

/** The position of the first byte that cannot be part of such a value. */
export function findJsonFault(bytes: Uint8Array, nesting: number): number | undefined {
  const end = afterValue(bytes, afterSpace(bytes, 0), nesting);
  if (end < 0) return ~end;
  const rest = afterSpace(bytes, end);
  return rest === bytes.length ? undefined : rest;
}

// Each function below takes the position of something and gives the position after it. For a fault it gives the
// complement of the fault's position, which is negative.

/** Zero past the end, which nothing accepts. */
function byteAt(bytes: Uint8Array, at: number): number {
  return at < bytes.length ? (bytes[at] as number) : 0;
}

function afterSpace(bytes: Uint8Array, start: number): number {
  for (let at = start; ; at++) {
    const byte = byteAt(bytes, at);
    if (byte > 0x20 || (byte !== 0x20 && byte !== 0x0a && byte !== 0x0d && byte !== 0x09)) return at;
  }
}

function afterValue(bytes: Uint8Array, at: number, room: number): number {
  const byte = byteAt(bytes, at);
  if (byte === QUOTE) return afterString(bytes, at);
  if (byte === OPEN_OBJECT) return afterMembers(bytes, at, CLOSE_OBJECT, room);
  if (byte === OPEN_LIST) return afterMembers(bytes, at, CLOSE_LIST, room);
  return byte < COLON ? afterNumber(bytes, at) : afterWord(bytes, at);
}

function afterMembers(bytes: Uint8Array, opening: number, closing: number, room: number): number {
  if (room === 0) return ~opening;
  let at = afterSpace(bytes, opening + 1);
  if (byteAt(bytes, at) === closing) return at + 1;
  for (;;) {
    if (closing === CLOSE_OBJECT) at = afterKey(bytes, at);
    if (at >= 0) at = afterValue(bytes, at, room - 1);
    if (at < 0) return at;
    at = afterSpace(bytes, at);
    const byte = byteAt(bytes, at);
    if (byte !== COMMA) return byte === closing ? at + 1 : ~at;
    at = afterSpace(bytes, at + 1);
  }
}

function afterKey(bytes: Uint8Array, start: number): number {
  const end = byteAt(bytes, start) === QUOTE ? afterString(bytes, start) : ~start;
  if (end < 0) return end;
  const colon = afterSpace(bytes, end);
  return byteAt(bytes, colon) === COLON ? afterSpace(bytes, colon + 1) : ~colon;
}

function afterString(bytes: Uint8Array, opening: number): number {
  for (let at = opening + 1; at < bytes.length; at++) {
    const byte = bytes[at] as number;
    if (byte === QUOTE) return at + 1;
    if (byte < 0x20) return ~at;
    if (byte === BACKSLASH && !isEscape(bytes, ++at)) return ~(at < bytes.length ? at - 1 : at);
  }
  return ~bytes.length;
}

function isEscape(bytes: Uint8Array, at: number): boolean {
  const next = (offset: number): number => byteAt(bytes, at + offset);
  return ESCAPE.test(String.fromCharCode(next(0), next(1), next(2), next(3), next(4)));
}

function afterNumber(bytes: Uint8Array, start: number): number {
  let at = byteAt(bytes, start) === MINUS ? start + 1 : start;
  at = byteAt(bytes, at) === ZERO ? at + 1 : afterDigits(bytes, at);
  if (at >= 0 && byteAt(bytes, at) === DOT) at = afterDigits(bytes, at + 1);
  if (at < 0 || (byteAt(bytes, at) !== LOWER_E && byteAt(bytes, at) !== UPPER_E)) return at;
  const sign = byteAt(bytes, at + 1);
  return afterDigits(bytes, sign === PLUS || sign === MINUS ? at + 2 : at + 1);
}

function afterDigits(bytes: Uint8Array, start: number): number {
  let at = start;
  while (byteAt(bytes, at) >= ZERO && byteAt(bytes, at) <= ZERO + 9) at++;
  return at === start ? ~at : at;
}

function afterWord(bytes: Uint8Array, start: number): number {
  for (const word of WORDS) {
    let length = 0;
    while (length < word.length && byteAt(bytes, start + length) === word.charCodeAt(length)) length++;
    if (length === word.length) return start + length;
    if (start + length === bytes.length) return ~bytes.length;
  }
  return ~start;
}
