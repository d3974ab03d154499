import { DataError } from './data-error.ts';
import { describeType, type Json } from './json.ts';
import { type JsonOptions, parseJson, stringifyJson } from './json-text.ts';
import { lineAt } from './text.ts';

/** One JSON value a line, as a list. Blank lines are skipped. Throws a DataError. */
export function parseNdjson(text: string, options: JsonOptions): Json[] {
  const values: Json[] = [];
  for (const { 0: line, index } of text.matchAll(/[^\r\n]+/g)) {
    if (line.trim() === '') continue;
    try {
      values.push(parseJson(line, options));
    } catch (error) {
      throw error instanceof DataError
        ? new DataError(`on line ${lineAt(text, index)} of the NDJSON, ${error.message}`)
        : error;
    }
  }
  return values;
}

/** A line for each item of a list. Throws a DataError. */
export function stringifyNdjson(value: Json): string {
  if (!Array.isArray(value)) throw new DataError(`NDJSON is written from a list, not from ${describeType(value)}`);
  return value.map((item) => `${stringifyJson(item)}\n`).join('');
}
