import { isJsonObject, type Json, scalarText } from '../../../src/data/json.ts';
import type { Path } from '../../../src/document/finding.ts';
import { valueAt } from './paths.ts';

export type Edit =
  /** Missing objects and lists on the way are made. */
  | { op: 'set'; path: Path; value: Json }
  /** As `set`, but in a list it makes room instead of replacing. */
  | { op: 'insert'; path: Path; value: Json }
  | { op: 'remove'; path: Path }
  | { op: 'rename'; path: Path; key: string }
  /** `to` is a place in a list, and is read after the removal. The value's comments go with it. */
  | { op: 'move'; path: Path; to: Path };

/** What an edit means: the data as it is to be afterwards. */
export function editValue(root: Json, edit: Edit): Json {
  const { op, path } = edit;
  if (op === 'set' || op === 'insert') return withValue(root, path, edit.value, op === 'insert');
  const value = valueAt(root, path);
  if (value === undefined) return root;
  const rest = withValue(root, path, undefined);
  if (op === 'move') return withValue(rest, edit.to, value, true);
  return op === 'rename' ? withValue(rest, path.with(-1, edit.key), value) : rest;
}

/** A copy of `holder` with `value` at `path`, or with nothing there. */
export function withValue(holder: Json | undefined, path: Path, value: Json | undefined, makesRoom = false): Json {
  const [key, ...below] = path;
  if (key === undefined) return value ?? null;
  const inner = below.length > 0 ? withValue(valueAt(holder, [key]), below, value, makesRoom) : value;
  if (typeof key === 'number') {
    const replaced = makesRoom && below.length === 0 ? 0 : 1;
    return (Array.isArray(holder) ? holder : []).toSpliced(key, replaced, ...(inner === undefined ? [] : [inner]));
  }
  const fields = new Map(Object.entries(isJsonObject(holder) ? holder : {}));
  if (inner === undefined) fields.delete(key);
  else fields.set(key, inner);
  return Object.fromEntries(fields);
}

/** The order of keys does not count. The spelling of numbers does, since it is passed on. */
export function isSame(a: Json | undefined, b: Json | undefined): boolean {
  if (Array.isArray(a)) return Array.isArray(b) && a.length === b.length && a.every((item, at) => isSame(item, b[at]));
  if (isJsonObject(a)) {
    if (!isJsonObject(b) || Object.keys(a).length !== Object.keys(b).length) return false;
    return Object.entries(a).every(([key, item]) => isSame(item, valueAt(b, [key])));
  }
  if (a === b) return true;
  const isNumber = (value: Json | undefined): boolean =>
    typeof value !== 'string' && /\d/.test(scalarText(value) ?? '');
  return isNumber(a) && isNumber(b) && String(a) === String(b);
}
