import type { JSONPathQuery, jsonpath } from 'json-p3';
import { itemsOf, listOf, type Shape, UNKNOWN, union, valuesOf } from '../../shapes/shape.ts';
import { library } from '../json-path/library.ts';
import { isDescendant, keyOf } from '../json-path/selectors.ts';
import { expectKinds, type Labelled, member, refuseDigits, type ShapeSite, testing } from './checker.ts';

type Segment = jsonpath.JSONPathSegment;

const MOST_DESCENDANTS = 200;

/** The list that a JSONPath query gives. A name that can never match is a mistake, since the list is then always empty. */
export function queryShape(query: JSONPathQuery, site: ShapeSite): Shape {
  return listOf(fromRoot(query, site));
}

function fromRoot({ segments: [first, ...rest] }: JSONPathQuery, site: ShapeSite): Shape {
  const roots = (first?.selectors ?? []).map((selector) => String(keyOf(selector)));
  return follow({ shape: union(roots.map(site.read)), label: roots.join() }, rest, site);
}

function follow(start: Labelled, segments: readonly Segment[], site: ShapeSite): Shape {
  let nodes = start;
  for (const segment of segments) {
    const from = isDescendant(segment) ? { shape: withDescendants(nodes.shape), label: `${nodes.label}..*` } : nodes;
    const selected = segment.selectors.map((selector) => select(from, selector, site));
    nodes = { shape: union(selected.map(({ shape }) => shape)).without('absent'), label: selected[0]?.label ?? '' };
  }
  return nodes.shape;
}

function select(from: Labelled, selector: jsonpath.JSONPathSelector, site: ShapeSite): Labelled {
  const { FilterSelector, SliceSelector } = library().selectors;
  const key = keyOf(selector);
  if (key !== undefined) return member(from, key, site);
  const isSlice = selector instanceof SliceSelector;
  const fits = expectKinds(from, isSlice ? ['list'] : ['list', 'object'], 'The query', site);
  const shape = fits ? (isSlice ? itemsOf(from.shape) : childrenOf(from.shape)) : UNKNOWN;
  const children = { shape, label: `${from.label}[*]` };
  if (selector instanceof FilterSelector) checkFilter(selector.expression, children, site, true);
  return children;
}

/** A query that stands as a test asks whether something is there. */
function checkFilter(
  part: jsonpath.expressions.FilterExpression,
  item: Labelled,
  site: ShapeSite,
  isTest: boolean,
): void {
  const { FunctionExtension, InfixExpression, LogicalExpression, PrefixExpression, RelativeQuery, RootQuery } =
    library().expressions;
  if (part instanceof LogicalExpression) checkFilter(part.expression, item, site, true);
  else if (part instanceof PrefixExpression) checkFilter(part.right, item, site, true);
  else if (part instanceof FunctionExtension) for (const one of part.args) checkFilter(one, item, site, false);
  else if (part instanceof InfixExpression) {
    for (const side of [part.left, part.right]) checkFilter(side, item, site, ['&&', '||'].includes(part.operator));
    checkComparison(part, item, site);
  } else if (part instanceof RootQuery) fromRoot(part.path, isTest ? testing(site) : site);
  else if (part instanceof RelativeQuery) follow(item, part.path.segments, isTest ? testing(site) : site);
}

function checkComparison(
  { left, operator, right }: jsonpath.expressions.InfixExpression,
  item: Labelled,
  site: ShapeSite,
): void {
  const { NumberLiteral, RelativeQuery } = library().expressions;
  if (!/[<>]/.test(operator) && !(left instanceof NumberLiteral || right instanceof NumberLiteral)) return;
  const quiet = { ...site, report: () => {} };
  const sides = [left, right].flatMap((side) =>
    side instanceof RelativeQuery ? [{ shape: follow(item, side.path.segments, quiet), label: side.toString() }] : [],
  );
  refuseDigits(sides, 'a JSONPath filter', site);
}

function childrenOf(shape: Shape): Shape {
  return union([itemsOf(shape), valuesOf(shape)]);
}

function withDescendants(shape: Shape): Shape {
  const found = new Set([shape]);
  for (const { variants } of found) {
    if (found.size > MOST_DESCENDANTS) return UNKNOWN;
    for (const variant of variants) {
      if (variant.kind === 'list') found.add(variant.items);
      if (variant.kind !== 'object') continue;
      for (const field of variant.fields.values()) found.add(field);
      if (variant.others) found.add(variant.others);
    }
  }
  return union([...found]);
}
