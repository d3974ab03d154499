import { isJsonObject, type Json, type JsonObject } from '../../../src/data/json.ts';
import { formatPath, type Path } from '../../../src/document/finding.ts';
import { isSame } from './edit-value.ts';
import { textAt, valueAt } from './paths.ts';

type Sides<T> = [base: T, ours: T, theirs: T];

/** Stands in a list for the step with the id that follows it. */
const STEP_MARK = '\0step ';

/** Undefined for anything but a step. */
export function stepIdOf(value: Json | undefined): string | undefined {
  return textAt(value, 'type') === undefined ? undefined : textAt(value, 'id');
}

/**
 * Both sides' changes to a definition. Steps are known by their ids, so a change follows a step that the other side moved.
 * The value counts only if there are no `conflicts`, each of which is a sentence.
 */
export function mergeValues(...sides: Sides<Json>): { value: Json; conflicts: string[] } {
  const ambiguous = new Set(sides.flatMap(repeatedIds));
  const [base, ours, theirs] = sides.map((side) => takenApart(side, ambiguous)) as Sides<Parts>;
  const conflicts: string[] = [];
  const steps = new Map<string, Json>();
  for (const id of new Set([...ours.steps.keys(), ...theirs.steps.keys()])) {
    const [was, mine, other] = [base, ours, theirs].map((side) => side.steps.get(id));
    if (!was && mine && other && !isSame(mine, other)) conflicts.push(`You both added a step named ${id}.`);
    else if (was && !(mine && other) && !isSame(was, mine ?? other)) {
      conflicts.push(`One of you changed the step ${id}, and the other removed or renamed it.`);
    } else {
      const step = merged([was, mine, other], [], (path) =>
        conflicts.push(`You both changed ${formatPath([id, ...path])}.`),
      );
      if (step !== undefined) steps.set(id, step);
    }
  }
  const top = merged([base.top, ours.top, theirs.top], [], (path) => {
    conflicts.push(`You both changed ${formatPath(path) || 'the whole definition'}.`);
  });
  if (conflicts.length > 0) return { value: null, conflicts };

  const misplaced = new Set<string>();
  const putTogether = (value: Json): Json => {
    if (!isMark(value)) return mapChildren(value, putTogether);
    const id = value.slice(STEP_MARK.length);
    const step = steps.get(id);
    if (!steps.delete(id)) misplaced.add(id);
    return step === undefined ? null : putTogether(step);
  };
  const value = putTogether(top ?? null);
  return { value, conflicts: [...misplaced, ...steps.keys()].map((id) => `You both moved or removed the step ${id}.`) };
}

/** A definition with each step in a list replaced by a mark. */
interface Parts {
  top: Json;
  steps: Map<string, Json>;
}

function takenApart(definition: Json, ambiguous: ReadonlySet<string>): Parts {
  const steps = new Map<string, Json>();
  const marked = (holder: Json): Json =>
    mapChildren(holder, (child) => {
      const id = Array.isArray(holder) ? stepIdOf(child) : undefined;
      if (id === undefined || ambiguous.has(id)) return marked(child);
      steps.set(id, marked(child));
      return STEP_MARK + id;
    });
  return { top: marked(definition), steps };
}

function repeatedIds(definition: Json): string[] {
  const idsIn = (value: Json): string[] => [
    ...[stepIdOf(value) ?? []].flat(),
    ...(Array.isArray(value) || isJsonObject(value) ? Object.values(value).flatMap(idsIn) : []),
  ];
  const seen = new Set<string>();
  return idsIn(definition).filter((id) => seen.size === seen.add(id).size);
}

function mapChildren(value: Json, change: (child: Json) => Json): Json {
  if (Array.isArray(value)) return value.map((item) => change(item));
  return isJsonObject(value)
    ? Object.fromEntries(Object.entries(value).map(([key, item]) => [key, change(item)]))
    : value;
}

const isMark = (value: Json): value is string => typeof value === 'string' && value.startsWith(STEP_MARK);
const isStepList = (value: Json | undefined): value is string[] => Array.isArray(value) && value.every(isMark);

function merged(sides: Sides<Json | undefined>, path: Path, onConflict: (path: Path) => void): Json | undefined {
  const [base, ours, theirs] = sides;
  if (isSame(base, theirs) || isSame(ours, theirs)) return ours;
  if (isSame(base, ours)) return theirs;
  const at = (key: Path[number]): Sides<Json | undefined> => sides.map((side) => valueAt(side, [key])) as Sides<Json>;

  const isOneThing = stepIdOf(ours) === stepIdOf(theirs) && (base === undefined || isJsonObject(base));
  if (isJsonObject(ours) && isJsonObject(theirs) && isOneThing) {
    const keys = new Set([...Object.keys(ours), ...Object.keys(theirs)]);
    const fields = [...keys].map((key) => [key, merged(at(key), [...path, key], onConflict)]);
    return Object.fromEntries(fields.filter(([, value]) => value !== undefined)) as JsonObject;
  }
  const earlier = base ?? [];
  if (isStepList(earlier) && isStepList(ours) && isStepList(theirs)) {
    const order = mergedOrder([earlier, ours, theirs]);
    if (order) return order;
  } else if (Array.isArray(base) && sides.every((side) => Array.isArray(side) && side.length === base.length)) {
    // Other items have no ids, so one that both sides changed may not be the same item.
    const items = base.map((_, index) => at(index));
    if (items.every(([was, mine, other]) => isSame(was, mine) || isSame(was, other))) {
      return items.map(([was, mine, other]) => (isSame(was, mine) ? other : mine) ?? null);
    }
  }
  onConflict(path);
  return ours;
}

/** Undefined if both sides changed the order, each in its own way. */
function mergedOrder(sides: Sides<string[]>): string[] | undefined {
  const [base, ours, theirs] = sides;
  const [was, mine, other] = sides.map((side) => side.filter((id) => sides.every((list) => list.includes(id))).join());
  if (was !== mine && was !== other && mine !== other) return undefined;
  const [leading, following] = was === other ? [ours, theirs] : [theirs, ours];
  const order = leading.filter((id) => following.includes(id) || !base.includes(id));
  let place = 0;
  for (const id of following) {
    if (!base.includes(id) && !order.includes(id)) order.splice(place, 0, id);
    if (order.includes(id)) place = order.indexOf(id) + 1;
  }
  return order;
}
