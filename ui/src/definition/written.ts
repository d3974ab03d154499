import { type CST, isCollection, isMap, isScalar, type Node, type YAMLMap, type YAMLSeq } from 'yaml';
import type { Path } from '../../../src/document/finding.ts';
import { keyOf, parseText } from './yaml-text.ts';

/** A field of an object or an item of a list, and where it stands in the text. */
export interface Entry {
  key: Path[number];
  keyNode: Node | undefined;
  node: Node;
  /** It stands between brackets or braces. */
  inFlow: boolean;
  /** At its key or dash, or else at its value. */
  start: number;
  /** Just after its colon or dash. Its value's anchor comes after this. */
  opening: number;
  end: number;
}

/** A text with line feeds alone, and the places of the values in it. */
export class Written {
  readonly text: string;
  readonly root: Entry;
  readonly isJson: boolean;

  constructor(text: string) {
    const node = parseText(text).contents as Node;
    const start = node?.range?.[0] ?? 0;
    this.text = text;
    this.isJson = /^\s*\{\s*["}]/.test(text);
    this.root = { key: '', keyNode: undefined, node, inFlow: false, start, opening: start, end: this.#endOf(node, 0) };
  }

  entriesOf(node: unknown): Entry[] {
    if (!isCollection(node)) return [];
    const inFlow = node.flow === true;
    const tokens = tokensOf(node);
    return node.items.map((_, index) => {
      const pair = isMap(node) ? node.items[index] : undefined;
      const keyNode = pair?.key as Node | undefined;
      const value = (pair ? pair.value : node.items[index]) as Node;
      const { start: before = [], sep = [] } = tokens[index] ?? {};
      const first = before.find(({ type }) => !['space', 'newline', 'comment', 'comma'].includes(type));
      const indicator = [...before, ...sep].find(({ type }) => type === 'seq-item-ind' || type === 'map-value-ind');
      const start = first?.offset ?? (keyNode ?? value).range?.[0] ?? 0;
      const opening = indicator ? indicator.offset + 1 : start;
      const key = pair ? keyOf(keyNode) : index;
      return { key, keyNode, node: value, inFlow, start, opening, end: this.#endOf(value, opening) };
    });
  }

  /** The root, and the entries on the way to `path`, as far as they are written out. */
  along(path: Path): Entry[] {
    const chain = [this.root];
    for (const key of path) {
      const entry = this.entriesOf(chain.at(-1)?.node).find((candidate) => candidate.key === key);
      if (!entry) break;
      chain.push(entry);
    }
    return chain;
  }

  at(path: Path): Entry | undefined {
    return this.along(path)[path.length];
  }

  lineStart(offset: number): number {
    return offset === 0 ? 0 : this.text.lastIndexOf('\n', offset - 1) + 1;
  }

  lineEnd(offset: number): number {
    const end = this.text.indexOf('\n', offset);
    return end === -1 ? this.text.length : end;
  }

  column(offset: number): number {
    return offset - this.lineStart(offset);
  }

  /** The white space that the line starts with. */
  indentAt(offset: number): string {
    return /^[ \t]*/.exec(this.text.slice(this.lineStart(offset), offset))?.[0] ?? '';
  }

  startsLine(offset: number): boolean {
    return this.indentAt(offset).length === this.column(offset);
  }

  /** Where the comments start that stand directly above an entry on a line of its own. `floor` is the end of what comes before. */
  topOf({ start }: Entry, floor: number): number {
    let top = this.lineStart(start);
    while (top > 0) {
      const above = this.lineStart(top - 1);
      if (above < floor || !this.text.slice(above, top).trimStart().startsWith('#')) break;
      top = above;
    }
    return top;
  }

  /** The end of an entry's last line, or of the comments below it that are indented as a part of it. */
  bottomOf({ start, end }: Entry): number {
    const inner = new RegExp(`(?:\\n {${this.column(start) + 1},}#.*)*`, 'y');
    inner.lastIndex = this.lineEnd(end);
    inner.test(this.text);
    return inner.lastIndex;
  }

  spliced(from: number, to: number, insert = ''): string {
    return this.text.slice(0, from) + insert + this.text.slice(to);
  }

  /** The parser's range of a block takes in the line break and the comments after it. */
  #endOf(node: Node | null, opening: number): number {
    if (isCollection(node) && !node.flow) return this.entriesOf(node).at(-1)?.end ?? opening;
    const [start = 0, end = 0] = node?.range ?? [];
    if (start === end) return node?.anchor ? end : opening;
    return isScalar(node) && this.text[end - 1] === '\n' ? end - 1 : end;
  }
}

/** The parser's tokens for each item. A comment or a last comma has tokens too, but is no item. */
function tokensOf({ srcToken }: YAMLMap | YAMLSeq): CST.CollectionItem[] {
  const items: CST.CollectionItem[] = srcToken && 'items' in srcToken ? srcToken.items : [];
  return items.filter(({ start, sep, value }) => sep || value || start.some(({ type }) => type === 'seq-item-ind'));
}

export function isBlockScalar(node: unknown): boolean {
  return isScalar(node) && (node.type === 'BLOCK_LITERAL' || node.type === 'BLOCK_FOLDED');
}

/** Whether it is laid out by indentation. */
export function isBlock(node: unknown): boolean {
  return isBlockScalar(node) || (isCollection(node) && !node.flow);
}
