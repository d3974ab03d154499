import type { ASTNode } from '@marcbachmann/cel-js';
import type { Json, JsonObject } from '../../data/json.ts';
import { SLOT_BYTES, spendMemory, spendWork } from '../budget.ts';
import { ExpressionError, ValueMistake } from '../errors.ts';
import type { ValueOrigin } from '../paths.ts';
import { type Compute, type Evaluation, type Term, type TermSite, uncertain } from './compilation.ts';
import { describeOperand, expectBoolean, isKeyed, type Operand, toJson, toListItem } from './operand.ts';

type Visit<T> = (item: Json) => T;
type Loop = (items: Json[], holds: Visit<boolean>) => Operand;

/** The macros whose body is a test. */
const TESTING_LOOPS = new Map<string, Loop>([
  ['all', (items, holds) => items.every(holds)],
  ['exists', (items, holds) => items.some(holds)],
  ['exists_one', (items, holds) => items.filter(holds).length === 1],
  ['filter', (items, holds) => charged(items.filter(holds))],
]);

export const LOOP_NAMES: readonly string[] = ['map', ...TESTING_LOOPS.keys()];

/** `list.name(item, body)`, and `list.map(item, test, body)`. */
export function compileLoop(name: string, receiver: ASTNode, args: readonly ASTNode[], site: TermSite): Term {
  const [variable, first, second] = args;
  if (variable?.op !== 'id' || !first || args.length > (name === 'map' ? 3 : 2)) return refuseLoop(name, site);
  const list = site.compile(receiver, site);
  const { inner, slot } = enterLoop(variable.args, list, site);
  const body = site.compile(first, inner).run;
  const user = `${name}()`;
  const test = (frame: Evaluation): Visit<boolean> =>
    visitor(frame, slot, body, (result) => expectBoolean(result, user));
  const loop = TESTING_LOOPS.get(name);
  if (loop) {
    const place = name === 'filter' ? list.place : undefined;
    return { place, run: (frame) => loop(itemsOf(list.run(frame), name), test(frame)) };
  }
  site.facts.repeatsData = true;
  const transform = second ? site.compile(second, inner).run : body;
  return {
    run(frame): Json[] {
      const items = itemsOf(list.run(frame), name);
      return charged(second ? items.filter(test(frame)) : items).map(visitor(frame, slot, transform, toListItem));
    },
  };
}

/** `list.groupBy(item, key)`: calls `use` with the list and each item's key. */
export function compileKeyedLoop(
  name: string,
  [receiver, variable, key]: readonly ASTNode[],
  site: TermSite,
  use: (items: Json[], keys: Json[]) => Operand,
): Term {
  if (!receiver || variable?.op !== 'id' || !key) return refuseLoop(name, site);
  const list = site.compile(receiver, site);
  const { inner, slot } = enterLoop(variable.args, list, site);
  const { run } = site.compile(key, inner);
  return {
    run(frame): Operand {
      const items = charged(itemsOf(list.run(frame), name));
      return use(items, items.map(visitor(frame, slot, run, toListItem)));
    },
  };
}

/** `cel.bind(name, value, body)`. */
export function compileBinding([variable, value, body]: readonly ASTNode[], site: TermSite): Term {
  if (variable?.op !== 'id' || !value || !body)
    return site.refuse(new ValueMistake('Write cel.bind(name, value, body).'));
  site.facts.repeatsData = true;
  const bound = site.compile(value, site);
  const { inner, slot } = declare(variable.args, bound.place, site);
  const { run } = site.compile(body, inner);
  return {
    run(frame): Operand {
      frame.slots[slot] = bound.run(frame);
      return run(frame);
    },
  };
}

function enterLoop(name: string, { place }: Term, site: TermSite): { inner: TermSite; slot: number } {
  return declare(name, place && { root: place.root, label: `${place.label}[*]` }, uncertain(site));
}

function declare(name: string, place: ValueOrigin | undefined, site: TermSite): { inner: TermSite; slot: number } {
  site.facts.doesWork = true;
  const slot = site.facts.slotCount++;
  const local = { name, slot, place: place ?? { root: undefined, label: name }, outer: site.local };
  return { inner: { ...site, local }, slot };
}

function visitor<T>(frame: Evaluation, slot: number, body: Compute, finish: (result: Operand) => T): Visit<T> {
  return (item) => {
    spendWork(1);
    frame.slots[slot] = item;
    return finish(body(frame));
  };
}

/** As in CEL, a loop over an object visits its keys. */
function itemsOf(operand: Operand, name: string): Json[] {
  if (Array.isArray(operand)) return operand;
  if (isKeyed(operand)) return charged(Object.keys(toJson(operand) as JsonObject));
  throw new ExpressionError(`${name}() needs a list, not ${describeOperand(operand)}`);
}

function charged(items: Json[]): Json[] {
  spendMemory(items.length * SLOT_BYTES);
  return items;
}

function refuseLoop(name: string, site: TermSite): Term {
  return site.refuse(new ValueMistake(`Name the item first, as in list.${name}(x, x.field).`));
}
