import { type CsvOptions, CsvReader } from '../csv/table.ts';
import { DataError } from '../data-error.ts';
import type { Json } from '../json.ts';
import { hasJsonSyntax } from '../json-syntax.ts';
import type { JsonOptions } from '../json-text.ts';
import { type BodyFormat, formatOf } from '../media-type.ts';
import { NdjsonReader } from '../ndjson.ts';
import { formatSize } from '../quantities.ts';
import { UnpacksTooLarge } from '../unpacks-too-large.ts';
import { type ListReader, splitLines } from '../whole-lines.ts';
import { JsonListReader } from './json-list.ts';
import type { LazyText } from './part-decoder.ts';
import { ENDING_PARTS, type TextFile } from './text-file.ts';

export interface ListOptions extends JsonOptions {
  nesting: number;
  /** Wins over the file's type. */
  format?: BodyFormat;
  csv?: CsvOptions;
  /** The longest text of one item. Past it the error is an UnpacksTooLarge. */
  maxItemLength: number;
}

/** Some text of the file, and the items that it completes. */
export interface ListPart {
  text: string;
  items: Json[];
}

/** Up to this size, a file is worth parsing twice. */
const CHECKED_LENGTH = 16 * 2 ** 20;

/** The items of a CSV file, an NDJSON file or a JSON list, a few at a time. All its reads fail with a DataError. */
export class ListFile {
  readonly #file: TextFile;
  readonly #options: ListOptions;
  readonly #format: 'csv' | 'ndjson' | 'json' | undefined;

  constructor(file: TextFile, options: ListOptions) {
    const format = options.format ?? formatOf(file.contentType);
    this.#file = file;
    this.#options = options;
    this.#format = format === 'csv' || format === 'ndjson' || format === 'json' ? format : undefined;
  }

  async *parts(): AsyncGenerator<ListPart> {
    const reader = this.#reader();
    for await (const part of this.#file.parts()) {
      const text = part();
      yield { text, items: this.#read(reader, text) };
    }
    yield { text: '', items: reader.end() };
  }

  /**
   * Looks for faults before any item is used. A small file is parsed in full. A large one is unpacked and decoded,
   * and its ending must not be cut off. `size` is that of the download. `heed` is called now and then, and may throw.
   */
  async check(size: number, heed: () => void): Promise<void> {
    let reader: ListReader<Json> | undefined = size > CHECKED_LENGTH ? undefined : this.#reader();
    let length = 0;
    let ending: LazyText[] = [];
    for await (const part of this.#file.parts()) {
      heed();
      ending = [...ending.slice(1 - ENDING_PARTS), part];
      if (!reader) continue;
      const text = part();
      this.#read(reader, text);
      length += text.length;
      if (length > CHECKED_LENGTH) reader = undefined;
    }
    if (reader) reader.end();
    else this.#checkEnding(ending.reduce((text, part) => text + part(), '').trimEnd());
  }

  #checkEnding(ending: string): void {
    if (ending === '' || this.#format === 'csv') return;
    if (this.#format !== 'ndjson') {
      if (!ending.endsWith(']')) throw new DataError('the JSON ends before it is complete');
      return;
    }
    const lines = splitLines(ending);
    if (lines.length > 1 && !hasJsonSyntax(Buffer.from(lines.at(-1) ?? ''), this.#options.nesting))
      throw new DataError('the last line of the NDJSON is cut off, or is not JSON');
  }

  #reader(): ListReader<Json> {
    const { csv, nesting, keepSpelling } = this.#options;
    const { contentType, isTypedByName } = this.#file;
    if (this.#format === 'csv')
      return new CsvReader(csv, contentType, !isTypedByName && formatOf(contentType) === 'csv');
    return new (this.#format === 'ndjson' ? NdjsonReader : JsonListReader)({ nesting, keepSpelling });
  }

  #read(reader: ListReader<Json>, text: string): Json[] {
    const items = reader.read(text);
    const { maxItemLength } = this.#options;
    if (reader.waiting <= maxItemLength) return items;
    // The likelier cause is a quote that is never closed, or a stray one, which parsing what is there will name.
    if (this.#format === 'csv') reader.end();
    throw new UnpacksTooLarge(`one item passes limits.responseBody (${formatSize(maxItemLength)})`);
  }
}
