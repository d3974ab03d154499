import { DataError } from '../data-error.ts';
import type { Dialect } from './records.ts';
import type { CsvOptions } from './table.ts';

const SEPARATORS = { ',': 'commas', ';': 'semicolons', '\t': 'tabs', '|': 'vertical bars' };
const EXCEL_SEPARATOR_LINE = /^sep=([^\r\n"])(?=[\r\n])/i;
const PAGE = /^\s*<(?:!doctype|html|\?xml)\b/i;
const JSON_OBJECT = /^\s*(?:\[\s*)?\{\s*"/;

/** How much of a file is looked at to find its header. */
export const OPENING_LENGTH = 64 * 1024;

/** Works out from the start of a file how it is written, and gives its text from the header on. Throws a DataError. */
export function readOpening(text: string, options: CsvOptions): { dialect: Dialect; table: string } {
  if (PAGE.test(text)) throw new DataError('it is an HTML or XML page, not CSV');
  if (JSON_OBJECT.test(text)) throw new DataError('it is JSON, not CSV');
  const [hint = '', hinted] = EXCEL_SEPARATOR_LINE.exec(text) ?? [];
  const table = fromLine(text.slice(hint.length), options.headerRow ?? 1);
  const named = options.separator ?? hinted ?? (options.takesOwnSeparator ? onlySeparatorIn(table) : undefined);
  const separator = named ?? ',';
  const isTsv = separator === '\t' && options.quote === undefined;
  const quote = isTsv || options.quote === false ? undefined : (options.quote ?? '"');
  checkSeparator(table, named, quote ?? '"');
  return { dialect: { separator, quote, isTsv }, table };
}

function fromLine(text: string, line: number): string {
  const lineBreak = /\r\n?|\n/g;
  for (let passed = 1; passed < line; passed++) if (!lineBreak.test(text)) throw noHeader(line);
  return text.slice(lineBreak.lastIndex);
}

export function noHeader(line: number): DataError {
  return new DataError(`the CSV has no header on line ${line}, which output.csv.headerRow names`);
}

/** The first line, with a letter in place of whatever is in quotes. */
function headerOf(table: string, quote: string): string {
  const parts = table.slice(0, OPENING_LENGTH).split(quote);
  const start = parts.filter((_, index) => index % 2 === 0).join('x');
  return /[^\r\n]+/.exec(start.replace(/^\s*[\r\n]/, ''))?.[0] ?? '';
}

function onlySeparatorIn(table: string): string | undefined {
  const header = headerOf(table, '"');
  const found = Object.keys(SEPARATORS).filter((separator) => header.includes(separator));
  return found.length === 1 ? found[0] : undefined;
}

/** A header that is plainly split by something else would otherwise be read as one column, or as the wrong ones. */
function checkSeparator(table: string, named: string | undefined, quote: string): void {
  const header = headerOf(table, quote);
  const count = (separator: string): number => header.split(separator).length - 1;
  const own = count(named ?? ',');
  if (own > 0 && named !== undefined) return;
  for (const [other, name] of Object.entries(SEPARATORS)) {
    if (other === (named ?? ',') || count(other) < Math.max(own, 1)) continue;
    throw new DataError(`the CSV's header is separated by ${name}; name its separator in output.csv.separator`);
  }
}
