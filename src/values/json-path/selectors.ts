import type { JSONPathQuery, jsonpath } from 'json-p3';
import { isJsonObject, type Json, type JsonObject } from '../../data/json.ts';
import type { Path } from '../../document/finding.ts';
import { SLOT_BYTES, spendMemory, spendWork } from '../budget.ts';
import type { Hazards } from '../guard.ts';
import { child, type Key, toPlain } from '../paths.ts';
import type { Reference } from '../reference.ts';
import type { Read, Readable, Scope } from '../value.ts';
import { invalidQuery, library } from './library.ts';

/** What is learnt about a query while its parts are compiled. */
export interface QuerySite extends Hazards {
  readonly source: string;
  readonly at: Path;
  readonly reads: Read[];
  compileFilter(expression: jsonpath.expressions.FilterExpression, site: QuerySite): Test;
}

export type Test = (current: Readable, scope: Scope) => boolean;
export type Query = (current: Readable, scope: Scope) => Readable[];
type Select = (node: Readable, scope: Scope) => readonly Readable[];
type Segment = jsonpath.JSONPathSegment;
type Slice = jsonpath.selectors.SliceSelector;

const NONE: readonly Readable[] = [];

/** Undefined unless the query is one path that starts with a name. */
export function singularReference(query: JSONPathQuery): Reference | undefined {
  const [root, ...keys] = leadingKeys(query.segments);
  return query.singularQuery() && typeof root === 'string' ? { root, keys } : undefined;
}

/** A query from `$`. The names in scope cannot be listed, so it must start by naming those that it reads. */
export function compileRootQuery({ segments: [first, ...rest] }: JSONPathQuery, site: QuerySite): Query {
  const roots = first && !isDescendant(first) ? first.selectors.map(keyOf) : [undefined];
  if (!roots.every((root) => typeof root === 'string')) {
    throw invalidQuery(site.source, 'it must start with a name in scope, as in $.orders..id');
  }
  const keys = leadingKeys(rest);
  for (const root of roots) site.reads.push({ root, keys, required: false, at: site.at });
  const follow = compileSegments(rest, site);
  return (_, scope) =>
    roots.flatMap((root) => {
      const start = scope.read(root);
      return start === undefined ? NONE : follow(start, scope);
    });
}

export function compileSegments(segments: readonly Segment[], site: QuerySite): Query {
  const compiled = segments.map((segment) => {
    site.repeatsData ||= isDescendant(segment) || segment.selectors.length > 1;
    return {
      descends: isDescendant(segment),
      selects: segment.selectors.map((selector) => compileSelector(selector, site)),
    };
  });
  return (start, scope) => {
    let nodes = [start];
    for (const { descends, selects } of compiled) {
      const found: Readable[] = [];
      const visit = (node: Readable): void => {
        spendWork(1);
        for (const select of selects) {
          const selected = select(node, scope);
          spendMemory(selected.length * SLOT_BYTES);
          for (const one of selected) found.push(one);
        }
        if (descends) childrenOf(node).forEach(visit);
      };
      nodes.forEach(visit);
      nodes = found;
    }
    return nodes;
  };
}

function compileSelector(selector: jsonpath.JSONPathSelector, site: QuerySite): Select {
  const { FilterSelector, SliceSelector } = library().selectors;
  const key = keyOf(selector);
  if (key !== undefined) {
    return (node) => {
      const found = typeof key === 'string' || Array.isArray(node) ? child(node, key) : undefined;
      return found === undefined ? NONE : [found];
    };
  }
  if (selector instanceof SliceSelector) return (node) => (Array.isArray(node) ? slice(node, selector) : NONE);
  if (!(selector instanceof FilterSelector)) return childrenOf;
  const holds = site.compileFilter(selector.expression, site);
  return (node, scope) => childrenOf(node).filter((candidate) => holds(candidate, scope));
}

function childrenOf(node: Readable): readonly Readable[] {
  const children = Array.isArray(node) ? node : isJsonObject(node) ? Object.values(toPlain(node) as JsonObject) : NONE;
  spendWork(children.length);
  return children;
}

/** RFC 9535, section 2.3.4.2.2. */
function slice(list: Json[], { start, stop, step = 1 }: Slice): Json[] {
  const [first, last] = step > 0 ? [0, list.length] : [-1, list.length - 1];
  const bound = (position: number): number =>
    Math.min(Math.max(position < 0 ? list.length + position : position, first), last);
  const from = start === undefined ? (step > 0 ? first : last) : bound(start);
  const to = stop === undefined ? (step > 0 ? last : first) : bound(stop);
  const length = step === 0 ? 0 : Math.ceil((to - from) / step);
  return Array.from({ length }, (_, index) => list[from + index * step] as Json);
}

export function keyOf(selector: jsonpath.JSONPathSelector): Key | undefined {
  const { IndexSelector, NameSelector } = library().selectors;
  if (selector instanceof NameSelector) return selector.name;
  return selector instanceof IndexSelector ? selector.index : undefined;
}

/** The library does not export its segment classes. */
export function isDescendant(segment: Segment): boolean {
  return segment.token.kind === library().TokenKind.DDOT;
}

function leadingKeys(segments: readonly Segment[]): Key[] {
  const keys: Key[] = [];
  for (const segment of segments) {
    const [key, ...others] = segment.selectors.map(keyOf);
    if (key === undefined || others.length > 0 || isDescendant(segment)) break;
    keys.push(key);
  }
  return keys;
}
