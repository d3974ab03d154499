import { CsvError, type Options, parse } from 'csv-parse/sync';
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

const CR = 0x0d;
const LF = 0x0a;
const QUOTED_TSV_FIELD = /^"(?:[^"]|"")*"$/;
const TSV_FIELD = /(?<=^|\t)(?:"(?:[^"]|"")*"(?=\t|$)|[^\t]*)/g;

/** Splits whole lines of CSV or TSV into records of fields. */
export class Records {
  /** How many fields a record should have, once the header has said so. */
  width: number | undefined;
  readonly #dialect: Dialect;
  readonly #blankRow: RegExp;
  readonly #blankRows: RegExp;

  constructor(dialect: Dialect) {
    this.#dialect = dialect;
    // A spreadsheet's `,,` is blank. A row of `"",""` was written on purpose.
    const blank = `[\\s\\u${dialect.separator.charCodeAt(0).toString(16).padStart(4, '0')}]`;
    this.#blankRow = new RegExp(`^${blank}*$`);
    this.#blankRows = new RegExp(`(?<![^\\r\\n])(?![\\r\\n])${blank}+(?![^\\r\\n])`, 'g');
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

  #forEachQuoted({ text, line }: Piece, quote: string, visit: Visit): void {
    const bytes = Buffer.from(this.#withBlankRowsEmptied(text, quote));
    const options: Options = {
      delimiter: this.#dialect.separator,
      quote,
      escape: quote,
      record_delimiter: ['\r\n', '\n', '\r'],
      relax_column_count: true,
      skip_empty_lines: true,
    };
    let visited = 0;
    try {
      for (const fields of parse(bytes, options)) {
        visit(fields);
        visited++;
      }
    } catch (error) {
      const sound = error instanceof CsvError ? Number(error.records) : visited;
      throw onLine(line + linesBefore(sound, bytes, options), error);
    }
  }

  /** The parser would build an Error for each blank row of another length, which is slow. */
  #withBlankRowsEmptied(text: string, quote: string): string {
    let isQuoted = false;
    let next = text.indexOf(quote);
    return text.replace(this.#blankRows, (rows, at: number) => {
      for (; next !== -1 && next < at; next = text.indexOf(quote, next + 1)) isQuoted = !isQuoted;
      return isQuoted ? rows : rows.replace(/[^\r\n]+/g, '');
    });
  }
}

/** The lines before the record with this index. Asking the parser for positions slows it, so it is done only now. */
function linesBefore(index: number, bytes: Buffer, options: Options): number {
  let start = 0;
  const noteEnd: Options['on_record'] = (_, { bytes: end }) => {
    start = end;
    return null;
  };
  if (index > 0) parse(bytes, { ...options, to: index, on_record: noteEnd });
  while (bytes[start] === CR || bytes[start] === LF) start++;
  const before = bytes.toString('utf8', 0, start);
  return lineAt(before, before.length) - 1;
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
