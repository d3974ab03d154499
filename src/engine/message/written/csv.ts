import { asFormulaFreeText, type CsvDialect, quotedIfNeeded, TSV_BREAKS } from '../../../data/csv-write.ts';
import { AS_IT_IS, everyHole, faulty, HOLE, type Layout, type Place, refusing } from './layout.ts';

const SEPARATORS = [',', ';', '\t', '|'];
const QUOTED: Place = { escape: (text) => text.replaceAll('"', '""') };
const AFTER_QUOTES = refusing(/[",;\t|\r\n]/, "stands after a field's closing quote, where it cannot be escaped");
const IN_TSV = refusing(TSV_BREAKS, 'has a tab or a line break, which a TSV field cannot hold');
const ALONE = faulty(
  'is alone on its line of CSV, so it could be one field or many rows. For rows, give the body as a list, with input.format: csv or a CSV Content-Type. For one field, put double quotes around it',
);

interface Field {
  /** Its skeleton, without the separator or line break that ends it. */
  text: string;
  ending: string;
  /** The part of `text` that the author put in quotes, with them; empty if none. */
  quoted: string;
}

/** `dialect.separator` holds only for TSV. Otherwise the author's own separator is the one that the text uses most. */
export function csvLayout(skeleton: string, dialect: CsvDialect): Layout {
  const isTsv = dialect.separator === '\t';
  const [separator = ',', ...rivals] = isTsv ? ['\t'] : likeliestSeparators(skeleton);
  const unsure = refusing(
    new RegExp(`[${rivals.join('')}]`),
    'has a character that could be the separator of this CSV',
  );
  const bare = isTsv ? IN_TSV : rivals.length > 0 ? unsure : AS_IT_IS;
  const fields = splitFields(skeleton, separator);
  const places = fields.flatMap(({ text, ending, quoted }, index) => {
    if (quoted) return [...everyHole(quoted, QUOTED), ...everyHole(text.slice(quoted.length), AFTER_QUOTES)];
    const isAlone = ending !== separator && fields[index - 1]?.ending !== separator && /^[\s\0]*$/.test(text);
    return everyHole(text, isAlone ? ALONE : bare);
  });
  // TSV has no quoting of its own, but many readers take a quote at the start of a field for one.
  const needsQuotes = isTsv ? /^"/ : new RegExp(`["\\r\\n${separator}]`);
  return {
    places,
    assemble(texts) {
      let next = 0;
      const writeField = ({ text, quoted }: Field): string => {
        const first = next;
        const filled = text.replaceAll(HOLE, () => texts[next++] as string);
        const guard = dialect.guardsFormulas && /^"?\0/.test(text) ? asFormulaFreeText : String;
        if (quoted) return filled.endsWith('"') ? `"${guard(filled.slice(1, -1))}"` : filled;
        // What the author wrote around harmless values stays as it is.
        const isHarmless = !texts.slice(first, next).some((value) => needsQuotes.test(value));
        return isHarmless ? guard(filled) : quotedIfNeeded(guard(filled), needsQuotes);
      };
      return fields.map((field) => writeField(field) + field.ending).join('');
    },
  };
}

/** More than one if the text uses them equally often. */
function likeliestSeparators(skeleton: string): string[] {
  const unquoted = skeleton.replace(/"[^"]*"/g, '');
  const counts = SEPARATORS.map((separator) => unquoted.split(separator).length - 1);
  const most = Math.max(...counts);
  return most === 0 ? [] : SEPARATORS.filter((_, index) => counts[index] === most);
}

function splitFields(skeleton: string, separator: string): Field[] {
  const pattern = new RegExp(`(("(?:[^"]|"")*"?)?[^\\r\\n${separator}]*)([\\r\\n${separator}]|$)`, 'g');
  return [...skeleton.matchAll(pattern)].map(([, text = '', quoted = '', ending = '']) => ({ text, quoted, ending }));
}
