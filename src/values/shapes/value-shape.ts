import { isJsonObject, type Json } from '../../data/json.ts';
import type { Path } from '../../document/finding.ts';
import { objectOf, optional, type Shape, shapeOfData, TEXT, UNKNOWN, union, writtenList } from '../../shapes/shape.ts';
import { ValueMistake } from '../errors.ts';
import { plainReference } from '../json-path/json-path.ts';
import { parseJsonPath } from '../json-path/library.ts';
import { singularReference } from '../json-path/selectors.ts';
import { parseReference, type Reference } from '../reference.ts';
import { isJsonPath, splitTemplate } from '../template.ts';
import { expectKinds, type Labelled, member, type ShapeSite, testing } from './checker.ts';
import { expressionShape } from './expression-shape.ts';
import { queryShape } from './query-shape.ts';

export interface ValuePlace {
  /** The site of the string at a path. */
  siteAt(at: Path): ShapeSite;
  /** A value among text may be a list or an object, as in a body that is written out as JSON. */
  readonly embedsData: boolean;
}

/** Checks a value as it is written, and gives its shape, which has `absent` if it may give nothing. */
export function valueShape(source: Json, at: Path, place: ValuePlace): Shape {
  if (Array.isArray(source))
    return writtenList(source.map((item, index) => valueShape(item, [...at, index], place).without('absent')));
  if (isJsonObject(source))
    return objectOf(Object.entries(source).map(([key, item]) => [key, valueShape(item, [...at, key], place)]));
  return typeof source === 'string' ? stringShape(source, place.siteAt(at), place.embedsData) : shapeOfData(source);
}

export function checkCondition(source: Json, at: Path, place: ValuePlace): void {
  if (Array.isArray(source)) for (const [index, one] of source.entries()) checkCondition(one, [...at, index], place);
  else if (isJsonObject(source)) valueShape(source, at, { ...place, siteAt: (path) => testing(place.siteAt(path)) });
  else {
    const label = String(source).replace(/^\$\{(.*)\}$/s, '$1');
    expectKinds({ shape: valueShape(source, at, place), label }, ['boolean'], 'A condition', place.siteAt(at));
  }
}

function stringShape(source: string, site: ShapeSite, embedsData: boolean): Shape {
  try {
    if (isJsonPath(source)) return pathShape(source, site);
    const pieces = splitTemplate(source);
    const values = pieces.flatMap((piece) => (typeof piece === 'string' ? [] : codeShape(piece.code, site)));
    if (pieces.length === 1) return values[0]?.shape ?? TEXT;
    for (const value of embedsData ? [] : values)
      expectKinds(value, ['string', 'number', 'boolean'], 'A value within text', site);
    return TEXT;
  } catch (error) {
    // The compiler has reported it.
    if (error instanceof ValueMistake) return optional(UNKNOWN);
    throw error;
  }
}

function pathShape(source: string, site: ShapeSite): Shape {
  const plain = plainReference(source);
  if (plain) return referenceShape(plain, site);
  const query = parseJsonPath(source);
  const reference = singularReference(query);
  return reference ? referenceShape(reference, site) : queryShape(query, site);
}

function codeShape(code: string, site: ShapeSite): Labelled {
  const reference = parseReference(code);
  return { shape: reference ? referenceShape(reference, site) : expressionShape(code, site), label: code };
}

function referenceShape({ root, keys, otherwise }: Reference, site: ShapeSite): Shape {
  const start: Labelled = { shape: site.read(root), label: root };
  const { shape } = keys.reduce((parent, key) => member(parent, key, site), start);
  if (!otherwise) return shape.without('absent');
  const present = shape.without('absent', 'null');
  if (otherwise.value !== undefined) return union([present, shapeOfData(otherwise.value)]);
  return optional(present);
}
