import { isJsonObject, type Json } from '../data/json.ts';
import { stringifyJson } from '../data/json-text.ts';
import type { Path } from '../document/finding.ts';

export function stringLiteral(text: string): string {
  return /^[^'\\\p{C}]*$/u.test(text) ? `'${text}'` : JSON.stringify(text);
}

export function keyLiteral(key: string | number): string {
  return typeof key === 'number' ? String(key) : stringLiteral(key);
}

/** A value as code within an expression. By default its texts are taken as written. */
export function valueCode(value: Json, textCode: (text: string) => string = stringLiteral): string {
  if (Array.isArray(value)) return `[${value.map((item) => valueCode(item, textCode)).join(', ')}]`;
  if (!isJsonObject(value)) return typeof value === 'string' ? textCode(value) : stringifyJson(value);
  const fields = Object.entries(value).map(([key, item]) => `${stringLiteral(key)}: ${valueCode(item, textCode)}`);
  return `{${fields.join(', ')}}`;
}

/** Code that gives null where the path leads nowhere. */
export function pathCode(root: string, keys: Path): string {
  const hops = keys.map((key) =>
    /^(?!(?:in|true|false|null)$)[A-Za-z_]\w*$/.test(String(key)) ? `.?${key}` : `[?${keyLiteral(key)}]`,
  );
  return keys.length === 0 ? root : `${root}${hops.join('')}.orValue(null)`;
}

/** Code that gives the first that is not null, or else the last. */
export function firstPresent(codes: readonly string[]): string {
  const [first = 'null', second] = codes;
  if (codes.length > 2) return `[${codes.join(', ')}].filter(each, each != null)[?0].orValue(null)`;
  return second === undefined ? first : `(${first} != null ? ${first} : ${second})`;
}
