import {
  BOOLEAN,
  FILE,
  INTEGER,
  itemsOf,
  type Kind,
  listOf,
  mapOf,
  NUMBER,
  type Shape,
  TEXT,
  UNKNOWN,
  union,
  valuesOf,
} from '../../shapes/shape.ts';
import { expectKinds, type Labelled, member, refuseDigits, type ShapeSite } from './checker.ts';
import { mergedShape, selectedShape } from './object-shapes.ts';

export interface Argument extends Labelled {
  /** For text, or a list of texts, that is written out. */
  readonly texts?: readonly string[] | undefined;
}

interface Signature {
  /** What each argument may be. Those that are not listed may be anything. */
  readonly takes: readonly (readonly Kind[])[];
  readonly gives: Shape | ((args: readonly [Argument, ...Argument[]], site: ShapeSite, user: string) => Shape);
}

const text: Kind[] = ['string'];
const number: Kind[] = ['number'];
const list: Kind[] = ['list'];
const object: Kind[] = ['object'];
const textOrNumber: Kind[] = ['string', 'number'];
const single: Kind[] = ['string', 'number', 'boolean'];

function itemIn({ shape, label }: Labelled): Labelled {
  return { shape: itemsOf(shape), label: `${label}[*]` };
}

function overItems(kinds: Kind[], gives: (item: Shape) => Shape): Signature['gives'] {
  return ([items], site, user) => {
    if (!refuseDigits([itemIn(items)], user, site)) expectKinds(itemIn(items), kinds, user, site);
    return gives(itemsOf(items.shape));
  };
}

function byKey(gives: (item: Shape) => Shape): Signature['gives'] {
  return ([items, key], site, user) => {
    const name = key?.shape === TEXT ? key.texts?.[0] : undefined;
    const field = name === undefined ? undefined : member(itemIn(items), name, site);
    if (field && user === 'sortBy()') refuseDigits([field], user, site);
    return gives(itemsOf(items.shape));
  };
}

const extreme: Signature['gives'] = (args, site, user) => {
  refuseDigits(args.length > 1 ? args : [itemIn(args[0])], user, site);
  if (args.length > 1) return union(args.map(({ shape }) => shape));
  return expectKinds(args[0], list, user, site) ? itemsOf(args[0].shape) : UNKNOWN;
};

const flattened: Signature['gives'] = ([{ shape }]) =>
  listOf(union([itemsOf(shape).without('list'), itemsOf(itemsOf(shape))]));

const TABLE: readonly [names: string, takes: Signature['takes'], gives: Signature['gives']][] = [
  ['sum', [list], overItems(number, () => NUMBER)],
  ['min max', [], extreme],
  ['round floor ceil abs', [number, number], NUMBER],
  ['fixed', [number, number], TEXT],
  ['merge', [], mergedShape],
  ['flatten', [list], flattened],
  ['chunk', [list, number], ([{ shape }]) => listOf(listOf(itemsOf(shape)))],
  ['indexBy', [list], byKey(mapOf)],
  ['groupBy', [list], byKey((item) => mapOf(listOf(item)))],
  ['sortBy', [list], byKey(listOf)],
  ['sort', [list], overItems(single, listOf)],
  ['reverse distinct slice', [list, number, number], ([{ shape }]) => listOf(itemsOf(shape))],
  ['keys', [object], listOf(TEXT)],
  ['values', [object], ([{ shape }]) => listOf(valuesOf(shape))],
  ['toObject', [list], overItems(list, () => mapOf(UNKNOWN))],
  ['pick', [object, list], ([from, keys], site) => selectedShape(from, keys?.texts, true, site)],
  ['omit', [object, list], ([from, keys], site) => selectedShape(from, keys?.texts, false, site)],
  ['contains startsWith endsWith matches secureEquals', [text, text], BOOLEAN],
  ['indexOf lastIndexOf', [text, text, number], INTEGER],
  ['substring', [text, number, number], TEXT],
  ['split', [text, text, number], listOf(TEXT)],
  ['join', [list, text], overItems(single, () => TEXT)],
  ['padStart', [single, number, text], TEXT],
  [
    'replace trim lower upper lowerAscii upperAscii fromBase64 fromHex urlEncode urlDecode duration',
    [text, text, text],
    TEXT,
  ],
  ['toJson text type uuid now string bytes base64 hex sha256 hmacSha1 hmacSha256 hmacSha512', [], TEXT],
  ['file', [], FILE],
  ['fromJson', [['string', 'object']], UNKNOWN],
  ['timestamp parseTime formatTime', [], TEXT],
  ['epochSeconds getFullYear getMonth getDate getDayOfMonth getDayOfWeek getDayOfYear', [textOrNumber], INTEGER],
  ['getHours getMinutes getSeconds getMilliseconds', [textOrNumber], INTEGER],
  ['size', [['list', 'object', 'string']], INTEGER],
  ['number double', [textOrNumber], NUMBER],
  ['int uint', [textOrNumber], INTEGER],
  ['bool', [['boolean', 'string']], BOOLEAN],
  // As in CEL, `dyn` is the way to say that a value's type is not to be checked.
  ['dyn', [], UNKNOWN],
];

export const signatures: ReadonlyMap<string, Signature> = new Map(
  TABLE.flatMap(([names, takes, gives]) => names.split(' ').map((name) => [name, { takes, gives }])),
);

/** Checks the arguments of a built-in function, and gives its result. */
export function functionShape(name: string, args: readonly Argument[], site: ShapeSite): Shape {
  const { takes = [], gives = UNKNOWN } = signatures.get(name) ?? {};
  const user = `${name}()`;
  const fits = args.map((argument, index) => !takes[index] || expectKinds(argument, takes[index], user, site));
  if (typeof gives !== 'function') return gives;
  const [first, ...rest] = args;
  return first && !fits.includes(false) ? gives([first, ...rest], site, user) : UNKNOWN;
}
