import { DataError } from './data-error.ts';
import { describeType, getOwn, isJsonObject, type Json, type JsonObject, scalarText, setOwn } from './json.ts';
import { pathText, type ValuePath } from './path-text.ts';
import { unescapeBytes } from './percent-escapes.ts';
import { strictDecoder } from './text.ts';

/** A form's fields while it is read: the values given for a name, or the names under it. */
type FormNode = Map<string, FormNode | string[]>;

/** From an escape to the end of the ASCII around it: in some charsets a plain letter completes an escaped byte. */
const ESCAPED_BYTES = /%[0-9a-f]{2}[ -~]*/gi;
/** Each key takes far more memory than the two bytes that it can be written in. */
const MAX_KEYS = 200_000;
const NESTED_NAME = /^[^[\]]+(?:\[[^[\]]*\])+$/;

/** Reads a query, without its `?`. A repeated key gives a list; brackets are part of a key. Throws a DataError. */
export function parseQuery(text: string): Record<string, string | string[]> {
  const query: Record<string, string | string[]> = {};
  forEachField(text, undefined, (key, value) => {
    const earlier = getOwn(query, key);
    if (Array.isArray(earlier)) earlier.push(value);
    else setOwn(query, key, earlier === undefined ? value : [earlier, value]);
  });
  return query;
}

/** Reads a form body, in which `a[0][b]` and `a[]` nest. Throws a DataError. */
export function parseForm(text: string, nesting: number, charset?: string): JsonObject {
  // What `curl -d '{…}'` sends. As a form it would be one strange key with no value.
  if (/^\s*[{[]/.test(text)) throw new DataError('it looks like JSON, but its Content-Type says that it is a form');
  const root: FormNode = new Map();
  let keyCount = 0;
  forEachField(text, charset, (name, value, position) => {
    const keys = name.split('[', nesting + 1);
    if (keys.length > nesting) throw new DataError(`the form nests deeper than limits.nesting (${nesting})`);
    keyCount += keys.length;
    if (keyCount > MAX_KEYS) throw new DataError(`the form has more than ${MAX_KEYS} keys`);
    if (!place(root, NESTED_NAME.test(name) ? keys.map((key) => key.replace(']', '')) : [name], value)) {
      throw new DataError(`field ${position} of the form clashes with an earlier field of the same name`);
    }
  });
  return toObject(root);
}

/** How a list of single values is written: as `a[0]=x&a[1]=y`, or as `a=x&a=y`. */
export type FormLists = 'indexed' | 'repeated';

/** Writes an object as a form body, nested as `a[0][b]`. A key that ends in `[]` repeats. Throws a DataError. */
export function stringifyForm(value: Json, lists: FormLists = 'indexed'): string {
  if (!isJsonObject(value)) throw new DataError(`a form is made from an object, and this is ${describeType(value)}`);
  const fields: string[] = [];
  const write = (item: Json, path: ValuePath): void => {
    if (Array.isArray(item)) {
      const isFlat = lists === 'repeated' && item.every((part) => !Array.isArray(part) && !isJsonObject(part));
      const repeats = isFlat || String(path.at(-1)).endsWith('[]');
      for (const [index, part] of item.entries()) write(part, repeats ? path : [...path, index]);
    } else if (isJsonObject(item)) {
      for (const [key, part] of Object.entries(item)) write(part, [...path, key]);
    } else fields.push(fieldText(path, item));
  };
  write(value, []);
  return fields.join('&');
}

function fieldText(path: ValuePath, item: Json): string {
  const text = scalarText(item);
  // Many APIs take an empty field as an order to clear it, so null does not quietly become one.
  if (text === undefined) throw new DataError(`${pathText(path)} is ${describeType(item)}, which a form cannot hold`);
  try {
    const keys = path.map(String).map((key, depth) => {
      const brackets = key.endsWith('[]') ? '[]' : '';
      const name = encodeURIComponent(key.slice(0, key.length - brackets.length));
      return (depth === 0 ? name : `[${name}]`) + brackets;
    });
    return `${keys.join('')}=${encodeURIComponent(text)}`;
  } catch {
    throw new DataError(`${pathText(path)} has half of a surrogate pair, which a form cannot hold`);
  }
}

/** Unlike URLSearchParams, this refuses escapes that are not text, rather than turn them into U+FFFD. */
function forEachField(
  text: string,
  charset: string | undefined,
  visit: (name: string, value: string, position: number) => void,
): void {
  const decoder = strictDecoder(charset);
  let position = 0;
  const decode = (part: string): string => {
    const spaced = part.includes('+') ? part.replaceAll('+', ' ') : part;
    if (!spaced.includes('%')) return spaced;
    try {
      return spaced.replace(ESCAPED_BYTES, (run) => decoder.decode(Buffer.from(unescapeBytes(run), 'latin1')));
    } catch {
      throw new DataError(`field ${position} has percent escapes that are not valid ${decoder.encoding.toUpperCase()}`);
    }
  };
  for (const field of text.split('&')) {
    if (field === '') continue;
    position++;
    const equals = field.indexOf('=');
    if (equals === -1) visit(decode(field), '', position);
    else visit(decode(field.slice(0, equals)), decode(field.slice(equals + 1)), position);
  }
}

/** False if the field would overwrite another, as `a=1&a[b]=2` would. */
function place(root: FormNode, keys: string[], value: string): boolean {
  let node: FormNode | string[] = root;
  for (const [depth, written] of keys.entries()) {
    if (Array.isArray(node)) return false;
    const appends = written === '' && depth > 0;
    const key: string = appends ? String(node.size) : written;
    if (appends && node.has(key)) return false;
    const child: FormNode | string[] = node.get(key) ?? (depth === keys.length - 1 ? [] : new Map());
    node.set(key, child);
    node = child;
  }
  if (Array.isArray(node)) node.push(value);
  return Array.isArray(node);
}

function toValue(node: FormNode | string[]): Json {
  if (Array.isArray(node)) return node.length > 1 ? node : (node[0] ?? '');
  const items: (FormNode | string[])[] = [];
  for (let item = node.get('0'); item; item = node.get(String(items.length))) items.push(item);
  // Numbers with gaps, such as ids, stay the keys of an object.
  return items.length === node.size ? items.map(toValue) : toObject(node);
}

function toObject(branch: FormNode): JsonObject {
  return Object.fromEntries(Array.from(branch, ([key, node]) => [key, toValue(node)]));
}
