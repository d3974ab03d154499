import { DataError } from './data-error.ts';
import { describeType, getOwn, isJsonObject, type Json, type JsonObject, scalarText } from './json.ts';
import { mediaTypeOf, TSV_TYPE } from './media-type.ts';

export interface CsvDialect {
  separator: ',' | '\t';
  /** For a file that a person may open in a spreadsheet. An API must get the text as it is. */
  guardsFormulas: boolean;
}

/** TSV has no way to hold these that all its readers know. */
export const TSV_BREAKS = /[\t\r\n]/;
const FORMULA = /^(?:\s*[=@]|[\t\r]|\s*[+-].)/s;
const NUMBER = /^[+-][\d.,]+(?:[eE][+-]?\d+)?$/;
/** Rows that each have keys of their own make a table far larger than they are. */
const MOST_CELLS = 50_000_000;

export function csvDialectOf(contentType: string | undefined, isReply: boolean): CsvDialect {
  return { separator: mediaTypeOf(contentType) === TSV_TYPE ? '\t' : ',', guardsFormulas: isReply };
}

/** A list of objects, under a header of every key that they have; or a list of lists, with no header. Throws a DataError. */
export function stringifyCsv(value: Json, dialect: CsvDialect): string {
  if (!Array.isArray(value)) throw new DataError(`CSV is written from a list, not from ${describeType(value)}`);
  const write = (cells: readonly Json[], row: string): string => `${writeRow(cells, row, dialect)}\n`;
  if (value.every(Array.isArray)) return value.map((cells, index) => write(cells, `row ${index + 1}`)).join('');
  const columns = columnsOf(value);
  if (columns.length * value.length > MOST_CELLS)
    throw new DataError(`the CSV would have more than ${MOST_CELLS} fields`);
  const cellsOf = (row: Json): Json[] => columns.map((column) => getOwn(row as JsonObject, column) ?? null);
  return write(columns, 'the header') + value.map((row, index) => write(cellsOf(row), `row ${index + 1}`)).join('');
}

/** A spreadsheet shows what follows an apostrophe as text. */
export function asFormulaFreeText(text: string): string {
  return FORMULA.test(text) && !NUMBER.test(text) ? `'${text}` : text;
}

export function quotedIfNeeded(text: string, needsQuotes: RegExp): string {
  return needsQuotes.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

function columnsOf(rows: Json[]): string[] {
  const columns = new Set<string>();
  for (const row of rows) {
    if (!isJsonObject(row)) throw new DataError('the rows of CSV must be all objects or all lists');
    for (const key of Object.keys(row)) columns.add(key);
  }
  return [...columns];
}

function writeRow(cells: readonly Json[], row: string, { separator, guardsFormulas }: CsvDialect): string {
  const isTsv = separator === '\t';
  const fields = cells.map((cell, index) => {
    const text = cell === null ? '' : scalarText(cell);
    if (text === undefined || (isTsv && TSV_BREAKS.test(text))) {
      const problem = text === undefined ? `is ${describeType(cell)}` : 'has a tab or a line break';
      throw new DataError(`field ${index + 1} of ${row} ${problem}, which ${isTsv ? 'TSV' : 'CSV'} cannot hold`);
    }
    return quotedIfNeeded(guardsFormulas ? asFormulaFreeText(text) : text, isTsv ? /^"/ : /[",\r\n]/);
  });
  // Readers skip a row that looks blank.
  if (!isTsv && fields.every((field) => field.trim() === '')) fields[0] = `"${fields[0] ?? ''}"`;
  return fields.join(separator);
}
