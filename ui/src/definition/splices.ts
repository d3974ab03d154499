import { diffArrays } from 'diff';
import { isScalar } from 'yaml';
import type { Json } from '../../../src/data/json.ts';
import type { Path } from '../../../src/document/finding.ts';
import { blockText, flowText, keyText, shifted } from './wording.ts';
import { type Entry, isBlock, isBlockScalar, type Written } from './written.ts';

// Each function gives the whole text with one stretch of it changed. No other line is written anew.

/** The value's anchor and its comment stay. */
export function replaceValue(written: Written, entry: Entry, value: Json): string {
  const { text } = written;
  const { node, start, opening, end } = entry;
  const anchor = node.anchor ? `&${node.anchor} ` : '';
  const gap = /^\s*/.exec(text.slice(opening, end))?.[0] ?? '';
  if (entry.inFlow || entry === written.root) {
    const indent = entry === written.root || written.startsLine(start) ? written.indentAt(start) : undefined;
    return written.spliced(opening + gap.length, end, anchor + flowText(written, value, indent, entry));
  }
  const isItem = typeof entry.key === 'number';
  const fresh = blockText(written, value, { isItem, column: written.column(start) }, entry);
  const [from = end] = node.range ?? [];
  if (!fresh.includes('\n') && !isBlock(node) && from < end && !node.tag) {
    return written.spliced(from, end, fresh.trimStart());
  }
  const comment = commentOn(written, entry);
  const isCompact = isItem && typeof value === 'object' && /^ (?![[{])/.test(fresh) && fresh !== ' null';
  // Neither an anchor nor a comment can stand between a dash and the first key after it.
  const lines = isCompact && (anchor || comment) ? `\n${' '.repeat(written.column(start) + 1)}${fresh}` : fresh;
  const whole = (anchor && ` ${anchor.trim()}`) + lines.replace(/$/m, () => comment);
  return written.spliced(opening, written.lineEnd(end), whole);
}

/** The comment on a value's line, or after the key of a block, with the space before it. */
function commentOn(written: Written, { node, opening, end }: Entry): string {
  const isOnLastLine = !isBlock(node);
  const line = written.text.slice(isOnLastLine ? end : opening, written.lineEnd(isOnLastLine ? end : opening));
  return /^(?:\s+[&|>]\S*)*(\s+#.*)$/.exec(line)?.[1] ?? '';
}

/** Changes only the words that differ in text that is written over several lines. Undefined for any other value. */
export function rewordValue(written: Written, { node, end }: Entry, value: Json): string | undefined {
  if (!isScalar(node) || typeof node.value !== 'string' || typeof value !== 'string' || !node.range) return undefined;
  if (node.type !== 'PLAIN' && !isBlockScalar(node)) return undefined;
  const from = isBlockScalar(node) ? written.lineEnd(node.range[0]) : node.range[0];
  const source = written.text.slice(from, end);
  if (!source.includes('\n')) return undefined;
  const wordsOf = (text: string): string[] => text.trim().split(/(\s+)/);
  const asWritten = wordsOf(source);
  const lead = /^\s*/.exec(source)?.[0] ?? '';
  const changes = diffArrays(wordsOf(node.value), wordsOf(value), { maxEditLength: 200 });
  const words = changes?.map(({ added, removed, count, value: fresh }) => {
    if (added) return fresh.join('').replace(/\n(?!\n)/g, lead || '\n');
    const old = asWritten.splice(0, count).join('');
    return removed ? '' : old;
  });
  return words && written.spliced(from, end, lead + words.join(''));
}

export function renameKey(written: Written, { keyNode }: Entry, key: string): string {
  const [from = 0, to = 0] = keyNode?.range ?? [];
  return written.spliced(from, to, keyText(written, key));
}

/** Adds an item at its position, or a field at the end, of a collection that has the entries `siblings`. */
export function addEntry(written: Written, parent: Entry, siblings: Entry[], key: Path[number], value: Json): string {
  const index = typeof key === 'number' ? Math.min(key, siblings.length) : siblings.length;
  const [previous, next] = [siblings[index - 1], siblings[index]];
  const neighbour = (next ?? previous) as Entry;
  const isOnOwnLine = written.startsLine(neighbour.start);
  const name = typeof key === 'number' ? undefined : keyText(written, key);
  const floor = previous ? written.bottomOf(previous) : parent.opening;

  if (neighbour.inFlow) {
    const indent = isOnOwnLine ? written.indentAt(neighbour.start) : undefined;
    const entry = (name === undefined ? '' : `${name}: `) + flowText(written, value, indent);
    if (next && isOnOwnLine) return insertAt(written, written.topOf(next, floor), `${indent}${entry},\n`);
    if (next) return insertAt(written, next.start, `${entry}, `);
    const rest = restOfLine(written, neighbour);
    if (!isOnOwnLine || rest === undefined) return insertAt(written, neighbour.end, `, ${entry}`);
    const lines = hasComma(rest) ? `${rest}\n${indent}${entry},` : `,${rest}\n${indent}${entry}`;
    return written.spliced(neighbour.end, written.lineEnd(neighbour.end), lines);
  }

  const column = written.column(neighbour.start);
  const indent = ' '.repeat(column);
  const entry =
    (name === undefined ? '-' : `${name}:`) + blockText(written, value, { isItem: name === undefined, column });
  const [first, second] = siblings;
  const isSpaced = name === undefined && first && second && /\n\s*\n/.test(written.text.slice(first.end, second.start));
  const lineBreak = isSpaced ? '\n\n' : '\n';
  if (!next) return insertAt(written, floor, lineBreak + indent + entry);
  if (!isOnOwnLine) return insertAt(written, next.start, entry + lineBreak + indent);
  return insertAt(written, written.topOf(next, floor), indent + entry + lineBreak);
}

/** Removes one of several `siblings`. An item takes the comments above it along; those above a field may be about others. */
export function removeEntry(written: Written, parent: Entry, siblings: Entry[], index: number): string {
  const { text } = written;
  const [previous, entry, next] = [siblings[index - 1], siblings[index] as Entry, siblings[index + 1]];
  const rest = restOfLine(written, entry);
  if (entry.inFlow && (!written.startsLine(entry.start) || rest === undefined)) {
    const lastComma = previous && (!next || written.startsLine(next.start));
    return lastComma
      ? written.spliced(previous.end, entry.end)
      : written.spliced(entry.start, next?.start ?? entry.end);
  }
  const { top, bottom } = linesOf(written, parent, siblings, index);
  const after = /^\s*/.exec(text.slice(bottom))?.[0] ?? '';
  // It follows a dash, and whatever comes next takes its place there.
  if (!written.startsLine(entry.start)) return written.spliced(entry.start, bottom + after.length);
  const [blankAbove, blankBelow] = [text.startsWith('\n\n', top - 2), after.startsWith('\n\n')];
  const from = blankAbove && previous && (blankBelow || !next) ? top - 1 : top;
  const shorter = written.spliced(from, bottom + (blankBelow && !previous ? 2 : 1));
  if (!entry.inFlow || !previous || next || hasComma(rest ?? '')) return shorter;
  return shorter.slice(0, previous.end) + shorter.slice(previous.end).replace(/^\s*,/, '');
}

/** The whole lines of an entry that starts its line, without the last line break. */
function linesOf(written: Written, parent: Entry, siblings: Entry[], index: number): { top: number; bottom: number } {
  const [previous, entry] = [siblings[index - 1], siblings[index] as Entry];
  const floor = previous ? written.bottomOf(previous) : parent.opening;
  const top = typeof entry.key === 'number' ? written.topOf(entry, floor) : written.lineStart(entry.start);
  return { top, bottom: written.bottomOf(entry) };
}

/** A value as it is written, to be put down somewhere else. Its lines are indented as for an item at the margin. */
export interface Cutting {
  /** The comments above it, each with its line break. */
  above: string;
  /** From the dash on. */
  item: string;
  /** Undefined if it cannot stand between brackets. */
  inFlow: string | undefined;
}

export function cuttingOf(written: Written, parent: Entry, siblings: Entry[], index: number): Cutting {
  const { text } = written;
  const entry = siblings[index] as Entry;
  const { node, start, opening, end } = entry;
  const { top, bottom } = linesOf(written, parent, siblings, index);
  const above = written.startsLine(start) ? text.slice(top, written.lineStart(start)).replace(/^[ \t]+/gm, '') : '';
  const value = text.slice(opening, end).trimStart();
  const outdented = value.replaceAll(`\n${written.indentAt(start)}`, '\n');
  if (entry.inFlow) return { above, item: `- ${shifted(outdented, 2)}`, inFlow: outdented };
  const inFlow = isBlock(node) || isScalar(node) ? undefined : outdented;
  if (typeof entry.key === 'number') {
    return { above, item: shifted(text.slice(start, bottom), -written.column(start)), inFlow };
  }
  const column = written.column(node.range?.[0] ?? start);
  return { above, item: `- ${shifted(text.slice(end - value.length, bottom), 2 - column)}`, inFlow };
}

/** Puts a cutting in the place of an item that says the same. */
export function putDown(written: Written, entry: Entry, { above, item, inFlow }: Cutting): string {
  const { start, end } = entry;
  const indent = written.indentAt(start);
  const comments = written.startsLine(start) ? above.replaceAll('\n', `\n${indent}`) : '';
  if (!entry.inFlow) return written.spliced(start, end, comments + shifted(item, written.column(start)));
  return inFlow === undefined
    ? written.text
    : written.spliced(start, end, comments + inFlow.replaceAll('\n', `\n${indent}`));
}

/** What follows an entry between brackets on its line, if that is no more than a comma and a comment. */
function restOfLine(written: Written, { end }: Entry): string | undefined {
  return /^\s*,?\s*(?:#.*)?$/.exec(written.text.slice(end, written.lineEnd(end)))?.[0];
}

const hasComma = (rest: string): boolean => rest.trimStart().startsWith(',');
const insertAt = (written: Written, offset: number, text: string): string => written.spliced(offset, offset, text);
