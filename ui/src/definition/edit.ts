import { isAlias, isMap, isSeq, type Node } from 'yaml';
import type { Json } from '../../../src/data/json.ts';
import type { Path } from '../../../src/document/finding.ts';
import { SourceDocument } from '../../../src/document/source-document.ts';
import { type Edit, editValue, isSame, withValue } from './edit-value.ts';
import { normalised, withLineEndsOf } from './line-ends.ts';
import { isWithin, valueAt } from './paths.ts';
import { addEntry, cuttingOf, putDown, removeEntry, renameKey, replaceValue, rewordValue } from './splices.ts';
import { type Entry, Written } from './written.ts';
import { writeYaml } from './yaml-text.ts';

export type { Edit };

/** Undefined if the text cannot be parsed. */
export function read(text: string): Json | undefined {
  return new SourceDocument(text).value;
}

/**
 * Applies an edit to YAML or JSON text, and leaves every other line as it was written.
 * The result is read back, and this throws unless it says what the edit means.
 */
export function applyEdit(source: string, edit: Edit): string {
  const written = new Written(normalised(source));
  const before = read(written.text);
  if (before === undefined) throw new Error('The text has a syntax error. Fix that first.');
  const wanted = editValue(before, edit);
  if (isSame(before, wanted)) return source;
  for (const text of attempts(written, before, edit)) {
    const after = text === undefined ? undefined : read(text);
    if (text === undefined || after === undefined) continue;
    if (isSame(after, wanted) || isRightButForAliases(text, after, wanted, edit)) return withLineEndsOf(source, text);
  }
  throw new Error('This change cannot be made without rewriting other lines. Make it in the text.');
}

/** The ways to make an edit, starting with the one that changes least. */
function* attempts(written: Written, before: Json, edit: Edit): Generator<string | undefined> {
  const entry = written.at(edit.path);
  if (entry && edit.op === 'set') yield rewordValue(written, entry, edit.value);
  yield splice(written, before, edit);
  // An alias whose anchor would go, or come after it, takes the value that it stood for.
  let unfolded = written;
  for (const path of aliasesAcross(written, edit.path)) unfolded = unfold(unfolded, before, path);
  yield splice(unfolded, before, edit);
}

/** An edit of an anchored value changes its aliases too, which is what they are for. */
function isRightButForAliases(text: string, after: Json, wanted: Json, edit: Edit): boolean {
  const written = new Written(text);
  const onTheWay = [
    edit.op === 'set' ? edit.path : edit.path.slice(0, -1),
    edit.op === 'move' ? edit.to.slice(0, -1) : [],
  ];
  const edited = onTheWay.flatMap((path) => written.along(path).map(({ node }) => node));
  const following: AliasUse[] = [];
  for (const alias of aliasesIn(written)) {
    const { node, path } = alias.target;
    if (edited.includes(node) || following.some((earlier) => isWithin(earlier.path, path))) following.push(alias);
  }
  const hidden = (value: Json): Json => following.reduce((rest, { path }) => withValue(rest, path, null), value);
  return following.length > 0 && isSame(hidden(after), hidden(wanted));
}

function splice(written: Written, before: Json, edit: Edit): string {
  const { op, path } = edit;
  const chain = written.along(path);
  const aliasDepth = chain.findIndex(({ node }, depth) => isAlias(node) && depth < path.length);
  // An edit through an alias must not change the other places that share its value.
  if (aliasDepth >= 0) return splice(unfold(written, before, path.slice(0, aliasDepth)), before, edit);
  if (op === 'set' || op === 'insert') return put(written, path, edit.value, op === 'insert');

  const [parent, entry] = chain.slice(-2) as [Entry, Entry];
  if (op === 'rename') return renameKey(written, entry, edit.key);
  const siblings = written.entriesOf(parent.node);
  const index = siblings.findIndex(({ key }) => key === entry.key);
  const rest =
    siblings.length > 1
      ? removeEntry(written, parent, siblings, index)
      : replaceValue(written, parent, isSeq(parent.node) ? [] : {});
  if (op === 'remove') return rest;

  const insertion = { op: 'insert', path: edit.to, value: valueAt(before, path) ?? null } as const;
  const moved = new Written(splice(new Written(rest), withValue(before, path, undefined), insertion));
  const place = moved.at(edit.to);
  return place ? putDown(moved, place, cuttingOf(written, parent, siblings, index)) : moved.text;
}

function put(written: Written, path: Path, value: Json, makesRoom: boolean): string {
  const chain = written.along(makesRoom && typeof path.at(-1) === 'number' ? path.slice(0, -1) : path);
  const holder = chain.at(-1) as Entry;
  const [key, ...below] = path.slice(chain.length - 1);
  if (key === undefined) return replaceValue(written, holder, value);
  const inner = withValue(undefined, below, value);
  const fits = typeof key === 'number' ? isSeq(holder.node) : isMap(holder.node);
  const siblings = fits ? written.entriesOf(holder.node) : [];
  if (siblings.length > 0) return addEntry(written, holder, siblings, key, inner);
  const fresh = withValue(undefined, [key], inner);
  if (holder !== written.root || written.isJson) return replaceValue(written, holder, fresh);
  return `${written.text.replace(/[^\n]$/, '$&\n')}${writeYaml(fresh, { isFlow: false })}\n`;
}

function unfold(written: Written, data: Json, alias: Path): Written {
  return new Written(replaceValue(written, written.at(alias) as Entry, valueAt(data, alias) ?? null));
}

interface AliasUse {
  path: Path;
  target: { node: Node; path: Path };
}

function aliasesIn(written: Written): AliasUse[] {
  const anchors = new Map<string, AliasUse['target']>();
  const visit = (node: Node, path: Path): AliasUse[] => {
    const target = isAlias(node) && anchors.get(node.source);
    if (node?.anchor) anchors.set(node.anchor, { node, path });
    return target
      ? [{ path, target }]
      : written.entriesOf(node).flatMap((entry) => visit(entry.node, [...path, entry.key]));
  };
  return visit(written.root.node, []);
}

/** The aliases that lead into or out of the value at `path`. */
function aliasesAcross(written: Written, path: Path): Path[] {
  return aliasesIn(written)
    .filter((alias) => isWithin(alias.path, path) !== isWithin(alias.target.path, path))
    .map((alias) => alias.path);
}
