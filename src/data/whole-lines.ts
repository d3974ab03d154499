/** Whole lines of a longer text, and the number of the first of them. */
export interface Piece {
  text: string;
  line: number;
}

/** Reads a list from text that comes a part at a time. Both methods throw a DataError. */
export interface ListReader<Item> {
  /** The items that `text` completes. */
  read(text: string): Item[];
  /** The items that are left when the text has ended. */
  end(): Item[];
  /** How many characters wait for the end of their item. */
  readonly waiting: number;
}

/** Cuts text that comes in arbitrary parts at the ends of lines. A line break within `quote`s ends no line. */
export class WholeLines {
  readonly #quote: string | undefined;
  #rest = '';
  #isQuoted = false;
  #line: number;

  constructor(firstLine = 1, quote?: string) {
    this.#line = firstLine;
    this.#quote = quote;
  }

  get waiting(): number {
    return this.#rest.length;
  }

  add(text: string): Piece {
    const end = this.#endOfLastLine(text);
    const piece = { text: end === 0 ? '' : this.#rest + text.slice(0, end), line: this.#line };
    this.#rest = end === 0 ? this.#rest + text : text.slice(end);
    this.#line += countLineBreaks(piece.text);
    return piece;
  }

  end(): Piece {
    return { text: this.#rest, line: this.#line };
  }

  /** Zero if no line ends in `text`. */
  #endOfLastLine(text: string): number {
    const quotes = this.#quote === undefined ? [] : positionsOf(this.#quote, text);
    if (quotes.length % 2 === 1) this.#isQuoted = !this.#isQuoted;
    let isQuoted = this.#isQuoted;
    for (let at = text.length - 1; at >= 0; at--) {
      if (at === quotes.at(-1)) {
        quotes.pop();
        isQuoted = !isQuoted;
      }
      // A CR at the very end may be half of a CRLF.
      if (!isQuoted && (text[at] === '\n' || (text[at] === '\r' && at < text.length - 1))) return at + 1;
    }
    return 0;
  }
}

export function splitLines(text: string): string[] {
  return text.split(text.includes('\r') ? /\r\n?|\n/ : '\n');
}

function countLineBreaks(text: string): number {
  const loneReturns = positionsOf('\r', text).filter((at) => text[at + 1] !== '\n');
  return positionsOf('\n', text).length + loneReturns.length;
}

function positionsOf(character: string, text: string): number[] {
  const positions: number[] = [];
  for (let at = text.indexOf(character); at !== -1; at = text.indexOf(character, at + 1)) positions.push(at);
  return positions;
}
