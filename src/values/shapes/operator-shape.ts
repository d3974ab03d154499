import type { BinaryOperator } from '@marcbachmann/cel-js';
import {
  BOOLEAN,
  describeShape,
  isNever,
  itemsOf,
  type Kind,
  listOf,
  NUMBER,
  type Shape,
  TEXT,
  UNKNOWN,
  union,
} from '../../shapes/shape.ts';
import { expectKinds, isDigits, type Labelled, refuseDigits, type ShapeSite } from './checker.ts';

const ORDERED: readonly Kind[] = ['number', 'string', 'boolean'];
/** Both sides must be of one of these kinds, and of the same. Times, which count as text, can be subtracted. */
const OPERANDS: Partial<Record<BinaryOperator, readonly Kind[]>> = {
  '+': ['number', 'string', 'list'],
  '-': ['number', 'string'],
  '*': ['number'],
  '/': ['number'],
  '%': ['number'],
  '<': ORDERED,
  '<=': ORDERED,
  '>': ORDERED,
  '>=': ORDERED,
};

export function operatorShape(operator: BinaryOperator, left: Labelled, right: Labelled, site: ShapeSite): Shape {
  if (operator === 'in') expectKinds(right, ['list', 'object'], '"in"', site);
  const kinds = OPERANDS[operator];
  const meetsNumber = [left, right].some(({ shape }) => shape.can('number') || shape.can('integer'));
  if ((operator === '==' || operator === '!=') && meetsNumber) refuseDigits([left, right], `"${operator}"`, site);
  if (!kinds) return BOOLEAN;
  // Joining it to other text may well be meant.
  const isJoining = operator === '+' && [left, right].some((side) => !isDigits(side) && side.shape.can('string'));
  if (!isJoining && refuseDigits([left, right], `"${operator}"`, site)) return kinds === ORDERED ? BOOLEAN : UNKNOWN;
  const shared = kinds.filter((kind) => !isNever(left.shape, [kind]) && !isNever(right.shape, [kind]));
  if (shared.length === 0 && [left, right].every((side) => expectKinds(side, kinds, `"${operator}"`, site))) {
    const sides = [left, right].map(({ label, shape }) => `\`${label}\` is ${describeShape(shape)}`).join(' and ');
    const hint = left.shape.can('string') || right.shape.can('string') ? ' Convert one with number() or string().' : '';
    site.report({ code: 'wrong_type', message: `"${operator}" needs two values of one type, but ${sides}.${hint}` });
  }
  if (kinds === ORDERED) return BOOLEAN;
  if (shared.length === 0 || (shared.length > 1 && left.shape.isUnknown && right.shape.isUnknown)) return UNKNOWN;
  const joined = listOf(union([itemsOf(left.shape), itemsOf(right.shape)]));
  return union(shared.map((kind) => (kind === 'number' ? NUMBER : kind === 'string' ? TEXT : joined)));
}
