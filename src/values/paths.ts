import { ExactNumber } from '../data/exact-number.ts';
import { describeType, isJsonObject, type Json, type JsonObject } from '../data/json.ts';
import { formatPath } from '../document/finding.ts';
import { Failure } from '../failure/failure.ts';
import { type Read, type Readable, View } from './value.ts';

export type Key = string | number;

/** Where a value is read from, spelt from the definition's own text, so that a message never shows data. */
export interface ValueOrigin {
  /** The name in scope that it comes from, if it comes from one. */
  readonly root: string | undefined;
  readonly label: string;
}

/** A field or a list item; a negative position counts from the end. Undefined if there is none. */
export function child(parent: Readable | undefined, key: Key): Readable | undefined {
  if (typeof parent !== 'object' || parent === null) return undefined;
  if (Array.isArray(parent)) return typeof key === 'number' ? parent.at(key) : undefined;
  if (parent instanceof View) return parent.get(String(key));
  return Object.hasOwn(parent, key) && !(parent instanceof ExactNumber) ? (parent as JsonObject)[key] : undefined;
}

/** JavaScript's `list.length` is a mistake here, which a default must not turn into "none". */
export function asksForLength(parent: unknown, key: Key | undefined): boolean {
  return key === 'length' && (Array.isArray(parent) || typeof parent === 'string');
}

export function toPlain<T>(value: T | View): T | Json {
  return value instanceof View ? value.toJson() : value;
}

export function isCallerInput(root: string | undefined): boolean {
  return root === 'context' || root === 'request';
}

/** Such as `context.user.id`. */
export function pathOfRead({ root, keys }: Pick<Read, 'root' | 'keys'>): string {
  return formatPath([root, ...keys]);
}

export function labelWith(label: string, key: Key): string {
  const segment = formatPath([key]);
  return segment.startsWith('[') ? label + segment : `${label}.${segment}`;
}

/** The last value that a path did reach, and the key that it lacks. */
export interface DeadEnd {
  label: string;
  value: Readable;
  key: Key | undefined;
}

export function missingFailure({ root, label }: ValueOrigin, deadEnd?: DeadEnd): Failure {
  const detail = `\`${label}\` is missing${deadEnd ? explain(deadEnd) : ''}.`;
  if (!isCallerInput(root)) return new Failure('missing_value', detail);
  return new Failure('missing_input', detail, { inputs: [label.startsWith(`${root}`) ? label : `${root}`] });
}

function explain({ label, value, key }: DeadEnd): string {
  if (isJsonObject(value)) return typeof key === 'string' ? `: \`${label}\` has no "${key}"` : '';
  if (Array.isArray(value) && typeof key !== 'string') return `: \`${label}\` has no such item`;
  const hint = key === 'length' || key === 'size' ? `; write size(${label})` : '';
  return `: \`${label}\` is ${describeType(value)}${hint}`;
}
