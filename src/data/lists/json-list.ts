import { DataError } from '../data-error.ts';
import type { Json } from '../json.ts';
import { positionAt, type TextPosition } from '../json-fault.ts';
import { type JsonOptions, parseJson } from '../json-text.ts';
import type { ListReader } from '../whole-lines.ts';

const QUOTE = 0x22;
const COMMA = 0x2c;
const OPEN_LIST = 0x5b;
const BACKSLASH = 0x5c;
const CLOSE_LIST = 0x5d;
const OPEN_OBJECT = 0x7b;
const CLOSE_OBJECT = 0x7d;

/**
 * Reads the items of one JSON list. It only finds the commas between them: each stretch is made a whole list by a
 * stand-in item at each cut end, and is then parsed like any other JSON.
 */
export class JsonListReader implements ListReader<Json> {
  readonly #options: JsonOptions;
  #rest = '';
  #start: TextPosition = { line: 1, column: 1 };
  #hasOpened = false;
  #wasCut = false;
  #depth = 0;
  #isInText = false;
  /** One if the last part ended in a backslash, which escapes the first character of the next. */
  #skip = 0;

  constructor(options: JsonOptions) {
    this.#options = options;
  }

  get waiting(): number {
    return this.#rest.length;
  }

  read(text: string): Json[] {
    if (!this.#hasOpened && /^\s*[^\s[]/.test(text)) throw notAList();
    this.#hasOpened ||= text.includes('[');
    const end = this.#afterLastItem(text);
    if (end === 0) {
      this.#rest += text;
      return [];
    }
    const stretch = this.#rest + text.slice(0, end);
    const items = this.#parse(stretch, '0]');
    items.pop();
    this.#rest = text.slice(end);
    this.#start = positionAt(stretch, stretch.length, this.#start);
    this.#wasCut = true;
    return items;
  }

  end(): Json[] {
    if (!this.#hasOpened) throw notAList();
    return this.#parse(this.#rest, '');
  }

  #parse(stretch: string, closing: string): Json[] {
    const opening = this.#wasCut ? '[0,' : '';
    const start = { line: this.#start.line, column: this.#start.column - opening.length };
    const items = parseJson(opening + stretch + closing, { ...this.#options, start }) as Json[];
    return this.#wasCut ? items.slice(1) : items;
  }

  /** The position after the last comma between two items; zero if `text` has none. */
  #afterLastItem(text: string): number {
    let end = 0;
    let depth = this.#depth;
    let isInText = this.#isInText;
    let at = this.#skip;
    for (; at < text.length; at++) {
      const code = text.charCodeAt(at);
      if (code === QUOTE) isInText = !isInText;
      else if (isInText) at += code === BACKSLASH ? 1 : 0;
      else if (code === COMMA) end = depth === 1 ? at + 1 : end;
      else if (code === OPEN_LIST || code === OPEN_OBJECT) depth++;
      else if (code === CLOSE_LIST || code === CLOSE_OBJECT) depth--;
    }
    this.#skip = at - text.length;
    this.#depth = depth;
    this.#isInText = isInText;
    return end;
  }
}

function notAList(): DataError {
  return new DataError('it is not a JSON list; if it is CSV or NDJSON, say so in output.format');
}
