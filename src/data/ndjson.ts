import { DataError } from './data-error.ts';
import { describeType, type Json } from './json.ts';
import { type JsonOptions, parseJson, stringifyJson } from './json-text.ts';
import { type ListReader, type Piece, splitLines, WholeLines } from './whole-lines.ts';

/** One JSON value a line, as a list. Blank lines are skipped. Throws a DataError. */
export function parseNdjson(text: string, options: JsonOptions): Json[] {
  return parseLines({ text, line: 1 }, options);
}

export class NdjsonReader implements ListReader<Json> {
  readonly #lines = new WholeLines();
  readonly #options: JsonOptions;

  constructor(options: JsonOptions) {
    this.#options = options;
  }

  get waiting(): number {
    return this.#lines.waiting;
  }

  read(text: string): Json[] {
    return parseLines(this.#lines.add(text), this.#options);
  }

  end(): Json[] {
    return parseLines(this.#lines.end(), this.#options);
  }
}

function parseLines({ text, line }: Piece, { nesting, keepSpelling }: JsonOptions): Json[] {
  const values: Json[] = [];
  const start = { line, column: 1 };
  const options = { nesting, keepSpelling, start };
  for (const json of splitLines(text)) {
    if (json.trim() !== '') values.push(parseJson(json, options));
    start.line++;
  }
  return values;
}

/** A line for each item of a list. Throws a DataError. */
export function stringifyNdjson(value: Json): string {
  if (!Array.isArray(value)) throw new DataError(`NDJSON is written from a list, not from ${describeType(value)}`);
  return value.map((item) => `${stringifyJson(item)}\n`).join('');
}
