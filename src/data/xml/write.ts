import { DataError } from '../data-error.ts';
import { A_FILE, FileValue } from '../files/file-value.ts';
import { getOwn, isJsonObject, type Json, type JsonObject, scalarText } from '../json.ts';
import { pathText, type ValuePath } from '../path-text.ts';
import { CONTENT, TEXT, XSI } from './mapping.ts';
import { escapeName, NOT_XML_CHARACTER } from './names.ts';
import { withReferences } from './references.ts';

const DECLARES_PREFIX = '@xmlns:';
// A parser would turn a bare carriage return into a line feed, and any line break or tab in an attribute into a space.
const SPECIAL_IN_TEXT = /[&<>\r]/g;
const SPECIAL_IN_ATTRIBUTE = /[&<>"\r\n\t]/g;

/** The XML document for a value. Throws a DataError. */
export function writeXml(value: Json): string {
  return `<?xml version="1.0" encoding="UTF-8"?>${new XmlWriter().document(value)}`;
}

/** `@a` and `#text` are markup only with a value that markup can hold. Otherwise they are elements like any other key. */
function roleOf(key: string, value: Json): 'attribute' | 'text' | 'content' | 'element' {
  if (key === CONTENT) return Array.isArray(value) ? 'content' : 'element';
  if (key === TEXT) return value === null || scalarText(value) !== undefined ? 'text' : 'element';
  return key.length > 1 && key.startsWith('@') && scalarText(value) !== undefined ? 'attribute' : 'element';
}

class XmlWriter {
  readonly #path: ValuePath = [];
  /** The objects of the open elements, which hold the namespace declarations in scope. */
  readonly #open: JsonObject[] = [];
  readonly #escapedNames = new Map<string, string>();

  document(value: Json): string {
    const [only, ...others] = isJsonObject(value) ? Object.entries(value) : [];
    const isRoot = only && others.length === 0 && !Array.isArray(only[1]) && roleOf(...only) === 'element';
    return isRoot ? this.#children(value as JsonObject) : this.#element('root', value);
  }

  #element(key: string, value: Json): string {
    const fields = isJsonObject(value) ? value : undefined;
    if (fields) this.#open.push(fields);
    const name = this.#name(key);
    const isNil = (fields ? getOwn(fields, TEXT) : value) === null;
    const attributes = (fields ? this.#attributes(fields) : '') + (isNil ? this.#nil(fields) : '');
    const content = this.#content(value);
    if (fields) this.#open.pop();
    return content === '' ? `<${name}${attributes}/>` : `<${name}${attributes}>${content}</${name}>`;
  }

  #content(value: Json): string {
    if (Array.isArray(value)) return this.#each(value, (item) => this.#element('item', item));
    return isJsonObject(value) ? this.#children(value) : this.#text(value, SPECIAL_IN_TEXT);
  }

  #children(fields: JsonObject): string {
    let xml = '';
    for (const [key, value] of Object.entries(fields)) {
      const role = roleOf(key, value);
      if (role === 'attribute') continue;
      this.#path.push(key);
      if (role === 'text') xml += this.#text(value, SPECIAL_IN_TEXT);
      else if (!Array.isArray(value)) xml += this.#element(key, value);
      else xml += this.#each(value, (item) => (role === 'content' ? this.#mixed(item) : this.#element(key, item)));
      this.#path.pop();
    }
    return xml;
  }

  /** Every key of an object in `#content` is an element, since there is no tag that an attribute could go on. */
  #mixed(item: Json): string {
    if (!isJsonObject(item)) return item === null ? this.#element('item', item) : this.#content(item);
    const elements = Object.entries(item).map(([key, value]) =>
      this.#each(Array.isArray(value) ? value : [value], (one) => this.#element(key, one)),
    );
    return elements.join('');
  }

  #each(items: Json[], write: (item: Json) => string): string {
    let xml = '';
    for (const [index, item] of items.entries()) {
      this.#path.push(index);
      xml += write(item);
      this.#path.pop();
    }
    return xml;
  }

  #attributes(fields: JsonObject): string {
    let xml = '';
    for (const [key, value] of Object.entries(fields)) {
      if (roleOf(key, value) !== 'attribute') continue;
      this.#path.push(key);
      const declared = key.startsWith(DECLARES_PREFIX) ? key.slice(DECLARES_PREFIX.length) : '';
      if (declared && value === '') this.#refuse('is empty, and a prefix needs a namespace');
      const name = declared ? `xmlns:${this.#escaped(declared)}` : this.#name(key.slice(1));
      xml += ` ${name}="${this.#text(value, SPECIAL_IN_ATTRIBUTE)}"`;
      this.#path.pop();
    }
    return xml;
  }

  #nil(fields: JsonObject | undefined): string {
    if (fields && Object.hasOwn(fields, '@xsi:nil')) this.#refuse('has both a null #text and @xsi:nil');
    const bound = this.#namespaceOf('xsi');
    if (bound === XSI) return ' xsi:nil="true"';
    let prefix = 'xsi';
    while (this.#namespaceOf(prefix) !== undefined) prefix += '_';
    return ` xmlns:${prefix}="${XSI}" ${prefix}:nil="true"`;
  }

  /** A colon is kept only after a prefix that is declared: any other would make the document malformed. */
  #name(key: string): string {
    const colon = key.indexOf(':');
    const prefix = colon > 0 && colon < key.length - 1 ? key.slice(0, colon) : undefined;
    return prefix !== undefined && (prefix === 'xml' || this.#namespaceOf(prefix) !== undefined)
      ? `${this.#escaped(prefix)}:${this.#escaped(key.slice(colon + 1))}`
      : this.#escaped(key);
  }

  #namespaceOf(prefix: string): string | undefined {
    const key = DECLARES_PREFIX + prefix;
    return scalarText(this.#open.findLast((fields) => scalarText(fields[key]) !== undefined)?.[key]);
  }

  #escaped(key: string): string {
    let name = this.#escapedNames.get(key);
    if (name === undefined) {
      if (key === '') this.#refuse('has an empty key, and an XML name cannot be empty');
      this.#checkCharacters(key);
      name = escapeName(key);
      this.#escapedNames.set(key, name);
    }
    return name;
  }

  #text(value: Json, special: RegExp): string {
    if (value instanceof FileValue) this.#refuse(`is ${A_FILE}`);
    if (typeof value !== 'string') return scalarText(value) ?? '';
    this.#checkCharacters(value);
    return withReferences(value, special);
  }

  #checkCharacters(text: string): void {
    const code = NOT_XML_CHARACTER.exec(text)?.[0].charCodeAt(0);
    if (code === undefined) return;
    this.#refuse(`has the character U+${code.toString(16).toUpperCase().padStart(4, '0')}, which XML cannot hold`);
  }

  #refuse(problem: string): never {
    throw new DataError(`${pathText(this.#path)} ${problem}`);
  }
}
