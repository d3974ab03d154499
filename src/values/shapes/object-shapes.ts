import {
  ABSENT,
  itemsOf,
  mapOf,
  memberOf,
  objectOf,
  optional,
  type Shape,
  UNKNOWN,
  union,
} from '../../shapes/shape.ts';
import { expectKinds, type Labelled, member, type ShapeSite } from './checker.ts';

/** What `merge()` gives. */
export function mergedShape(args: readonly Labelled[], site: ShapeSite, user: string): Shape {
  const [first] = args;
  if (first && args.length === 1) {
    if (!expectKinds(first, ['list', 'object'], user, site)) return UNKNOWN;
    // The list may be empty, so none of its items' fields is sure to be there.
    const fromList = first.shape.can('list') || first.shape.isUnknown;
    return fromList
      ? union([overlay(objectOf([]), union([itemsOf(first.shape), objectOf([])])), first.shape.without('list', 'null')])
      : first.shape;
  }
  const fits = args.map((argument) => expectKinds(argument, ['object'], user, site));
  return fits.includes(false) ? UNKNOWN : args.map(({ shape }) => shape).reduce(overlay, objectOf([]));
}

function overlay(below: Shape, written: Shape): Shape {
  const above = written.isUnknown || written.objects.length === 0 ? mapOf(UNKNOWN) : written.without('null');
  const objects = [...below.objects, ...above.objects];
  const names = new Set(objects.flatMap(({ fields }) => [...fields.keys()]));
  const fields = [...names].map((name): [string, Shape] => {
    const upper = memberOf(above, name) ?? ABSENT;
    return [name, upper.can('absent') ? union([upper.without('absent'), memberOf(below, name) ?? ABSENT]) : upper];
  });
  const others = objects.flatMap((object) => object.others ?? []);
  return objectOf(fields, others.length > 0 ? union(others) : undefined);
}

/** What `pick()` or `omit()` gives. `keys` is undefined where they are computed. */
export function selectedShape(
  from: Labelled,
  keys: readonly string[] | undefined,
  keeps: boolean,
  site: ShapeSite,
): Shape {
  // Leaving out a field that is never there is caution, and no mistake.
  if (keys && keeps) return objectOf(keys.map((key) => [key, member(from, key, site).shape]));
  if (from.shape.isUnknown) return mapOf(UNKNOWN);
  const selections = from.shape.objects.map(({ fields, others }) => {
    const kept = [...fields].filter(([name]) => !keys?.includes(name));
    return objectOf(keys ? kept : kept.map(([name, field]) => [name, optional(field)]), others);
  });
  return union(selections);
}
