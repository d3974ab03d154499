import type { Path } from '../document/finding.ts';
import { isFile, isNever, itemsOf, NEVER, type ObjectVariant, type Shape, type Variant } from './shape.ts';

/** A way in which a value can never be what is wanted. `keys` lead to the place within it. */
export type Misfit = { readonly keys: Path } & (
  | { readonly fault: 'missing' }
  | { readonly fault: 'unlisted'; listed(): string[] }
  | TypeMisfit
);

export interface TypeMisfit {
  readonly fault: 'type';
  readonly found: Shape;
  readonly wanted: Shape;
}

/** Shapes can be circular, so a comparison gives up after this many steps. */
const MOST_STEPS = 5000;
const DEEPEST = 12;
const MOST_MISFITS = 100;

/** What is sure to be wrong with `given`, whichever of its variants it turns out to be. */
export function misfits(given: Shape, wanted: Shape): Misfit[] {
  let steps = 0;

  function compare(value: Shape, target: Shape, keys: Path): Misfit[] {
    if (++steps > MOST_STEPS || keys.length > DEEPEST || value.isUnknown || target.isUnknown) return [];
    if (value.variants.some(isFile)) return [];
    const kinds = target.without('absent').variants.map(({ kind }) => kind);
    if (value.can('null') && kinds.includes('null')) return [];
    if (kinds.length > 0 && isNever(value, kinds)) {
      return [{ fault: 'type', keys, found: value, wanted: target }];
    }
    const attempts = value.without('null', 'absent').variants.flatMap((variant): Misfit[][] => {
      if (variant.kind === 'object')
        return target.objects.map((object) => compareObjects(variant, object, keys, target));
      if (!target.can(variant.kind)) return variant.kind === 'number' || variant.kind === 'integer' ? [[]] : [];
      if (variant.kind !== 'list') return [[]];
      const taken = itemsOf(target);
      return [(variant.written ?? [variant.items]).flatMap((item, index) => compare(item, taken, [...keys, index]))];
    });
    return attempts.sort((a, b) => weight(a) - weight(b))[0]?.slice(0, MOST_MISFITS) ?? [];
  }

  function compareObjects(value: ObjectVariant, target: ObjectVariant, keys: Path, choices: Shape): Misfit[] {
    const found: Misfit[] = [];
    for (const [name, field] of target.fields) {
      if (!value.others && !value.fields.has(name) && !field.can('absent'))
        found.push({ fault: 'missing', keys: [...keys, name] });
    }
    for (const [name, field] of value.fields) {
      const place = target.fields.get(name) ?? target.others;
      if (place) found.push(...compare(field, place, [...keys, name]));
      else if (!field.can('absent')) {
        const listed = (): string[] =>
          choices.objects.flatMap(({ fields }) => [...fields.keys()]).filter((other) => !value.fields.has(other));
        found.push({ fault: 'unlisted', keys: [...keys, name], listed });
      }
    }
    return found;
  }

  return compare(given, wanted, []);
}

/** Of several alternatives, the one that lacks the least is taken to be meant. */
function weight(found: readonly Misfit[]): number {
  return found.reduce((total, { fault }) => total + (fault === 'missing' ? 1000 : 1), 0);
}

/** Whether every value of `inner` is one of `outer`. False too if that takes long to tell. */
export function covers(outer: Shape, inner: Shape): boolean {
  let steps = 0;

  function holds(wide: Shape, narrow: Shape, depth: number): boolean {
    if (wide === narrow) return true;
    if (++steps > MOST_STEPS || depth > DEEPEST) return false;
    return narrow.variants.every(
      (one) => wide.variants.includes(one) || wide.variants.some((other) => holdsVariant(other, one, depth + 1)),
    );
  }

  function holdsVariant(wide: Variant, narrow: Variant, depth: number): boolean {
    if (wide.kind === 'unknown') return narrow.kind !== 'absent';
    if (isFile(wide) || isFile(narrow)) return false;
    if (wide.kind === 'list' && narrow.kind === 'list') return holds(wide.items, narrow.items, depth);
    if (wide.kind !== 'object' || narrow.kind !== 'object')
      return wide.kind === narrow.kind || (wide.kind === 'number' && narrow.kind === 'integer');
    return (
      wide.fields.size === narrow.fields.size &&
      holds(wide.others ?? NEVER, narrow.others ?? NEVER, depth) &&
      [...narrow.fields].every(([name, field]) => holds(wide.fields.get(name) ?? NEVER, field, depth))
    );
  }

  return holds(outer, inner, 0);
}
