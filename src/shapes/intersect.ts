import { lazy, listOf, type ObjectVariant, optional, Shape, UNKNOWN, union, type Variant } from './shape.ts';

/** From a schema that says nothing. Beside another in an `allOf` it gives way, which one that was not understood does not. */
export const ANYTHING = new Shape([{ kind: 'unknown' }]);

/** Objects whose schema does not say whether they have other fields, so that another part of an `allOf` may. */
const loose = new WeakSet<ObjectVariant>();
const MOST_PAIRS = 4096;

export function looseObject(fields: ReadonlyMap<string, Shape>): Shape {
  const variant: ObjectVariant = { kind: 'object', fields, others: UNKNOWN };
  loose.add(variant);
  return new Shape([variant]);
}

/** What fits both. Objects get the fields of both, as the authors of an `allOf` mean them to. */
export function intersect(a: Shape, b: Shape): Shape {
  if (saysNothing(a)) return b;
  if (saysNothing(b)) return a;
  if (a.isUnknown || b.isUnknown || a.variants.length * b.variants.length > MOST_PAIRS) return UNKNOWN;
  const shared = a.variants.flatMap((first) => b.variants.flatMap((second) => common(first, second) ?? []));
  // Schemas that contradict each other are a mistake in the document.
  return shared.length > 0 ? union(shared) : UNKNOWN;
}

function saysNothing({ variants }: Shape): boolean {
  return variants === ANYTHING.variants;
}

function common(a: Variant, b: Variant): Shape | undefined {
  if (a === b) return new Shape([a]);
  if (a.kind === 'object' && b.kind === 'object') return joinObjects(a, b);
  if (a.kind === 'list' && b.kind === 'list') return listOf(lazy(() => intersect(a.items, b.items)));
  if (a.kind === b.kind || (a.kind === 'integer' && b.kind === 'number')) return new Shape([a]);
  return a.kind === 'number' && b.kind === 'integer' ? new Shape([b]) : undefined;
}

function joinObjects(a: ObjectVariant, b: ObjectVariant): Shape {
  const fields = new Map([...a.fields, ...b.fields]);
  for (const [name, first] of a.fields) {
    const second = b.fields.get(name);
    if (second) fields.set(name, joinFields(first, second));
  }
  const decided = [a, b].filter((variant) => !loose.has(variant));
  if (decided.length === 0) return looseObject(fields);
  const others = decided.flatMap((variant) => variant.others ?? []);
  return new Shape([{ kind: 'object', fields, others: others.length > 0 ? union(others) : undefined }]);
}

function joinFields(a: Shape, b: Shape): Shape {
  return lazy(() => {
    const joined = intersect(a.without('absent'), b.without('absent'));
    return a.can('absent') && b.can('absent') ? optional(joined) : joined;
  });
}
