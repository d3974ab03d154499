import { setImmediate as nextTurn } from 'node:timers/promises';
import { DataError } from '../data-error.ts';
import { type JsonObject, setOwn } from '../json.ts';
import { formatOf, mediaTypeOf, TSV_TYPE } from '../media-type.ts';
import { type ListReader, type Piece, WholeLines } from '../whole-lines.ts';
import { noHeader, OPENING_LENGTH, readOpening } from './opening.ts';
import { CsvRecords } from './records.ts';

export interface CsvOptions {
  separator?: string;
  /** For a file that no setting describes: if its header holds only one kind of separator, that is the one. */
  takesOwnSeparator?: boolean;
  /** False if a quote is always data. */
  quote?: string | false;
  /** The line, from 1, that names the columns. */
  headerRow?: number;
  /** Rows after the header that are not data. */
  skipRows?: number;
}

const SLICE_LENGTH = 16 * 1024;
/** Such as "Not ready, try again later". Names of columns do not end in a full stop, or run on after a comma. */
const SENTENCE = /\S \S.*(?:[.!…]$|, \p{Ll}+ \p{Ll})/u;
const LONGEST_SENTENCE = 500;
const HEADER_ADVICE = ' (if the header is further down, name its line in output.csv.headerRow)';
const TSV_ADVICE = ` (if quoted fields span lines, set output.csv.quote to '"')`;

/** Reads CSV with a header row as a list of objects with text values. Rejects with a DataError. */
export async function parseCsv(text: string, options?: CsvOptions, contentType?: string): Promise<JsonObject[]> {
  const reader = new CsvReader(options, contentType);
  const parts: JsonObject[][] = [];
  for (let start = 0; start < text.length; start += SLICE_LENGTH) {
    // Other requests get a turn between slices.
    if (start > 0) await nextTurn();
    parts.push(reader.read(text.slice(start, start + SLICE_LENGTH)));
  }
  return ([] as JsonObject[]).concat(...parts, reader.end());
}

export class CsvReader implements ListReader<JsonObject> {
  readonly #options: CsvOptions;
  readonly #isLabelled: boolean;
  #opening = '';
  /** Undefined until the opening has shown how the file is written. */
  #body: { lines: WholeLines; records: CsvRecords; isTsv: boolean } | undefined;
  #columns: (string | undefined)[] | undefined;
  /** CsvRecords after the header so far. */
  #count = 0;

  constructor(options: CsvOptions = {}, contentType?: string, isLabelled = formatOf(contentType) === 'csv') {
    const implied = mediaTypeOf(contentType) === TSV_TYPE ? '\t' : undefined;
    this.#options = { ...options, separator: options.separator ?? implied };
    this.#isLabelled = isLabelled;
  }

  get waiting(): number {
    return this.#body?.lines.waiting ?? 0;
  }

  read(text: string): JsonObject[] {
    if (this.#body) return this.#rowsOf(this.#body.lines.add(text));
    this.#opening += text;
    return this.#opening.length < OPENING_LENGTH * (this.#options.headerRow ? 2 : 1) ? [] : this.#open();
  }

  end(): JsonObject[] {
    const rows = this.#body ? [] : this.#open();
    const last = this.#body ? this.#rowsOf(this.#body.lines.end()) : [];
    const { headerRow } = this.#options;
    if (!this.#columns && headerRow) throw noHeader(headerRow);
    if (this.#columns && this.#count === 0 && !this.#isLabelled && isMessage(this.#columns))
      throw new DataError('it is one line of text and its Content-Type is not CSV, so it is a message, not a table');
    return rows.concat(last);
  }

  #open(): JsonObject[] {
    const { dialect, table } = readOpening(this.#opening, this.#options);
    const lines = new WholeLines(this.#options.headerRow, dialect.quote);
    this.#body = { lines, records: new CsvRecords(dialect), isTsv: dialect.isTsv };
    this.#opening = '';
    return this.read(table);
  }

  #rowsOf(piece: Piece): JsonObject[] {
    const rows: JsonObject[] = [];
    const records = this.#body?.records;
    const { skipRows = 0 } = this.#options;
    records?.forEach(piece, (fields) => {
      if (!this.#columns) {
        this.#columns = readHeader(fields);
        records.width = fields.length;
      } else if (++this.#count > skipRows) rows.push(this.#readRow(fields, this.#columns));
    });
    return rows;
  }

  #readRow(fields: string[], columns: (string | undefined)[]): JsonObject {
    if (fields.length !== columns.length) {
      const spansLines = this.#body?.isTsv && fields.some((field) => field.startsWith('"'));
      const advice = spansLines ? TSV_ADVICE : fields.length > columns.length && this.#count < 10 ? HEADER_ADVICE : '';
      throw new DataError(
        `the row's count of fields is ${fields.length}, but the header's is ${columns.length}${advice}`,
      );
    }
    const row: JsonObject = {};
    for (let index = 0; index < fields.length; index++) {
      const name = columns[index];
      const field = fields[index] ?? '';
      if (name !== undefined) setOwn(row, name, field);
      else if (field === '') continue;
      else if (index === 0) row[''] = field;
      else throw new DataError(`column ${index + 1} has a value, but no name in the header${HEADER_ADVICE}`);
    }
    return row;
  }
}

/** Spreadsheets save columns that were once used, with no name. Only the first may hold values: it labels the rows. */
function readHeader(names: string[]): (string | undefined)[] {
  const seen = new Map<string, number>();
  return names.map((name, index) => {
    if (name === '') return undefined;
    const earlier = seen.get(name);
    if (earlier !== undefined) throw new DataError(`columns ${earlier + 1} and ${index + 1} have the same name`);
    seen.set(name, index);
    return name;
  });
}

/** Whether the only line of a file says something, such as that the report is not ready, and names no columns. */
function isMessage(names: (string | undefined)[]): boolean {
  const line = names.join(',');
  const isSpaced = names.slice(1).every((name) => name?.startsWith(' '));
  return names.length === 1 || (isSpaced && line.length < LONGEST_SENTENCE && SENTENCE.test(line));
}
