import type { FindingCode } from '../../document/finding.ts';
import { nearestName } from '../../document/nearest.ts';
import {
  DIGITS,
  describeKinds,
  describeShape,
  isNever,
  type Kind,
  memberOf,
  optional,
  type Shape,
  UNKNOWN,
  type Variant,
} from '../../shapes/shape.ts';
import { type Key, labelWith } from '../paths.ts';

/** A shape, and how a message names the value that has it. */
export interface Labelled {
  readonly shape: Shape;
  readonly label: string;
}

export interface ShapeMistake {
  readonly code: FindingCode;
  readonly message: string;
  readonly suggestion?: string;
}

export interface FieldOf {
  readonly variants: readonly Variant[];
  readonly key: Key;
}

/** What working out a value's shape needs of the place where it stands. */
export interface ShapeSite {
  read(name: string): Shape;
  report(mistake: ShapeMistake): void;
  /** No variant has this field. Finding the nearest name is slow, so that is left until it is wanted. */
  lacks(field: FieldOf, explain: () => ShapeMistake): void;
  /** The value asks whether this field is there, so its author knows that it may not be. */
  tests(field: FieldOf): void;
  isPluginFunction(name: string): boolean;
}

const MOST_LISTED = 12;

/** The same site, for a test such as `has()`, in which a field that is lacking is an answer and not a mistake. */
export function testing(site: ShapeSite): ShapeSite {
  return { ...site, report: () => {}, lacks: site.tests };
}

/** A field or list item, which may be absent. Unknown after a mistake, so that one slip gives one finding. */
export function member({ shape, label }: Labelled, key: Key, site: ShapeSite): Labelled {
  const found = memberOf(shape, key);
  const { variants } = shape.without('null', 'absent');
  if (!found && variants.length > 0) site.lacks({ variants, key }, () => explainLack(shape, label, key));
  return { shape: found ?? optional(UNKNOWN), label: labelWith(label, key) };
}

function explainLack(shape: Shape, label: string, key: Key): ShapeMistake {
  if (typeof key === 'number')
    return { code: 'wrong_type', message: `\`${label}\` is ${describeShape(shape)}, so it has no item ${key}.` };
  const names = [...new Set(shape.objects.flatMap(({ fields }) => [...fields.keys()]))];
  if (shape.objects.length === 0) {
    const isSize = /^(?:length|size|count)$/.test(key) && (shape.can('list') || shape.can('string'));
    const forItems = shape.can('list') ? ` Its items are read as in ${label}[0] or ${label}.map(x, …).` : '';
    const hint = isSize ? ` Write size(${label}).` : forItems;
    return { code: 'unknown_field', message: `\`${label}\` is ${describeShape(shape)}, so it has no "${key}".${hint}` };
  }
  const suggestion = nearestField(key, names);
  const more = names.length > MOST_LISTED ? `, and ${names.length - MOST_LISTED} more` : '';
  const listing = suggestion || names.length === 0 ? '' : ` It has: ${names.slice(0, MOST_LISTED).join(', ')}${more}.`;
  return { code: 'unknown_field', message: `\`${label}\` has no "${key}".${listing}`, suggestion };
}

function nearestField(key: string, names: readonly string[]): string | undefined {
  const bare = (name: string): string => name.replace(/[_-]/g, '').toLowerCase();
  return names.find((name) => bare(name) === bare(key)) ?? nearestName(key, names);
}

/** Reports a value that can never be one of `kinds`, and is then false. */
export function expectKinds(
  { shape, label }: Labelled,
  kinds: readonly Kind[],
  user: string,
  site: ShapeSite,
): boolean {
  if (!isNever(shape, kinds)) return true;
  const hint = kinds.includes('number') && shape.can('string') ? ' Convert it with number().' : '';
  site.report({
    code: 'wrong_type',
    message: `${user} needs ${describeKinds(kinds)}, but \`${label}\` is ${describeShape(shape)}.${hint}`,
  });
  return false;
}

export function isDigits({ shape }: Labelled): boolean {
  return shape.variants.includes(DIGITS.variants[0] as Variant);
}

/** As text, "10" comes before "9", and "10" + "9" is "109". That would go wrong with no error. */
export function refuseDigits(values: readonly Labelled[], user: string, site: ShapeSite): boolean {
  const found = values.find(isDigits);
  if (!found) return false;
  const message = `\`${found.label}\` is a 64-bit number, which comes as text, so ${user} would not treat it as a number. Convert it with number().`;
  site.report({ code: 'wrong_type', message });
  return true;
}
