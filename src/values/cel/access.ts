import type { ASTNode } from '@marcbachmann/cel-js';
import { FileValue } from '../../data/files/file-value.ts';
import { ExpressionError, ValueMistake } from '../errors.ts';
import { toSafeInteger } from '../numbers/numeric.ts';
import { asksForLength, child, type Key, labelWith, missingFailure, type ValueOrigin } from '../paths.ts';
import type { Readable } from '../value.ts';
import { type Compute, findVariable, type Term, type TermSite, uncertain } from './compilation.ts';
import { describeOperand, isKeyed, type Operand, toFieldName, toJson } from './operand.ts';

type Access = Extract<ASTNode, { op: '.' | '.?' | '[]' | '[?]' }>;

interface Hop {
  /** The key, if it is written out; otherwise `computeKey` gives it. */
  key: Key | undefined;
  computeKey: Compute | undefined;
  /** From the first `.?` on, a missing key gives no value instead of a failure. */
  isOptional: boolean;
  /** What the key is looked up in. */
  parentLabel: string;
}

export function isAccess(node: ASTNode): node is Access {
  return node.op === '.' || node.op === '.?' || node.op === '[]' || node.op === '[?]';
}

export function hasOptionalHop(node: ASTNode): boolean {
  return isAccess(node) && (node.op === '.?' || node.op === '[?]' || hasOptionalHop(node.args[0]));
}

/** A name or other term, and the keys after it. With `allOptional`, as in `has`, none of it need exist. */
export function compileAccess(node: ASTNode, site: TermSite, allOptional = false): Term<Operand | undefined> {
  const accesses: Access[] = [];
  let start = node;
  for (; isAccess(start); start = start.args[0]) accesses.unshift(start);
  const keys = accesses.map(writtenKey);
  const mayBeAbsent = allOptional || hasOptionalHop(node);
  const base: Term<Operand | undefined> =
    start.op === 'id' ? compileName(start.args, keys, site, mayBeAbsent) : site.compile(start, site);

  let label = base.place?.label ?? (start.op === 'call' || start.op === 'rcall' ? `${start.args[0]}(…)` : '(…)');
  let isOptional = allOptional;
  const hops = accesses.map((access, index): Hop => {
    const [key, parentLabel] = [keys[index], label];
    const computed =
      key === undefined ? site.compile(access.args[1] as ASTNode, isOptional ? uncertain(site) : site) : undefined;
    isOptional ||= access.op === '.?' || access.op === '[?]';
    label = key === undefined ? `${label}[${computed?.place?.label.slice(0, 80) ?? '…'}]` : labelWith(label, key);
    return { key, computeKey: computed?.run, isOptional, parentLabel };
  });
  const place = { root: base.place?.root, label };
  return { place, run: follow(base.run, hops, place, allOptional) };
}

function follow(
  start: Compute<Operand | undefined>,
  hops: Hop[],
  place: ValueOrigin,
  mayLackStart: boolean,
): Compute<Operand | undefined> {
  return (frame) => {
    let value = start(frame);
    if (value === undefined) {
      if (mayLackStart) return undefined;
      throw missingFailure(place);
    }
    for (const { key, computeKey, isOptional, parentLabel } of hops) {
      const next: Operand | undefined = computeKey
        ? lookUp(value, computeKey(frame))
        : child(value as Readable, key as Key);
      if (next === undefined) {
        if (isOptional && !asksForLength(value, key)) return undefined;
        throw missingFailure(place, { label: parentLabel, value: value as Readable, key });
      }
      value = next;
    }
    return value;
  };
}

function compileName(
  name: string,
  keys: (Key | undefined)[],
  site: TermSite,
  mayBeAbsent: boolean,
): Term<Operand | undefined> {
  const local = findVariable(site, name);
  if (local) {
    const { slot, place } = local;
    site.facts.localReads.push(slot);
    return { place, run: (frame) => frame.slots[slot] };
  }
  const written = (keys.includes(undefined) ? keys.slice(0, keys.indexOf(undefined)) : keys) as Key[];
  site.facts.reads.push({ root: name, keys: written, required: site.isCertain && !mayBeAbsent, at: site.at });
  return { place: { root: name, label: name }, run: (frame) => frame.scope.read(name) };
}

export function writtenKey({ args: [, key] }: Access): Key | undefined {
  if (typeof key === 'string') return key;
  if (key.op === 'value' && typeof key.args === 'string') return key.args;
  const literal = key.op === '-_' ? key.args : key;
  if (literal.op !== 'value' || typeof literal.args !== 'bigint') return undefined;
  return toSafeInteger(Number(literal === key ? literal.args : -literal.args));
}

/** A computed position never counts from the end: `list[i - 1]` at 0 is a mistake, not the last item. */
function lookUp(parent: Operand, key: Operand): Operand | undefined {
  if (key === null) return undefined;
  if (!Array.isArray(parent))
    return isKeyed(parent) || parent instanceof FileValue ? child(parent, toFieldName(key)) : undefined;
  const position = toSafeInteger(toJson(key));
  if (position !== undefined) return parent[position];
  throw new ExpressionError(`a list position must be a whole number, and this is ${describeOperand(key)}`);
}

export function compileHas(args: readonly ASTNode[], site: TermSite): Term {
  const [field] = args;
  if (args.length !== 1 || !field || !isAccess(field)) {
    return site.refuse(new ValueMistake('has() takes one field, as in has(customer.email).'));
  }
  const { run } = compileAccess(field, site, true);
  return { run: (frame) => run(frame) !== undefined };
}
