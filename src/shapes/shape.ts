import { isJsonObject, type Json } from '../data/json.ts';

/** `absent` is a field that is left out, or a value such as `${a.b?}` that gives nothing. */
export type ScalarKind = 'absent' | 'null' | 'boolean' | 'integer' | 'number' | 'string';

export interface ListVariant {
  readonly kind: 'list';
  readonly items: Shape;
  /** Each item, if the list is written out. */
  readonly written?: readonly Shape[];
}

export interface ObjectVariant {
  readonly kind: 'object';
  /** One that need not be there has `absent` among its variants. */
  readonly fields: ReadonlyMap<string, Shape>;
  /** What any other field holds. Undefined if there are no others. */
  readonly others: Shape | undefined;
}

/** One of the things that a value can be. */
export type Variant = { readonly kind: ScalarKind | 'unknown' } | ListVariant | ObjectVariant;
export type Kind = Variant['kind'];

/** How many shapes are being worked out, each for the one before. A longer chain would overflow the stack. */
const DEEPEST_NESTING = 200;
let nesting = 0;

/** All that a value can be. It is worked out when it is first looked at, since real schemas are large and circular. */
export class Shape {
  #variants: readonly Variant[] | undefined;
  #compute: (() => readonly Variant[]) | undefined;

  constructor(variants: readonly Variant[] | (() => readonly Variant[])) {
    if (typeof variants === 'function') this.#compute = variants;
    else this.#variants = variants;
  }

  get variants(): readonly Variant[] {
    const compute = this.#compute;
    if (compute) {
      if (nesting >= DEEPEST_NESTING) return [...UNKNOWN.variants, ...ABSENT.variants];
      this.#compute = undefined;
      nesting++;
      try {
        this.#variants = compute();
      } finally {
        nesting--;
      }
    }
    // It is asked for while it is being worked out, as by a schema that is one of its own alternatives.
    return this.#variants ?? UNKNOWN.variants;
  }

  get isUnknown(): boolean {
    return this.can('unknown');
  }

  get objects(): ObjectVariant[] {
    return this.variants.filter((variant) => variant.kind === 'object');
  }

  can(kind: Kind): boolean {
    return this.variants.some((variant) => variant.kind === kind);
  }

  without(...kinds: Kind[]): Shape {
    const kept = this.variants.filter(({ kind }) => !kinds.includes(kind));
    return kept.length === this.variants.length ? this : new Shape(kept);
  }
}

export const UNKNOWN = new Shape([{ kind: 'unknown' }]);
/** No value at all: an item of an empty list, or the output of a step that ends the run. */
export const NEVER = new Shape([]);
export const ABSENT = new Shape([{ kind: 'absent' }]);
export const NULL = new Shape([{ kind: 'null' }]);
export const BOOLEAN = new Shape([{ kind: 'boolean' }]);
export const INTEGER = new Shape([{ kind: 'integer' }]);
export const NUMBER = new Shape([{ kind: 'number' }]);
export const TEXT = new Shape([{ kind: 'string' }]);
/** Text that is known to stand for a number, as a 64-bit one from protobuf does. */
export const DIGITS = new Shape([{ kind: 'string' }]);

/** Values read a file as an object, but it is sent as its bytes. */
export const FILE = objectOf({ name: TEXT, contentType: TEXT, size: INTEGER });

/** A union of more objects than this says too little to be worth its cost. */
const MOST_OBJECTS = 256;

export function lazy(compute: () => Shape): Shape {
  return new Shape(() => compute().variants);
}

export function listOf(items: Shape): Shape {
  return new Shape([{ kind: 'list', items }]);
}

export function writtenList(written: readonly Shape[]): Shape {
  return new Shape([{ kind: 'list', items: union(written), written }]);
}

export function isFile(variant: Variant): boolean {
  return variant === FILE.variants[0];
}

/** Without `others`, it has no fields but these. */
export function objectOf(fields: Iterable<readonly [string, Shape]> | Record<string, Shape>, others?: Shape): Shape {
  const entries = Symbol.iterator in fields ? fields : Object.entries(fields);
  return new Shape([{ kind: 'object', fields: new Map(entries), others }]);
}

/** An object with any keys. */
export function mapOf(values: Shape): Shape {
  return objectOf([], values);
}

export function optional(shape: Shape): Shape {
  return union([shape, ABSENT]);
}

/** What a step makes of a value that gives nothing. */
export function orNull(shape: Shape): Shape {
  return shape.can('absent') ? union([shape.without('absent'), NULL]) : shape;
}

export function union(shapes: readonly Shape[]): Shape {
  const distinct = [...new Set(shapes)].filter((shape) => shape !== NEVER);
  if (distinct.length <= 1) return distinct[0] ?? NEVER;
  return new Shape(() => simplify(distinct.flatMap(({ variants }) => variants)));
}

function simplify(all: readonly Variant[]): Variant[] {
  const variants = [...new Set(all)];
  const objects = variants.filter(({ kind }) => kind === 'object');
  const scalars = new Map(variants.flatMap((one) => ('items' in one || 'fields' in one ? [] : [[one.kind, one]])));
  if (scalars.has('unknown') || objects.length > MOST_OBJECTS) {
    return [...UNKNOWN.variants, ...(scalars.has('absent') ? ABSENT.variants : [])];
  }
  if (scalars.has('number')) scalars.delete('integer');
  const lists = variants.filter((variant) => variant.kind === 'list');
  const list = lists.length > 1 ? listOf(union(lists.map(({ items }) => items))).variants : lists;
  return [...objects, ...list, ...scalars.values()];
}

/** The shape of data that is written out. */
export function shapeOfData(data: Json): Shape {
  if (Array.isArray(data)) return listOf(union(data.map(shapeOfData)));
  if (isJsonObject(data)) return objectOf(Object.entries(data).map(([key, item]) => [key, shapeOfData(item)]));
  if (data === null) return NULL;
  return typeof data === 'string' ? TEXT : typeof data === 'boolean' ? BOOLEAN : NUMBER;
}

/** The items of whichever lists it can be. */
export function itemsOf(shape: Shape): Shape {
  return shape.isUnknown ? UNKNOWN : union(shape.variants.flatMap((one) => (one.kind === 'list' ? one.items : [])));
}

/** The values of whichever objects it can be. */
export function valuesOf(shape: Shape): Shape {
  if (shape.isUnknown) return UNKNOWN;
  return union(shape.objects.flatMap(({ fields, others }) => [...fields.values(), others ?? NEVER])).without('absent');
}

/** What reading a field or a list position gives. Undefined if no variant can have it. */
export function memberOf(shape: Shape, key: string | number): Shape | undefined {
  const found = shape.variants.map((variant) => {
    if (variant.kind === 'unknown') return optional(UNKNOWN);
    if (variant.kind === 'list') return typeof key === 'number' ? optional(variant.items) : undefined;
    if (variant.kind !== 'object') return undefined;
    return variant.fields.get(String(key)) ?? (variant.others && optional(variant.others));
  });
  return found.some(Boolean) ? union(found.map((member) => member ?? ABSENT)) : undefined;
}

/**
 * Whether it is sure to be something other than `kinds`. Null alone is never held against a value: it usually stands
 * for one that is not known yet.
 */
export function isNever(shape: Shape, kinds: readonly Kind[]): boolean {
  const { variants } = shape.without('null', 'absent');
  const fits = ({ kind }: Variant): boolean =>
    kind === 'unknown' ||
    kinds.includes(kind) ||
    (kind === 'integer' && kinds.includes('number')) ||
    (kind === 'number' && kinds.includes('integer'));
  return variants.length > 0 && !variants.some(fits);
}

const KIND_NAMES: Record<Kind, string> = {
  unknown: 'anything',
  absent: 'missing',
  null: 'null',
  boolean: 'true or false',
  integer: 'a number',
  number: 'a number',
  string: 'text',
  list: 'a list',
  object: 'an object',
};

/** Such as "text or a list". */
export function describeKinds(kinds: readonly Kind[]): string {
  return [...new Set(kinds.map((kind) => KIND_NAMES[kind]))].join(' or ');
}

export function describeShape(shape: Shape): string {
  const { variants } = shape.without('null', 'absent');
  return describeKinds((variants.length > 0 ? variants : shape.variants).map(({ kind }) => kind));
}
