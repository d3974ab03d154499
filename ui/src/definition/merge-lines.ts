import { diffArrays } from 'diff';
import { MAX_CHANGED_LINES } from './line-ends.ts';

/** The lines of the base from `start` up to `end` are replaced by `lines`. */
interface Hunk {
  start: number;
  end: number;
  lines: string[];
}

const linesOf = (text: string): string[] => text.match(/[^\n]*\n|[^\n]+/g) ?? [];

function hunksOf(base: string[], changed: string[]): Hunk[] {
  const changes = diffArrays(base, changed, { maxEditLength: MAX_CHANGED_LINES });
  if (!changes) return [{ start: 0, end: base.length, lines: changed }];
  const hunks: Hunk[] = [];
  let position = 0;
  for (const { added, removed, value } of changes) {
    const start = position;
    if (!added) position += value.length;
    if (!added && !removed) continue;
    const hunk = hunks.at(-1)?.end === start ? hunks.pop() : undefined;
    hunks.push({ start: hunk?.start ?? start, end: position, lines: added ? value : (hunk?.lines ?? []) });
  }
  return hunks;
}

/** Lines that were rewritten one for one can be kept or dropped one by one. */
function splitByLine(hunk: Hunk): Hunk[] {
  if (hunk.lines.length !== hunk.end - hunk.start) return [hunk];
  return hunk.lines.map((line, offset) => ({
    start: hunk.start + offset,
    end: hunk.start + offset + 1,
    lines: [line],
  }));
}

function overlap(a: Hunk, b: Hunk): boolean {
  const isSameInsertion = a.start === b.start && a.end === b.end && a.lines.join('') === b.lines.join('');
  return (a.start < b.end && b.start < a.end) || isSameInsertion;
}

/** Applies to `base` the changes of both sides, and `ours` where both changed the same lines. Lines know nothing of steps, so the result must be checked. */
export function mergeLines(base: string, ours: string, theirs: string): string {
  const baseLines = linesOf(base);
  const ourHunks = hunksOf(baseLines, linesOf(ours));
  const theirHunks = hunksOf(baseLines, linesOf(theirs)).flatMap(splitByLine);
  const kept = theirHunks.filter((hunk) => !ourHunks.some((our) => overlap(our, hunk)));
  let text = '';
  let position = 0;
  for (const hunk of [...ourHunks, ...kept].sort((a, b) => a.start - b.start || a.end - b.end)) {
    text += baseLines.slice(position, hunk.start).join('') + hunk.lines.join('');
    position = hunk.end;
  }
  return text + baseLines.slice(position).join('');
}
