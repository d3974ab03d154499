const LONGEST_KEY = 6;

/** Texts to look for, at a cost that does not grow with their number: a reply can hold thousands of passwords. */
export class TextSet {
  readonly #texts: Set<string>;
  readonly #keyLength: number;
  readonly #longest: number;
  /** The lengths of the texts, longest first, by how they begin. */
  readonly #lengths = new Map<string, number[]>();

  constructor(texts: readonly string[]) {
    this.#texts = new Set(texts);
    this.#keyLength = texts.reduce((shortest, text) => Math.min(shortest, text.length), LONGEST_KEY);
    this.#longest = texts.reduce((longest, text) => Math.max(longest, text.length), 0);
    for (const text of this.#texts) {
      const key = text.slice(0, this.#keyLength);
      const lengths = this.#lengths.get(key) ?? [];
      if (lengths.includes(text.length)) continue;
      this.#lengths.set(
        key,
        [...lengths, text.length].sort((a, b) => b - a),
      );
    }
  }

  /** Where they stand in `text`: the longest at each position, overlapping ones too. */
  *spansIn(text: string): Generator<[start: number, end: number]> {
    if (this.#texts.size === 0) return;
    for (let start = 0; start + this.#keyLength <= text.length; start++) {
      const lengths = this.#lengths.get(text.slice(start, start + this.#keyLength));
      const length = lengths?.find((each) => this.#texts.has(text.slice(start, start + each)));
      if (length !== undefined) yield [start, Math.min(start + length, text.length)];
    }
  }

  /** Where one of them begins and then runs into the end of `text`. */
  cutOffAt(text: string): number | undefined {
    for (let start = Math.max(0, text.length - this.#longest); start + this.#keyLength <= text.length; start++) {
      if (!this.#lengths.has(text.slice(start, start + this.#keyLength))) continue;
      const tail = text.slice(start);
      for (const each of this.#texts) if (each.startsWith(tail)) return start;
    }
    return undefined;
  }
}
