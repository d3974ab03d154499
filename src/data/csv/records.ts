import { CsvError, parse } from 'csv-parse/sync';
import { DataError } from '../data-error.ts';
import { lineAt } from '../line-at.ts';
import { type Piece, splitLines } from '../whole-lines.ts';

export interface Dialect {
  separator: string;
  /** Undefined if no field spans lines. */
  quote: string | undefined;
  /** Each line is a record, and only a whole field in quotes counts as quoted. */
  isTsv: boolean;
}

type Visit = (fields: string[]) => void;

interface RecordText {
  start: number;
  text: string;
  hasQuote: boolean;
}

const QUOTED_TSV_FIELD = /^"(?:[^"]|"")*"$/;
const TSV_FIELD = /(?<=^|\t)(?:"(?:[^"]|"")*"(?=\t|$)|[^\t]*)/g;

/** Splits whole lines of CSV or TSV into records of fields. */
export class CsvRecords {
  /** How many fields a record should have, once the header has said so. */
  width: number | undefined;
  readonly #dialect: Dialect;
  readonly #blankRow: RegExp;

  constructor(dialect: Dialect) {
    this.#dialect = dialect;
    // A spreadsheet's `,,` is blank. A row of `"",""` was written on purpose.
    const blank = `[\\s\\u${dialect.separator.charCodeAt(0).toString(16).padStart(4, '0')}]`;
    this.#blankRow = new RegExp(`^${blank}*$`);
  }

  /** Visits each record that is not blank, and adds the line to a DataError that `visit` throws. */
  forEach(piece: Piece, visit: Visit): void {
    const { quote } = this.#dialect;
    if (quote !== undefined && piece.text.includes(quote)) this.#forEachQuoted(piece, quote, visit);
    else this.#forEachLine(piece, visit);
  }

  #forEachLine({ text, line }: Piece, visit: Visit): void {
    const { separator, isTsv } = this.#dialect;
    const lines = splitLines(text);
    let index = 0;
    try {
      for (; index < lines.length; index++) {
        const row = lines[index] as string;
        if (!this.#blankRow.test(row)) visit(isTsv && row.includes('"') ? this.#tsvFields(row) : row.split(separator));
      }
    } catch (error) {
      throw onLine(line + index, error);
    }
  }

  /** `"a⇥b"` is one field, unless the row needs it to be two. */
  #tsvFields(row: string): string[] {
    const split = row.split('\t');
    const fields = split.length === this.width ? split : (row.match(TSV_FIELD) ?? []);
    return fields.map((field) => (QUOTED_TSV_FIELD.test(field) ? field.slice(1, -1).replaceAll('""', '"') : field));
  }

  /** The parser reads byte by byte, so it is given only the records that have a quote, all in one call. */
  #forEachQuoted({ text, line }: Piece, quote: string, visit: Visit): void {
    const { separator } = this.#dialect;
    const records = splitRecords(text, quote);
    const quoted = records.filter(({ hasQuote }) => hasQuote);
    let current: RecordText | undefined;
    try {
      const options = { delimiter: separator, quote, escape: quote, record_delimiter: '\n', relax_column_count: true };
      const parsed = parse(quoted.map((record) => record.text).join('\n'), options).values();
      for (current of records) {
        if (current.hasQuote) visit(parsed.next().value as string[]);
        else if (!this.#blankRow.test(current.text)) visit(current.text.split(separator));
      }
    } catch (error) {
      const faulty = error instanceof CsvError ? quoted[Number(error.records)] : current;
      throw onLine(line + lineAt(text, faulty?.start ?? 0) - 1, error);
    }
  }
}

/** At line breaks outside quotes. Empty lines are left out. */
function splitRecords(text: string, quote: string): RecordText[] {
  const [nextQuote, nextReturn, nextFeed] = [finder(text, quote), finder(text, '\r'), finder(text, '\n')];
  const endOfLine = (from: number): number => Math.min(nextReturn(from), nextFeed(from));
  const records: RecordText[] = [];
  for (let start = 0; start < text.length; ) {
    let from = start;
    while (nextQuote(from) < endOfLine(from)) from = nextQuote(nextQuote(from) + 1) + 1;
    const end = endOfLine(from);
    if (end > start) records.push({ start, text: text.slice(start, end), hasQuote: from > start });
    start = end + 1;
  }
  return records;
}

/** Gives the next position of `character`, or the length of the text. Positions must be asked for in rising order. */
function finder(text: string, character: string): (from: number) => number {
  let found = -1;
  return (from) => {
    if (found < from) found = text.indexOf(character, from);
    if (found === -1) found = text.length;
    return found;
  };
}

function onLine(line: number, error: unknown): unknown {
  if (!(error instanceof CsvError || error instanceof DataError)) return error;
  return new DataError(`on line ${line} of the CSV, ${causeOf(error)}`);
}

/** The parser's own messages quote the data. */
function causeOf(error: CsvError | DataError): string {
  if (!(error instanceof CsvError)) return error.message;
  return error.code === 'CSV_QUOTE_NOT_CLOSED'
    ? 'a quoted field is never closed'
    : 'a field has a stray quote (if quotes in this file are only data, set output.csv.quote to false)';
}
