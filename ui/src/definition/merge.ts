import { Lexer } from 'yaml';
import { isJsonObject, type Json } from '../../../src/data/json.ts';
import type { Path } from '../../../src/document/finding.ts';
import { applyEdit, type Edit, read } from './edit.ts';
import { isSame } from './edit-value.ts';
import { normalised, withLineEndsOf } from './line-ends.ts';
import { mergeLines } from './merge-lines.ts';
import { mergeValues, stepIdOf } from './merge-values.ts';
import { valueAt } from './paths.ts';

/** The text with both sides' changes, or else what keeps them apart. */
export type Merge = { text: string; conflicts?: undefined } | { text?: undefined; conflicts: string[] };

/** What the result says is decided by structure and step id. Lines only decide how it is laid out. */
export function merge(base: string, ours: string, theirs: string): Merge {
  if (base === theirs || ours === theirs) return { text: ours };
  if (base === ours) return { text: theirs };
  const texts = [base, ours, theirs].map(normalised) as [string, string, string];
  const [was, mine, other] = texts.map(read);
  if (was === undefined || mine === undefined || other === undefined)
    return { conflicts: ['The text has a syntax error.'] };
  const { value, conflicts } = mergeValues(was ?? {}, mine, other);
  if (conflicts.length > 0) return { conflicts };

  const old = commentsIn(base);
  const added = [...commentsIn(ours), ...commentsIn(theirs)].filter((comment) => !old.includes(comment));
  let text: string;
  try {
    text = layOut(value, texts, added.length > 0);
  } catch {
    return { conflicts: ['The two changes cannot be written into one text.'] };
  }
  const kept = commentsIn(text);
  const lost = added.filter((comment) => !kept.includes(comment));
  if (lost.length > 0) return { conflicts: lost.map((comment) => `The comment "${comment}" would be lost.`) };
  return { text: withLineEndsOf(theirs, text) };
}

function layOut(value: Json, texts: [string, string, string], hasNewComments: boolean): string {
  const byLines = mergeLines(...texts);
  if (!hasNewComments && isSame(read(byLines), value)) return byLines;
  // Once all three say the same, they differ only in comments and layout, and those stay with their steps.
  const alike = texts.map((text) => reshaped(text, value)) as typeof texts;
  const withBoth = mergeLines(...alike);
  return isSame(read(withBoth), value) ? withBoth : alike[1];
}

function commentsIn(text: string): string[] {
  return [...new Lexer().lex(text)].filter((token) => token.startsWith('#')).map((comment) => comment.trim());
}

/** The text, edited until it says `wanted`. */
function reshaped(text: string, wanted: Json): string {
  let result = text;
  for (let edit = nextEdit(read(result), wanted, []); edit; edit = nextEdit(read(result), wanted, [])) {
    result = applyEdit(result, edit);
  }
  return result;
}

function nextEdit(from: Json | undefined, to: Json | undefined, path: Path): Edit | undefined {
  if (isSame(from, to)) return undefined;
  if (to === undefined) return { op: 'remove', path };
  if (Array.isArray(from) && Array.isArray(to)) return nextListEdit(from, to, path);
  if (!isJsonObject(to) || !(isJsonObject(from) || path.length === 0)) return { op: 'set', path, value: to };
  const keys = [...Object.keys(to), ...Object.keys(from ?? {})];
  const key = keys.find((name) => !isSame(valueAt(from, [name]), valueAt(to, [name]))) as string;
  return nextEdit(valueAt(from, [key]), valueAt(to, [key]), [...path, key]);
}

function nextListEdit(from: Json[], to: Json[], list: Path): Edit | undefined {
  const differing = to.findIndex((item, at) => !isSame(item, from[at]));
  const index = differing === -1 ? to.length : differing;
  const path = [...list, index];
  const [present, wanted] = [from[index], to[index]];
  if (wanted === undefined) return { op: 'remove', path };
  const placeIn = (items: Json[], step: Json | undefined): number =>
    stepIdOf(step) === undefined ? -1 : items.findIndex((item, at) => at >= index && stepIdOf(item) === stepIdOf(step));
  const [wantedIsAt, presentBelongsAt] = [placeIn(from, wanted), placeIn(to, present)];

  if (wantedIsAt === index) return nextEdit(present, wanted, path);
  if (stepIdOf(present) !== undefined && presentBelongsAt === -1) return { op: 'remove', path };
  if (wantedIsAt === index + 1 && presentBelongsAt > index) {
    return { op: 'move', path, to: [...list, Math.min(presentBelongsAt, from.length - 1)] };
  }
  if (wantedIsAt > index) return { op: 'move', path: [...list, wantedIsAt], to: path };
  if (stepIdOf(wanted) !== undefined || from.length < to.length) return { op: 'insert', path, value: wanted };
  return from.length > to.length ? { op: 'remove', path } : nextEdit(present, wanted, path);
}
