import { diffArrays } from 'diff';

const BOM = /^\uFEFF/;
/** Past this many changed lines a diff takes too long, and the whole text counts as changed. */
export const MAX_CHANGED_LINES = 2000;

/** The text with no byte order mark, and with line feeds alone. */
export function normalised(text: string): string {
  return text.replace(BOM, '').replace(/\r\n?/g, '\n');
}

/** `edited` with the byte order mark of `original`. Each line that it kept ends as it did there, and a new one as the first did. */
export function withLineEndsOf(original: string, edited: string): string {
  const mark = BOM.exec(original)?.[0] ?? '';
  if (!original.includes('\r')) return mark + normalised(edited);
  const ends = original.match(/\r\n?|\n/g) ?? [];
  const lines = normalised(edited).split('\n');
  const changes = diffArrays(normalised(original).split('\n'), lines, { maxEditLength: MAX_CHANGED_LINES }) ?? [];
  let position = 0;
  const keptEnds = changes.flatMap(({ added, removed, count }) => {
    if (added) return Array<undefined>(count).fill(undefined);
    position += count;
    return removed ? [] : Array.from({ length: count }, (_, offset) => ends[position - count + offset]);
  });
  return mark + lines.map((line, at) => (at === lines.length - 1 ? line : line + (keptEnds[at] ?? ends[0]))).join('');
}
