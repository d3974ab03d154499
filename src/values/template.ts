import { quote, ValueMistake } from './errors.ts';

/** Literal text, or what stands between `${` and `}`. */
export type Piece = string | { code: string };

const OPENING = /\$?\$\{/g;
const BRACE_OR_QUOTE = /[{}]|"""|'''|["']/g;
/** With one dollar sign, this starts a JSONPath; with more, the first is an escape. */
const PATH_START = /^(\$+)(?:\.|\[["'])/;

export function isJsonPath(text: string): boolean {
  return PATH_START.exec(text)?.[1] === '$';
}

/** Splits a string at each `${…}`, and undoes the escapes in the text between. */
export function splitTemplate(written: string): Piece[] {
  const text = PATH_START.test(written) ? written.slice(1) : written;
  const pieces: Piece[] = [];
  let literal = '';
  let done = 0;
  OPENING.lastIndex = 0;
  for (let opening = OPENING.exec(text); opening; opening = OPENING.exec(text)) {
    literal += text.slice(done, opening.index);
    done = OPENING.lastIndex;
    if (opening[0] === '$${') {
      literal += '${';
      continue;
    }
    const closing = findClosingBrace(text, done);
    if (literal !== '') pieces.push(literal);
    pieces.push({ code: text.slice(done, closing).trim() });
    literal = '';
    done = OPENING.lastIndex = closing + 1;
  }
  literal += text.slice(done);
  return literal === '' && pieces.length > 0 ? pieces : [...pieces, literal];
}

/** The reverse of `splitTemplate`, for pieces in which no text ends in `$` just before code. */
export function joinTemplate(pieces: readonly Piece[]): string {
  const text = pieces
    .map((piece) => (typeof piece === 'string' ? piece.replaceAll('${', () => '$${') : `\${${piece.code}}`))
    .join('');
  return PATH_START.test(text) ? `$${text}` : text;
}

function findClosingBrace(text: string, start: number): number {
  let depth = 1;
  BRACE_OR_QUOTE.lastIndex = start;
  for (let token = BRACE_OR_QUOTE.exec(text); token; token = BRACE_OR_QUOTE.exec(text)) {
    if (token[0] === '{') depth++;
    else if (token[0] !== '}') BRACE_OR_QUOTE.lastIndex = endOfQuoted(text, token.index, token[0]);
    else if (--depth === 0) return token.index;
  }
  throw new ValueMistake(
    `${quote(text.slice(start - 2))} has no closing brace, or a quote that is not closed. For the literal text, write $\${.`,
  );
}

/** The code with each quoted text emptied, for looking at its punctuation. */
export function withoutQuotedText(code: string): string {
  return replaceQuotedText(code, () => "''");
}

/** `replace` is given each quoted text with its quotes, and where it starts. */
export function replaceQuotedText(code: string, replace: (quoted: string, start: number) => string): string {
  const quotes = /"""|'''|["']/g;
  let changed = '';
  let done = 0;
  for (let opening = quotes.exec(code); opening; opening = quotes.exec(code)) {
    const end = endOfQuoted(code, opening.index, opening[0]);
    changed += code.slice(done, opening.index) + replace(code.slice(opening.index, end), opening.index);
    done = quotes.lastIndex = end;
  }
  return changed + code.slice(done);
}

function endOfQuoted(text: string, opening: number, delimiter: string): number {
  for (let at = opening + delimiter.length; at < text.length; at += text[at] === '\\' ? 2 : 1) {
    if (text.startsWith(delimiter, at)) return at + delimiter.length;
  }
  return text.length;
}
