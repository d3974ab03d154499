import type { ASTNode, BinaryOperator } from '@marcbachmann/cel-js';
import { type Json, type JsonObject, setOwn } from '../../data/json.ts';
import { SLOT_BYTES, spendMemory } from '../budget.ts';
import { ExpressionError } from '../errors.ts';
import { typeName } from '../functions/conversions.ts';
import { isWhole, type Numeric, parseNumeric } from '../numbers/numeric.ts';
import { compileAccess, isAccess } from './access.ts';
import { compileCall } from './calls.ts';
import { findVariable, type Term, type TermSite, uncertain } from './compilation.ts';
import { expectBoolean, isNumber, type Operand, toFieldName, toJson, toListItem } from './operand.ts';
import { binaryOperators, negate } from './operators.ts';
import { compileMaybe, isOptional, refuseOptional } from './optional.ts';

type Node<Op> = Extract<ASTNode, { op: Op }>;

const TYPE_NAMES = new Set(['bool', 'string', 'bytes', 'list', 'map', 'null_type', 'int', 'uint', 'double']);
/** What a list or an object occupies before its first item. */
const CONTAINER_BYTES = 2 * SLOT_BYTES;

/** Turns one node of the syntax tree into a closure. */
export function compileTerm(node: ASTNode, site: TermSite): Term {
  if (isOptional(node)) return refuseOptional(site);
  if (node.op === 'id' || isAccess(node)) return compileAccess(node, site) as Term;
  switch (node.op) {
    case 'value':
      return fixed(literalValue(node));
    case 'list':
      return compileList(node, site);
    case 'map':
      return compileObject(node, site);
    case 'call':
    case 'rcall':
      return compileCall(node, site);
    case '!_': {
      const { run } = compileTerm(node.args, site);
      return { run: (frame) => !expectBoolean(run(frame), '"!"') };
    }
    case '-_': {
      const { run } = compileTerm(node.args, site);
      return { run: (frame) => negate(run(frame)) };
    }
    case '&&':
    case '||':
      return compileLogic(node, site);
    case '?:':
      return compileChoice(node, site);
    default:
      return compileTypeTest(node, site) ?? compileBinary(node, site);
  }
}

function fixed(value: Operand): Term {
  return { run: () => value };
}

/** Numbers are read again from their text, since the parser has rounded long ones. */
function literalValue({ args: value, input, start, end }: Node<'value'>): Operand {
  if (value === null || typeof value === 'string' || typeof value === 'boolean' || value instanceof Uint8Array)
    return value;
  return parseNumeric(typeof value === 'number' ? input.slice(start, end) : String(value.valueOf())) as Numeric;
}

function compileList({ args }: Node<'list'>, site: TermSite): Term {
  if (args.every((item) => item.op === 'value' && !(item.args instanceof Uint8Array))) {
    return fixed(args.map((item) => literalValue(item as Node<'value'>) as Json));
  }
  const items = args.map((item) => compileMaybe(item, site).run);
  return {
    run(frame): Json[] {
      spendMemory(CONTAINER_BYTES + items.length * SLOT_BYTES);
      return items
        .map((item) => item(frame))
        .filter((value) => value !== undefined)
        .map(toListItem);
    },
  };
}

function compileObject({ args }: Node<'map'>, site: TermSite): Term {
  const fields = args.map(([key, value]) => ({
    key: compileTerm(key, site).run,
    value: compileMaybe(value, site).run,
  }));
  return {
    run(frame): JsonObject {
      spendMemory(CONTAINER_BYTES + fields.length * SLOT_BYTES);
      const object: JsonObject = {};
      for (const field of fields) {
        const key = toFieldName(field.key(frame));
        if (Object.hasOwn(object, key)) throw new ExpressionError('an object is given one key twice', key);
        const value = field.value(frame);
        if (value !== undefined) setOwn(object, key, toJson(value));
      }
      return object;
    },
  };
}

/** Left to right. CEL would let a true right side excuse a failed left one, but here a missing value is always an error. */
function compileLogic({ op, args }: Node<'&&' | '||'>, site: TermSite): Term {
  const left = compileTerm(args[0], site).run;
  const right = compileTerm(args[1], uncertain(site)).run;
  const [decisive, user] = [op === '||', `"${op}"`];
  return {
    run: (frame) => (expectBoolean(left(frame), user) === decisive ? decisive : expectBoolean(right(frame), user)),
  };
}

function compileChoice({ args }: Node<'?:'>, site: TermSite): Term {
  const test = compileTerm(args[0], site).run;
  const whenTrue = compileTerm(args[1], uncertain(site)).run;
  const whenFalse = compileTerm(args[2], uncertain(site)).run;
  return { run: (frame) => (expectBoolean(test(frame), '"?"') ? whenTrue(frame) : whenFalse(frame)) };
}

function compileBinary({ op, args }: Node<BinaryOperator>, site: TermSite): Term {
  const left = compileTerm(args[0], site).run;
  const right = compileTerm(args[1], site).run;
  const operate = binaryOperators[op];
  return { run: (frame) => operate(left(frame), right(frame)) };
}

/** Only in `type(x) == list` is `list` a type. Anywhere else it is a name like any other. */
function compileTypeTest({ op, args }: Node<BinaryOperator>, site: TermSite): Term | undefined {
  const call = args.find((side) => side.op === 'call' && side.args[0] === 'type' && side.args[1].length === 1);
  const name = args.find((side) => side.op === 'id')?.args;
  if ((op !== '==' && op !== '!=') || call?.op !== 'call' || name === undefined) return undefined;
  if (!TYPE_NAMES.has(name) || findVariable(site, name)) return undefined;
  const { run } = compileTerm(call.args[1][0] as ASTNode, site);
  return { run: (frame) => hasType(run(frame), name) === (op === '==') };
}

/** There is one kind of number: each is a `double`, and a whole one is an `int` too. */
function hasType(value: Operand, name: string): boolean {
  if (!isNumber(value)) return typeName(value) === name;
  return name === 'double' || (name.endsWith('int') && isWhole(toJson(value) as Numeric));
}
