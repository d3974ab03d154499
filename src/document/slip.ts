import { distance } from 'fastest-levenshtein';

/** Whether `name` is so like `other` that it is far likelier a slip of the keys than a name of its own. */
export function isSlipFor(name: string, other: string): boolean {
  const [a = '', b = ''] = [name, other].map((text) => text.replace(/[_-]/g, '').toLowerCase());
  if (a === b) return true;
  const longest = Math.max(a.length, b.length);
  // `line2` may well stand beside `line1`, and `ids` beside `id`.
  if (longest < 4 || a.replace(/\D/g, '') !== b.replace(/\D/g, '')) return false;
  const edits = distance(a, b);
  if (edits === 2) return [...a].sort().join() === [...b].sort().join();
  return edits === 1 && (longest >= 5 || withoutDoubles(a) === withoutDoubles(b));
}

function withoutDoubles(text: string): string {
  return text.replace(/(.)\1/g, '$1');
}
